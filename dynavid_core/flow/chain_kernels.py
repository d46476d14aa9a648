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

# The columns of a point's row. HIDDEN_FOR is in frames. DRIFT is a guess at its error, in pixels.
X, Y, U, V, NEARNESS, HIDDEN_FOR, DRIFT = range(7)
COLUMNS = DRIFT + 1

Sample = tuple[f32, f32, f32]
"""(u, v, nearness)."""

# Two samples are of different surfaces if they differ by a pixel per frame, or by this share of depth.
_DEPTH_STEP = f32(0.04)
# Flows that differ by less than this, in pixels per frame, cannot be told apart.
FAINT = f32(0.05)
# No surface's flow changes by more than this from one pixel to the next.
_STEEPEST = f32(1.5)
# No surface's depth changes by more steps than this from one frame to the next.
_LUNGE = f32(5)
# A point that is covered by something this like itself has gone round its own outline. It will seem to
# come back at once, but on the wrong side, which is about this many pixels from its place.
_OWN_OUTLINE, _TURNED_AWAY = f32(4), f32(3)


@inline
def nearness_at(depth: np.ndarray, row: int, column: int) -> f32:
    return f32(1) / max(depth[row, column], f32(1e-12)) if len(depth) else f32(0)


@inline
def _sample_at(field: np.ndarray, depth: np.ndarray, row: int, column: int) -> Sample:
    return field[row, column, 0], field[row, column, 1], nearness_at(depth, row, column)


@inline
def _depth_steps(near: f32, other: f32) -> f32:
    return abs(near - other) / (max(near, other, f32(1e-20)) * _DEPTH_STEP)


@inline
def _unlikeness(one: Sample, other: Sample) -> f32:
    """A squared distance that passes 1 where two samples stop looking like one surface."""
    (u, v, near), (other_u, other_v, other_near) = one, other
    step = _depth_steps(near, other_near)
    return (u - other_u) * (u - other_u) + (v - other_v) * (v - other_v) + step * step


@inline
def _index(position: f32, size: int) -> int:
    return int(min(max(position + f32(0.5), f32(0)), f32(size - 1)))


@inline
def _inside(x: f32, y: f32, width: int, height: int) -> np.bool_:
    return 0 <= x <= width - 1 and 0 <= y <= height - 1


@inline
def _slope(field: np.ndarray, row: int, column: int, down: int, across: int) -> tuple[f32, f32]:
    """The field's change per pixel along one axis, from the gentler side. The other may cross an edge."""
    height, width, _ = field.shape
    least, slope_u, slope_v = _STEEPEST, f32(0), f32(0)
    for way in (1, -1):
        other_row, other_column = row + way * down, column + way * across
        if 0 <= other_row < height and 0 <= other_column < width:
            du = field[other_row, other_column, 0] - field[row, column, 0]
            dv = field[other_row, other_column, 1] - field[row, column, 1]
            if abs(du) + abs(dv) < least:
                least, slope_u, slope_v = abs(du) + abs(dv), f32(way) * du, f32(way) * dv
    return slope_u, slope_v


@kernel
def _sample_own_side(
    field: np.ndarray, depth: np.ndarray, x: f32, y: f32, u: f32, v: f32, near: f32
) -> Sample:
    """At an edge, extend the surface of the corner that is most like the point itself."""
    height, width, _ = field.shape
    least, row, column = f32(np.inf), int(y), int(x)
    for corner in range(4):
        at_row, at_column = min(int(y) + corner // 2, height - 1), min(int(x) + corner % 2, width - 1)
        # A limb can change its speed by any amount between frames, but not its depth.
        swerve = (field[at_row, at_column, 0] - u) ** 2 + (field[at_row, at_column, 1] - v) ** 2
        cost = (
            np.log1p(swerve / (FAINT * FAINT))
            + _depth_steps(near, nearness_at(depth, at_row, at_column)) ** 2
        )
        cost += (x - f32(at_column)) ** 2 + (y - f32(at_row)) ** 2
        if cost < least:
            least, row, column = cost, at_row, at_column
    across_u, across_v = _slope(field, row, column, 0, 1)
    down_u, down_v = _slope(field, row, column, 1, 0)
    across, down = x - f32(column), y - f32(row)
    return (
        field[row, column, 0] + across * across_u + down * down_u,
        field[row, column, 1] + across * across_v + down * down_v,
        nearness_at(depth, row, column),
    )


@kernel
def _covered_share(
    occluded: np.ndarray, field: np.ndarray, depth: np.ndarray, x: f32, y: f32, own: Sample
) -> f32:
    """How much of a point's own surface around it is marked as about to be covered."""
    height, width = occluded.shape
    covered, total = f32(0), f32(1e-20)
    for corner in range(4):
        row, column = min(int(y) + corner // 2, height - 1), min(int(x) + corner % 2, width - 1)
        unlike = _unlikeness(own, _sample_at(field, depth, row, column))
        weight = (f32(1.01) - abs(x - f32(column))) * (f32(1.01) - abs(y - f32(row))) / (f32(1) + unlike) ** 2
        covered, total = covered + weight * f32(occluded[row, column]), total + weight
    return covered / total


@kernel
def begin(points: np.ndarray, field: np.ndarray, depth: np.ndarray) -> None:
    """Give each point the surface of the pixel that it lies in."""
    height, width, _ = field.shape
    for i in range(len(points)):
        row, column = _index(points[i, Y], height), _index(points[i, X], width)
        points[i, U], points[i, V] = field[row, column, 0], field[row, column, 1]
        points[i, NEARNESS] = nearness_at(depth, row, column)


@kernel
def advance(
    points: np.ndarray,
    share: f32,
    field: np.ndarray,
    depth: np.ndarray,
    valid: np.ndarray,
    last_field: np.ndarray,
    last_depth: np.ndarray,
    last_occluded: np.ndarray,
) -> None:
    """Move points by `share` of their velocity, then read their next velocity from the frame they reach."""
    height, width, _ = field.shape
    # Without depth, a slow thing's outline shows only as a faint edge in the flow.
    edge = f32(1) if len(depth) else 2 * FAINT
    for i in range(len(points)):
        u, v, near = points[i, U], points[i, V], points[i, NEARNESS]
        last_x, last_y = points[i, X], points[i, Y]
        free_x, free_y = last_x + share * u, last_y + share * v
        points[i, X], points[i, Y] = free_x, free_y
        x, y = min(max(free_x, f32(0)), f32(width - 1)), min(max(free_y, f32(0)), f32(height - 1))
        left, top = np.uint32(x), np.uint32(y)
        right, bottom = np.uint32(min(left + 1, width - 1)), np.uint32(min(top + 1, height - 1))
        # Spelt out, because handing the array to a helper here nearly doubles the time.
        u00, v00 = field[top, left, 0], field[top, left, 1]
        u01, v01 = field[top, right, 0], field[top, right, 1]
        u10, v10 = field[bottom, left, 0], field[bottom, left, 1]
        u11, v11 = field[bottom, right, 0], field[bottom, right, 1]
        smooth = abs(u00 - u11) + abs(u01 - u10) + abs(v00 - v11) + abs(v01 - v10) < edge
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
        elif len(last_occluded) and x == free_x and y == free_y and _inside(last_x, last_y, width, height):
            if change > 1 or last_occluded[_index(last_y, height), _index(last_x, width)]:
                covered = _covered_share(last_occluded, last_field, last_depth, last_x, last_y, (u, v, near))
                # The mask is known only at pixel centres, so at its edge what the point landed on decides.
                hidden = covered > (0.1 if change > 1 else 0.7) or _depth_steps(near, new_near) > _LUNGE
                if hidden and change < _OWN_OUTLINE:
                    points[i, DRIFT] += _TURNED_AWAY
        elif change > 1:
            # Either the point sped up, or another surface covered it. That surface would have
            # been moving like this already, at the place that it came from.
            row, column = _index(y - new_v, height), _index(x - new_u, width)
            before = _sample_at(last_field, last_depth, row, column)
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
