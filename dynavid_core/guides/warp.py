"""A still pushed along a flow: a rough video of the motion, and where it can be believed."""

from collections.abc import Iterator

import numpy as np

from ..flow.chain import Points, pixel_grid
from ..flow.field import Flow
from ..progress import Progress, no_progress
from ..video import cover


def warped_frames(still: np.ndarray, flow: Flow) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (picture [H, W, C], trusted bool [H, W]) for each of the flow's frames, the first being the still.

    The still, uint8 or float32 [h, w, C], is scaled to cover the flow's size and keeps its type. Nearer
    surfaces cover farther ones. What the still never showed is filled from its neighbours and not trusted.
    """
    import cv2

    from .warp_kernels import fill_holes, splat

    clip = flow.clip
    still = np.ascontiguousarray(cover(still, clip.width, clip.height))
    yield still, np.ones(still.shape[:2], bool)
    source, nearness = pixel_grid(clip.width, clip.height), np.empty(still.shape[:2], np.float32)
    points = Points(flow, source)
    for _ in range(1, clip.frames):
        points.advance()
        trusted = np.empty(still.shape[:2], bool)
        splat(points.state, source, nearness, trusted)
        fill_holes(source, nearness)
        picture = cv2.remap(still, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        yield picture.reshape(still.shape), trusted


def warp_still(
    still: np.ndarray, flow: Flow, progress: Progress = no_progress
) -> tuple[np.ndarray, np.ndarray]:
    """All of `warped_frames`: ([T, H, W, C], bool [T, H, W])."""
    clip = flow.clip
    frames = np.empty((clip.frames, clip.height, clip.width, still.shape[2]), still.dtype)
    trusted = np.empty(frames.shape[:3], bool)
    for t, (picture, mask) in enumerate(warped_frames(still, flow)):
        frames[t], trusted[t] = picture, mask
        progress(t + 1, clip.frames)
    return frames, trusted
