"""The warp's inner loops. They make a map from each output pixel to a place in the still."""

import numpy as np
from numpy import float32 as f32

from ..flow.chain_kernels import DRIFT, HIDDEN_FOR, NEARNESS, U, V, X, Y, inline, kernel

# A point that may be farther than this from its true place, in pixels, is drawn but not trusted.
_TRUSTED_DRIFT = f32(2)
# Neighbours this many times farther apart than at first have been torn from each other, not magnified.
_TORN = f32(12)
# A surface squeezed below this share of its area has turned away, and its points pile up on an outline.
_EDGE_ON = f32(0.02)
# Footprints overlap a little, so that rounding leaves no cracks between them.
_REACH = f32(0.55)
# Added to every speed, so that hole filling does not take noise in a still picture for depth.
_LEAST_LEAD = f32(1)
# Holes are filled on a grid this many times coarser.
_CELL = 4


@inline
def _shorter_step(points: np.ndarray, at: int, before: int, after: int) -> tuple[f32, f32]:
    """The step to a neighbour along one axis of the still. The longer of the two may cross an edge."""
    back_x, back_y = points[at, X] - points[before, X], points[at, Y] - points[before, Y]
    on_x, on_y = points[after, X] - points[at, X], points[after, Y] - points[at, Y]
    backward = after == at or (before != at and abs(back_x) + abs(back_y) < abs(on_x) + abs(on_y))
    return (back_x, back_y) if backward else (on_x, on_y)


@kernel
def splat(
    points: np.ndarray,
    spacing: int,
    usual: np.ndarray,
    source: np.ndarray,
    nearness: np.ndarray,
    trusted: np.ndarray,
) -> None:
    """Draw each visible point, one of every `spacing` pixels of the still, over its footprint.

    The nearest is on top. Without depth, `usual` holds the picture's usual vector, and what moves least
    like that is taken for nearest. Fills source [H, W, 2], nearness [H, W] (-1 in holes) and trusted.
    """
    height, width = nearness.shape
    rows, columns, step = -(-height // spacing), -(-width // spacing), f32(spacing)
    torn = _TORN * step
    nearness[:] = -1
    trusted[:] = 0
    for row in range(rows):
        up, down = np.uint64(columns if row else 0), np.uint64(columns if row < rows - 1 else 0)
        for column in range(columns):
            at = np.uint64(row * columns + column)
            x, y, near = points[at, X], points[at, Y], points[at, NEARNESS]
            if points[at, HIDDEN_FOR] > 0 or not (-torn < x < width + torn and -torn < y < height + torn):
                continue
            if len(usual):
                near = abs(points[at, U] - usual[0]) + abs(points[at, V] - usual[1]) + _LEAST_LEAD
            ax, ay = _shorter_step(
                points, at, at - np.uint64(column > 0), at + np.uint64(column < columns - 1)
            )
            bx, by = _shorter_step(points, at, at - up, at + down)
            reach_x, reach_y, area = abs(ax) + abs(bx), abs(ay) + abs(by), ax * by - ay * bx
            if max(reach_x, reach_y) > torn or area < _EDGE_ON * step * step:
                continue
            reach_x, reach_y, inverse = reach_x * _REACH, reach_y * _REACH, step / area
            own_x, own_y, sure = f32(column) * step, f32(row) * step, points[at, DRIFT] < _TRUSTED_DRIFT
            left, right = max(np.ceil(x - reach_x), f32(0)), min(x + reach_x + f32(1), f32(width))
            top, bottom = max(np.ceil(y - reach_y), f32(0)), min(y + reach_y + f32(1), f32(height))
            for to_row in range(np.uint32(top), np.uint32(max(bottom, f32(0)))):
                for to_column in range(np.uint32(left), np.uint32(max(right, f32(0)))):
                    if near > nearness[to_row, to_column]:
                        dx, dy = f32(to_column) - x, f32(to_row) - y
                        nearness[to_row, to_column], trusted[to_row, to_column] = near, sure
                        source[to_row, to_column, 0] = own_x + (dx * by - dy * bx) * inverse
                        source[to_row, to_column, 1] = own_y + (dy * ax - dx * ay) * inverse


@kernel
def fill_holes(source: np.ndarray, nearness: np.ndarray) -> None:
    """Point each hole at a drawn pixel close by, and at a far one for choice: holes open behind things."""
    height, width = nearness.shape
    coarse = nearness[::_CELL, ::_CELL]
    rows, columns = coarse.shape
    penalty = f32(0.25 * max(rows, columns)) / max(coarse.max(), f32(1e-20))
    cost = np.full((rows + 2, columns + 2), np.inf, np.float32)
    donor = np.zeros((rows + 2, columns + 2, 2), np.float32)
    for row in range(rows):
        for column in range(columns):
            if coarse[row, column] >= 0:
                cost[row + 1, column + 1] = coarse[row, column] * penalty
                for axis in range(2):
                    donor[row + 1, column + 1, axis] = source[row * _CELL, column * _CELL, axis]
    # A chamfer distance transform: one sweep down and right, and one back.
    for way in (1, -1):
        for row in range(1, rows + 1) if way > 0 else range(rows, 0, -1):
            for column in range(1, columns + 1) if way > 0 else range(columns, 0, -1):
                if coarse[row - 1, column - 1] >= 0:
                    continue
                for down, across, step in ((0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.41), (1, -1, 1.41)):
                    other_row, other_column = row - way * down, column - way * across
                    if cost[other_row, other_column] + step < cost[row, column]:
                        cost[row, column] = cost[other_row, other_column] + step
                        for axis in range(2):
                            donor[row, column, axis] = donor[other_row, other_column, axis]
    for row in range(height):
        for column in range(width):
            if nearness[row, column] < 0:
                for axis in range(2):
                    source[row, column, axis] = donor[row // _CELL + 1, column // _CELL + 1, axis]
