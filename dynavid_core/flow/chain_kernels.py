"""The inner loops that carry points through flow. Coordinates here are indices: a pixel's centre is whole.

An array that a flow lacks is passed with no rows. "Nearness" is 1 / depth, so the sky is 0.
"""

import numpy as np
from numba import njit
from numpy import float32 as f32

# Not all of fastmath: the sky's depth is infinite.
_FAST = {"nsz", "arcp", "contract", "reassoc"}
kernel = njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
inline = njit(inline="always", fastmath=_FAST, error_model="numpy")

# The columns of a point's row.
X, Y, U, V, NEARNESS, HIDDEN_FOR, DRIFT = range(7)
COLUMNS = 7

Sample = tuple[f32, f32, f32]
"""(u, v, nearness)."""

# Two samples are of different surfaces if they differ by a pixel per frame, or by this share of depth.
_DEPTH_STEP = f32(0.04)


@inline
def _nearness(depth: np.ndarray, row: int, column: int) -> f32:
    return f32(1) / max(depth[row, column], f32(1e-12)) if len(depth) else f32(0)


@inline
def _unlikeness(one: Sample, other: Sample) -> f32:
    """A squared distance that passes 1 where two samples stop looking like one surface."""
    (u, v, near), (other_u, other_v, other_near) = one, other
    step = (near - other_near) / (max(near, other_near, f32(1e-20)) * _DEPTH_STEP)
    return (u - other_u) * (u - other_u) + (v - other_v) * (v - other_v) + step * step


@inline
def _index(position: f32, size: int) -> int:
    return int(min(max(position + f32(0.5), f32(0)), f32(size - 1)))


@kernel
def _sample_own_side(
    field: np.ndarray, depth: np.ndarray, x: f32, y: f32, u: f32, v: f32, near: f32
) -> Sample:
    """At an edge, blend only the corners that are like the one most like the point itself."""
    height, width, _ = field.shape
    left, top = int(x), int(y)
    least, own_u, own_v, own_near = f32(np.inf), u, v, near
    for corner in range(4):
        row, column = min(top + corner // 2, height - 1), min(left + corner % 2, width - 1)
        sample = field[row, column, 0], field[row, column, 1], _nearness(depth, row, column)
        unlike = _unlikeness((u, v, near), sample)
        if unlike < least:
            least, (own_u, own_v, own_near) = unlike, sample
    total = sum_u = sum_v = f32(0)
    for corner in range(4):
        row, column = min(top + corner // 2, height - 1), min(left + corner % 2, width - 1)
        sample = field[row, column, 0], field[row, column, 1], _nearness(depth, row, column)
        if _unlikeness((own_u, own_v, own_near), sample) <= 1:
            weight = (f32(1) - abs(x - f32(column))) * (f32(1) - abs(y - f32(row))) + f32(1e-6)
            total, sum_u, sum_v = total + weight, sum_u + weight * sample[0], sum_v + weight * sample[1]
    return (sum_u / total, sum_v / total, own_near) if total > 0 else (own_u, own_v, own_near)


@kernel
def begin(points: np.ndarray, field: np.ndarray, depth: np.ndarray) -> None:
    """Give each point the surface of the pixel that it lies in."""
    height, width, _ = field.shape
    for i in range(len(points)):
        row, column = _index(points[i, Y], height), _index(points[i, X], width)
        points[i, U], points[i, V] = field[row, column, 0], field[row, column, 1]
        points[i, NEARNESS] = _nearness(depth, row, column)


@kernel
def advance(
    points: np.ndarray,
    share: f32,
    field: np.ndarray,
    depth: np.ndarray,
    valid: np.ndarray,
    last_field: np.ndarray,
    last_depth: np.ndarray,
) -> None:
    """Move points by `share` of their velocity, then read their next velocity from the frame they reach."""
    height, width, _ = field.shape
    for i in range(len(points)):
        u, v, near = points[i, U], points[i, V], points[i, NEARNESS]
        free_x, free_y = points[i, X] + share * u, points[i, Y] + share * v
        points[i, X], points[i, Y] = free_x, free_y
        x, y = min(max(free_x, f32(0)), f32(width - 1)), min(max(free_y, f32(0)), f32(height - 1))
        left, top = np.uint32(x), np.uint32(y)
        right, bottom = np.uint32(min(left + 1, width - 1)), np.uint32(min(top + 1, height - 1))
        u00, u01, u10, u11 = (
            field[top, left, 0],
            field[top, right, 0],
            field[bottom, left, 0],
            field[bottom, right, 0],
        )
        v00, v01, v10, v11 = (
            field[top, left, 1],
            field[top, right, 1],
            field[bottom, left, 1],
            field[bottom, right, 1],
        )
        smooth = abs(u00 - u11) + abs(u01 - u10) + abs(v00 - v11) + abs(v01 - v10) < 1
        new_near = f32(0)
        if len(depth):
            nearest = min(depth[top, left], depth[top, right], depth[bottom, left], depth[bottom, right])
            farthest = max(depth[top, left], depth[top, right], depth[bottom, left], depth[bottom, right])
            smooth &= farthest <= nearest * (f32(1) + _DEPTH_STEP)
            new_near = f32(1) / max(nearest, f32(1e-12))
        if smooth:
            across, down = x - f32(left), y - f32(top)
            upper_u, upper_v = u00 + across * (u01 - u00), v00 + across * (v01 - v00)
            new_u = upper_u + down * (u10 + across * (u11 - u10) - upper_u)
            new_v = upper_v + down * (v10 + across * (v11 - v10) - upper_v)
        else:
            new_u, new_v, new_near = _sample_own_side(field, depth, x, y, u, v, near)

        change, hidden_for = _unlikeness((u, v, near), (new_u, new_v, new_near)), points[i, HIDDEN_FOR]
        hidden = False
        if len(valid) and not valid[_index(y, height), _index(x, width)]:
            hidden = True
        elif hidden_for > 0:
            hidden = change > f32(1) + f32(0.05) * (u * u + v * v)
            if not hidden:
                points[i, DRIFT] += f32(0.5) * hidden_for * np.sqrt((new_u - u) ** 2 + (new_v - v) ** 2)
        elif change > 1:
            # Either the point sped up, or another surface covered it. That surface would have
            # been moving like this already, at the place that it came from.
            row, column = _index(y - new_v, height), _index(x - new_u, width)
            before = (
                last_field[row, column, 0],
                last_field[row, column, 1],
                _nearness(last_depth, row, column),
            )
            hidden = _unlikeness((new_u, new_v, new_near), before) < f32(0.25) * change
        if hidden:
            points[i, HIDDEN_FOR] = hidden_for + f32(1)
        else:
            points[i, U], points[i, V], points[i, NEARNESS], points[i, HIDDEN_FOR] = new_u, new_v, new_near, 0
            if x != free_x or y != free_y:
                # Beyond the border a point borrows the border's vector, which fits less the farther it is.
                outside = (abs(free_x - x) + abs(free_y - y)) / f32(max(width, height))
                points[i, DRIFT] += outside * (abs(new_u) + abs(new_v))


@kernel
def origins(field: np.ndarray, share: f32, priority: np.ndarray) -> np.ndarray:
    """[H, W, 2]: where each pixel's surface was, before it moved by `share` of its vector."""
    height, width, _ = field.shape
    winner = np.full((height, width), -1, np.int32)
    best = np.full((height, width), -np.inf, np.float32)
    for row in range(height):
        for column in range(width):
            x, y = f32(column) + share * field[row, column, 0], f32(row) + share * field[row, column, 1]
            if -0.5 <= x < width - 0.5 and -0.5 <= y < height - 0.5:
                to_row, to_column = _index(y, height), _index(x, width)
                if priority[row, column] > best[to_row, to_column]:
                    best[to_row, to_column] = priority[row, column]
                    winner[to_row, to_column] = row * width + column
    found = np.empty((height, width, 2), np.float32)
    flat = field.reshape(-1, 2)
    for row in range(height):
        for column in range(width):
            source = winner[row, column]
            if source >= 0:
                u, v = flat[source, 0], flat[source, 1]
            else:
                # Nothing landed here. Looking back along what left finds the surface that it uncovered.
                u, v = field[row, column, 0], field[row, column, 1]
            found[row, column, 0], found[row, column, 1] = f32(column) - share * u, f32(row) - share * v
    return found
