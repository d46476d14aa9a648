"""Wan-Move's point tracks, chained through a flow."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..flow.chain import track_points
from ..flow.edit import trim
from ..flow.field import Flow
from ..pictures import cover_box, scale, to_uint8
from ..progress import Progress, no_progress
from .framing import aligned_region, source_moments
from .scenery import scenery_tracks

# Wan-Move moves whole latent cells of this many pixels a side, so closer points add nothing.
_CELL = 8
_TAIL_FRAMES, _TAIL_COLOR = 4, (110, 110, 110)
_SUBPIXEL_BITS = 4


class Tracks(NamedTuple):
    """positions: float32 [T, N, 2], (x, y) in pixels, whose centres are halves. visible: bool [T, N]."""

    positions: np.ndarray
    visible: np.ndarray


def flow_tracks(
    flow: Flow, clip: Clip, count: int, mask: np.ndarray | None = None, progress: Progress = no_progress
) -> Tracks:
    """About `count` tracks, which start evenly spread over the first frame or over its [h, w] mask.

    Points are followed at the flow's own size and rate, and only the result is scaled and retimed.
    """
    own = flow.clip
    left, top, width, height = cover_box(own.width, own.height, clip.width, clip.height)
    allowed = np.ones((height, width), bool)
    if mask is not None:
        allowed = aligned_region(mask, own, Clip(width, height, 1)) >= 0.5
    if flow.valid is not None:
        allowed &= flow.valid[0, top : top + height, left : left + width]
    if not allowed.any():
        raise DynaVidError(
            "The flow's first frame has no known motion to track. Move the mask, or trim it off."
        )
    spacing = max(math.sqrt(allowed.sum() / count), _CELL * width / clip.width)
    corner = np.array([left, top], np.float32)

    moments = source_moments(own, clip)
    before, after = np.floor(moments).astype(int), np.ceil(moments).astype(int)
    # One frame more than is used, because a frame's own field shows best what is covered in it.
    used = trim(flow, min(after[-1] + 2, own.frames))
    paths, seen = _follow(used, _spread(allowed, spacing) + corner, progress)
    between = paths[before] + (moments - before)[:, None, None] * (paths[after] - paths[before])
    positions = ((between - corner) * [clip.width / width, clip.height / height]).astype(np.float32)
    inside = ((positions >= 0) & (positions < [clip.width, clip.height])).all(axis=2)
    return Tracks(positions, seen[before] & seen[after] & inside)


def _follow(flow: Flow, starts: np.ndarray, progress: Progress) -> Tracks:
    positions, visible = track_points(flow, starts, progress)
    if flow.depth is not None:
        exact, seen, still = scenery_tracks(flow, starts, progress)
        positions[:, still], visible[:, still] = exact[:, still], seen[:, still]
    return Tracks(positions, visible)


def _spread(allowed: np.ndarray, spacing: float) -> np.ndarray:
    """[N, 2]: in each cell of a grid, the allowed pixel nearest its middle. No dab of a mask is missed."""
    size = np.array(allowed.shape[::-1])
    cells = np.maximum(np.round(size / spacing), 1)
    pixels = np.argwhere(allowed)[:, ::-1] + 0.5
    cell, within = np.divmod(pixels * cells / size, 1)
    central_first = np.argsort(np.square(within - 0.5).sum(axis=1), kind="stable")
    _, firsts = np.unique((cell @ [1, cells[0]])[central_first], return_index=True)
    return pixels[central_first[firsts]]


def draw_tracks(tracks: Tracks, still: np.ndarray) -> Iterator[np.ndarray]:
    """uint8 frames. Each visible point has a grey tail, and the colour that it carries from the RGB still."""
    import cv2

    still = to_uint8(still)
    columns, rows = tracks.positions[0].astype(int).T
    colors = still[rows, columns] * 0.75 + 64
    height, width, _ = still.shape
    backdrop = scale(scale(still, width // 8, height // 8), width, height) // 5
    fixed = ((tracks.positions - 0.5).clip(-1e4, 1e4) * 2**_SUBPIXEL_BITS).astype(np.int32).swapaxes(0, 1)
    radius = max(width, height) * 2**_SUBPIXEL_BITS // 256
    for t, visible in enumerate(tracks.visible):
        picture = backdrop.copy()
        tails = fixed[visible, max(t - _TAIL_FRAMES, 0) : t + 1]
        cv2.polylines(picture, list(tails), False, _TAIL_COLOR, 1, cv2.LINE_8, _SUBPIXEL_BITS)
        for head, color in zip(tails[:, -1].tolist(), colors[visible].tolist(), strict=True):
            cv2.circle(picture, head, radius, color, -1, cv2.LINE_8, _SUBPIXEL_BITS)
        yield picture
