"""Where each pixel's surface goes in another frame, and whether it is seen there. See `raster` for M."""

import numpy as np
from numba import njit

from .raster import PASSED_LENS

_fast = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
_inline = njit(inline="always", error_model="numpy")

# A surface must be this much nearer to hide another, so that a curved one does not hide itself.
HIDING_MARGIN = 1.005


@_fast
def interpolants(
    values: np.ndarray, triangles: np.ndarray, faces: np.ndarray, inverses: np.ndarray
) -> np.ndarray:
    """Per slot, the [C, 3] map from a pixel to its vertex values [V, C] divided by its depth."""
    maps = np.empty((len(faces), values.shape[1], 3))
    for slot in range(len(faces)):
        a, b, c = triangles[faces[slot], 0], triangles[faces[slot], 1], triangles[faces[slot], 2]
        for i in range(values.shape[1]):
            p, q, r = values[a, i], values[b, i], values[c, i]
            for k in range(3):
                maps[slot, i, k] = (
                    p * inverses[slot, 0, k] + q * inverses[slot, 1, k] + r * inverses[slot, 2, k]
                )
    return maps


@_inline
def evaluate(maps: np.ndarray, slot: int, i: int, x: float, y: float) -> float:
    return maps[slot, i, 0] * x + maps[slot, i, 1] * y + maps[slot, i, 2]


@_inline
def _along_row(maps: np.ndarray, slot: int, i: int, y: float) -> tuple[float, float]:
    return maps[slot, i, 0], maps[slot, i, 1] * y + maps[slot, i, 2]


@_fast
def displace(slots: np.ndarray, homographies: np.ndarray, flow: np.ndarray, valid: np.ndarray) -> None:
    """Fills flow [H, W, 2] and valid [H, W], by runs of one triangle, which compile to vector code."""
    height, width = slots.shape
    ends = np.empty(width, np.uint32)
    for row in range(height):
        y, line, vectors, known = row + 0.5, slots[row], flow[row].ravel(), valid[row]
        last = 0
        for column in range(1, width):
            ends[np.uint32(last)] = column
            last += line[column] != line[column - 1]
        ends[last], start = width, np.uint64(0)
        for run in range(last + 1):
            slot, end = np.uint32(line[start]), np.uint64(ends[run])
            u, v = _along_row(homographies, slot, 0, y), _along_row(homographies, slot, 1, y)
            w = _along_row(homographies, slot, 2, y)
            for column in range(start, end):
                x, at = np.int32(column) + 0.5, column * np.uint64(2)
                depth_ratio = w[0] * x + w[1]
                scale, ahead = 1 / depth_ratio, depth_ratio > PASSED_LENS
                vectors[at] = (u[0] * x + u[1]) * scale - x if ahead else 0.0
                vectors[at + np.uint64(1)] = (v[0] * x + v[1]) * scale - y if ahead else 0.0
                known[column] = ahead
            start = end


@_fast
def hidden(
    slots: np.ndarray,
    nearness: np.ndarray,
    homographies: np.ndarray,
    flow: np.ndarray,
    next_slots: np.ndarray,
    next_nearness: np.ndarray,
    next_inverses: np.ndarray,
) -> np.ndarray:
    """True where a pixel's surface is covered or out of view in the next frame."""
    height, width = slots.shape
    occluded = np.ones((height, width), np.bool_)
    for row in range(height):
        for column in range(width):
            x, y = column + 0.5, row + 0.5
            depth_ratio = evaluate(homographies, np.uint32(slots[row, column]), 2, x, y)
            x, y = x + flow[row, column, 0], y + flow[row, column, 1]
            if not (depth_ratio > PASSED_LENS and 0 <= x < width and 0 <= y < height):
                continue
            i, j = np.uint64(y), np.uint64(x)
            own = nearness[row, column] * HIDING_MARGIN
            if next_nearness[i, j] * depth_ratio <= own:
                occluded[row, column] = False
                continue
            # A slanted surface is nearer at the pixel's centre than at the landing point. Ask its plane.
            other, plane = next_slots[i, j], 0.0
            for corner in range(3):
                plane += evaluate(next_inverses, other, corner, x, y)
            occluded[row, column] = own == 0 or plane * depth_ratio > own
    return occluded
