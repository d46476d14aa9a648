"""The rough video that Time-to-Move follows: a still pushed along the flow."""

import numpy as np

from ..clip import SPACE_STRIDE, Clip
from ..flow.edit import conform
from ..flow.field import Flow
from ..progress import Progress, no_progress
from .framing import aligned, aligned_region
from .warp import warped_frames


def warped_guide(
    still: np.ndarray,
    flow: Flow,
    clip: Clip,
    region: np.ndarray | None = None,
    progress: Progress = no_progress,
) -> tuple[np.ndarray, np.ndarray]:
    """(float32 RGB [T, H, W, 3], float32 mask [T, H, W]) from a float RGB still.

    The mask is 1 on the still's own colours and on guesses up to one latent cell from them, and falls to 0
    at two. Near guesses keep a turning figure whole, and stop a second one growing where it first stood.
    `region` [h, w], drawn on the still, narrows the mask to what that part of the still becomes.
    """
    layers = aligned(still, flow.clip, clip)
    if region is not None:
        layers = np.dstack([layers, aligned_region(region, flow.clip, clip)])
    guide = np.empty((clip.frames, clip.height, clip.width, 3), np.float32)
    masks = np.empty(guide.shape[:3], np.float32)
    for t, (picture, doubt) in enumerate(warped_frames(layers, conform(flow, clip, progress))):
        held = np.clip(2 - doubt / SPACE_STRIDE, 0, 1)
        guide[t], masks[t] = picture[..., :3], held if region is None else held * picture[..., 3]
        progress(t + 1, clip.frames)
    return guide, masks
