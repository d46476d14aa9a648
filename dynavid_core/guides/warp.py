"""A still pushed along a flow: a rough video of the motion, and how far each pixel can be believed."""

from collections.abc import Iterator

import numpy as np

from ..flow.chain import SURE, Points, pixel_grid, plane_at, usual_vector
from ..flow.field import Flow
from ..pictures import cover
from .scenery import steps_to_first, usual_depth

# Above this area a cell is 2x2 pixels. Edges then step by two pixels, and all else is as sharp.
_DENSE_AREA, _DENSE_DRAFT_AREA = 600_000, 150_000
# Everything beyond this many times the usual depth is one surface, or a horizon would be all edges.
_FAR = 50


def warped_frames(
    still: np.ndarray, flow: Flow, draft: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (picture [H, W, C], doubt float32 [H, W]) for each frame. The first is the still.

    The still, uint8 or float32 [h, w, C], is scaled to cover the flow's size and keeps its type. What it
    never showed takes the colour of its own surface nearby, which then moves with that surface. Doubt is
    about how far, in pixels, a colour is from its true place: below `SURE` it is the still's own.
    Each picture is read again for the next, so leave it as it is.
    """
    import cv2

    from .guess_kernels import carry, paint, spread
    from .warp_kernels import enlarge, recall, splat

    clip = flow.clip
    picture = still = np.array(cover(still, clip.width, clip.height), order="C")
    yield still, np.zeros(still.shape[:2], np.float32)
    places = pixel_grid(clip.width, clip.height)
    cell = 1 if clip.width * clip.height <= (_DENSE_DRAFT_AREA if draft else _DENSE_AREA) else 2
    source = places[::cell, ::cell].copy()
    points, steps = Points(flow, source), None if flow.depth is None else steps_to_first(flow)
    far, doubt = np.float32(1 / (_FAR * usual_depth(flow))), np.zeros(source.shape[:2], np.float32)
    surfaces, usual = _surfaces(flow, 0, cell)
    for t in range(1, clip.frames):
        last = surfaces, picture, doubt, usual
        surfaces, usual = _surfaces(flow, t, cell)
        points.advance()
        doubt = splat(points.state, surfaces, cell, t == clip.frames - 1, far, usual, source)
        if steps is not None:
            recall(next(steps), surfaces, plane_at(flow.depth, 0), cell, far, source, doubt)
        holes = np.isinf(doubt)
        if cell > 1:
            enlarge(source, holes, places)
        picture = cv2.remap(
            still, places if cell > 1 else source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        ).reshape(still.shape)
        occluded = plane_at(flow.occluded, t - 1, np.bool_)
        carry(*last, occluded, holes, cell, far, usual, surfaces, picture, doubt)
        spread(surfaces, cell, far, flow.depth is not None, picture, doubt)
        paint(holes, cell, SURE, picture, doubt)
        by_pixel = cv2.resize(doubt, None, fx=cell, fy=cell, interpolation=cv2.INTER_NEAREST)
        yield picture, by_pixel[: clip.height, : clip.width]


def _surfaces(flow: Flow, t: int, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's (u, v, nearness), and the usual vector, which is left empty where depth serves instead."""
    from .warp_kernels import read_surfaces

    field = flow.vectors[min(t, len(flow.vectors) - 1)]
    surfaces = read_surfaces(field, plane_at(flow.depth, t), cell)
    if t == len(flow.vectors):
        # The last frame has no field of its own to tell one surface from another.
        surfaces[..., :2] = usual_vector(field)
    return surfaces, usual_vector(field) if flow.depth is None else np.empty(0, np.float32)
