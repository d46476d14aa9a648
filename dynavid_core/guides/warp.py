"""A still pushed along a flow: a rough video of the motion, and where it can be believed."""

from collections.abc import Iterator

import numpy as np

from ..flow.chain import Points, pixel_grid, usual_vector
from ..flow.field import Flow
from ..pictures import cover

# Above this area one pixel in four is followed. Edges then step by two pixels, and all else is as sharp.
_DENSE_AREA, _DENSE_DRAFT_AREA = 600_000, 150_000


def warped_frames(
    still: np.ndarray, flow: Flow, draft: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (picture [H, W, C], trusted bool [H, W]) for each frame. The first is the still.

    The still, uint8 or float32 [h, w, C], is scaled to cover the flow's size and keeps its type. Nearer
    surfaces cover farther ones. What the still never showed is filled from beside it and not trusted.
    """
    import cv2

    from .warp_kernels import fill_holes, splat

    clip = flow.clip
    still = np.ascontiguousarray(cover(still, clip.width, clip.height))
    yield still, np.ones(still.shape[:2], bool)
    source, nearness = pixel_grid(clip.width, clip.height), np.empty(still.shape[:2], np.float32)
    spacing = 1 if nearness.size <= (_DENSE_DRAFT_AREA if draft else _DENSE_AREA) else 2
    points = Points(flow, source[::spacing, ::spacing])
    for t in range(1, clip.frames):
        points.advance()
        trusted = np.empty(still.shape[:2], np.uint8)
        field = flow.vectors[min(t, clip.frames - 2)]
        usual = usual_vector(field) if flow.depth is None else np.empty(0, np.float32)
        splat(points.state, spacing, usual, source, nearness, trusted)
        fill_holes(source, nearness)
        picture = cv2.remap(still, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        # Lone pixels are strays, whether drawn or missed.
        yield picture.reshape(still.shape), cv2.medianBlur(trusted, 3).view(bool)
