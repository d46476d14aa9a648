"""Colours for what the still never showed. A frame's flow and depth say which surface each hole is part of.

Cells, surfaces, doubt, `far` and `usual` are as in `warp_kernels`. A cell's colour is its first pixel's.
"""

import numpy as np
from numpy import float32 as f32

from ..flow.chain_kernels import FAINT, inline, kernel

# From one frame to the next, a surface keeps its depth and its own motion to within about these shares.
_LUNGE, _SWERVE = f32(0.12), f32(0.5)
# A hole takes the last frame's colour if that covers this much of it.
_COVERED = f32(0.6)
# Between two cells, this share of depth counts as much as a pixel of flow.
_DEPTH_GAP = f32(0.04)
# A colour from this many cells farther off is as good as one from across a gap of one pixel.
_DETOUR = f32(10)
# The rim of a hole often has some of the colour that left it, so it counts as this many cells farther off.
_RIM = f32(3)
# The doubt of a hole that no colour reaches.
_LOST = f32(1e4)
_RAYS = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across])


@inline
def _add(sums: np.ndarray, at: int, weight: f32, doubt: f32, picture: np.ndarray, y: int, x: int) -> None:
    """A row of `sums` is the total weight, then the weighted doubt and colour."""
    sums[at, 0] += weight
    sums[at, 1] += weight * doubt
    for channel in range(picture.shape[2]):
        sums[at, 2 + channel] += weight * f32(picture[y, x, channel])


@inline
def _settle(sums: np.ndarray, at: int, picture: np.ndarray, y: int, x: int) -> f32:
    """Put the mean colour in the picture, and return the mean doubt."""
    share, rounding = f32(1) / sums[at, 0], f32(0.5 if picture.itemsize == 1 else 0)
    for channel in range(picture.shape[2]):
        picture[y, x, channel] = sums[at, 2 + channel] * share + rounding
    return sums[at, 1] * share


@kernel
def carry(
    last_surfaces: np.ndarray,
    last_picture: np.ndarray,
    last_doubt: np.ndarray,
    last_usual: np.ndarray,
    occluded: np.ndarray,
    holes: np.ndarray,
    cell: int,
    far: f32,
    usual: np.ndarray,
    surfaces: np.ndarray,
    picture: np.ndarray,
    doubt: np.ndarray,
) -> None:
    """Move the last frame's colours along its flow, into those holes that are of their own surface."""
    rows, columns = doubt.shape
    sums, shrink = np.zeros((doubt.size, 2 + picture.shape[2]), np.float32), f32(1 / cell)
    for row in range(rows):
        for column in range(columns):
            u, v = last_surfaces[row, column, 0], last_surfaces[row, column, 1]
            x, y = f32(column) + u * shrink, f32(row) + v * shrink
            if not (-1 < x < columns and -1 < y < rows):
                continue
            left, right = np.uint32(max(x, f32(0))), np.uint32(min(x + f32(1), f32(columns - 1)))
            top, bottom = np.uint32(max(y, f32(0))), np.uint32(min(y + f32(1), f32(rows - 1)))
            if not (holes[top, left] | holes[top, right] | holes[bottom, left] | holes[bottom, right]):
                continue
            from_y, from_x, near = (
                np.uint32(row * cell),
                np.uint32(column * cell),
                last_surfaces[row, column, 2],
            )
            if len(occluded) and occluded[from_y, from_x]:
                continue
            for to_row in range(top, np.uint32(bottom + 1)):
                for to_column in range(left, np.uint32(right + 1)):
                    if len(usual):
                        own_u, own_v = u - last_usual[0], v - last_usual[1]
                        gap = abs(surfaces[to_row, to_column, 0] - usual[0] - own_u)
                        gap += abs(surfaces[to_row, to_column, 1] - usual[1] - own_v)
                        gap /= _SWERVE * (abs(own_u) + abs(own_v)) + FAINT
                    else:
                        gap = (near - surfaces[to_row, to_column, 2]) / (_LUNGE * near + far)
                    weight = (f32(1) - abs(x - f32(to_column))) * (f32(1) - abs(y - f32(to_row)))
                    weight /= f32(1) + gap**6
                    at = np.uint64(to_row * columns + to_column)
                    _add(sums, at, weight, last_doubt[row, column], last_picture, from_y, from_x)
    for row in range(rows):
        for column in range(columns):
            if holes[row, column] and sums[row * columns + column, 0] >= _COVERED:
                doubt[row, column] = _settle(sums, row * columns + column, picture, row * cell, column * cell)


@inline
def _detour(
    surfaces: np.ndarray, row: int, column: int, other_row: int, other_column: int, far: f32, by_depth: bool
) -> f32:
    """How many cells farther off another cell counts as, for being unlike this one."""
    du = surfaces[row, column, 0] - surfaces[other_row, other_column, 0]
    dv = surfaces[row, column, 1] - surfaces[other_row, other_column, 1]
    swerve = du * du + dv * dv
    if not by_depth:
        return _DETOUR * (swerve + swerve / (FAINT * FAINT + swerve))
    near, other_near = surfaces[row, column, 2], surfaces[other_row, other_column, 2]
    gap = (near - other_near) / (_DEPTH_GAP * max(near, other_near) + far)
    # The limbs of one figure move in any way, so beside depth, flow counts for little.
    return _DETOUR * (gap * gap + swerve / (f32(1) + swerve))


@kernel
def spread(
    surfaces: np.ndarray, cell: int, far: f32, by_depth: bool, picture: np.ndarray, doubt: np.ndarray
) -> None:
    """Fill each remaining hole with a blend of the nearest cells that have its own depth and motion.

    They are sought along eight rays, which pass over other surfaces: a patch of sky under an arm gets sky.
    """
    rows, columns = doubt.shape
    holes = np.isinf(doubt)
    sums, on_rim = np.empty((1, 2 + picture.shape[2]), np.float32), np.empty(len(_RAYS), np.bool_)
    for place in np.flatnonzero(holes):
        row, column = divmod(place, columns)
        sums[:], on_rim[:] = 0, True
        reach, least = 1, f32(max(rows, columns))
        while reach < 2 * least:
            for ray in range(len(_RAYS)):
                at_row, at_column = row + reach * _RAYS[ray, 0], column + reach * _RAYS[ray, 1]
                if not (0 <= at_row < rows and 0 <= at_column < columns) or holes[at_row, at_column]:
                    continue
                distance = f32(reach) * f32(1.41 if _RAYS[ray, 0] and _RAYS[ray, 1] else 1)
                cost = distance + _RIM * f32(on_rim[ray])
                cost += _detour(surfaces, row, column, at_row, at_column, far, by_depth)
                least, on_rim[ray] = min(least, cost), False
                far_doubt = doubt[at_row, at_column] + distance * f32(cell)
                _add(sums, 0, (f32(1e3) / cost) ** 6, far_doubt, picture, at_row * cell, at_column * cell)
            reach += 1 + reach // 2
        found = sums[0, 0] > 1e-30
        doubt[row, column] = _settle(sums, 0, picture, row * cell, column * cell) if found else _LOST


@kernel
def paint(holes: np.ndarray, cell: int, least_doubt: f32, picture: np.ndarray, doubt: np.ndarray) -> None:
    """Give every pixel of a filled hole its cell's colour, and mark it as a guess."""
    height, width, channels = picture.shape
    for row in range(holes.shape[0]):
        for column in range(holes.shape[1]):
            if holes[row, column]:
                doubt[row, column] = max(doubt[row, column], least_doubt)
                top, left = np.uint32(row * cell), np.uint32(column * cell)
                for y in range(top, np.uint32(min(top + cell, height))):
                    for x in range(left, np.uint32(min(left + cell, width))):
                        for channel in range(channels):
                            picture[y, x, channel] = picture[top, left, channel]
