"""The warp's inner loops, on a grid of cells that are `cell` pixels a side.

They fill `source` [rows, columns, 2], each cell's place in the still, and its `doubt`, which is infinite
in a hole. Nearness is as in `chain_kernels`, and differences of it below `far` do not count.
"""

import numpy as np
from numpy import float32 as f32

from ..flow.chain_kernels import DRIFT, FAINT, HIDDEN_FOR, NEARNESS, U, V, X, Y, inline, kernel, nearness_at

# Neighbours this many times farther apart than at first have been torn from each other, not magnified.
_TORN = f32(12)
# A surface squeezed below this share of its area has turned away, and its points pile up on an outline.
_EDGE_ON = f32(0.02)
# Footprints overlap a little, so that rounding leaves no cracks between them.
_REACH = f32(0.55)
# A point is drawn only where the depth is within this share of its own. On the last frame its own is stale.
_OWN_DEPTH, _STALE_DEPTH = f32(0.05), f32(0.15)
# Each pixel of doubt sets a point back by this share, so that of two on one surface the surer is on top.
_DOUBTED = f32(0.1)
# Cells whose places in the still are farther apart than this, in pixels, show unrelated parts of it.
_SEAM = f32(8)
# Scenery is found again to this share of its depth. More would take the floor for the foot that stood on it.
_SAME_DEPTH = f32(0.005)


@kernel
def read_surfaces(field: np.ndarray, depth: np.ndarray, cell: int) -> np.ndarray:
    """[rows, columns, 3]: (u, v, nearness) at each cell's first pixel."""
    height, width, _ = field.shape
    surfaces = np.empty((-(-height // cell), -(-width // cell), 3), np.float32)
    for row in range(surfaces.shape[0]):
        for column in range(surfaces.shape[1]):
            y, x = np.uint32(row * cell), np.uint32(column * cell)
            surfaces[row, column, 0], surfaces[row, column, 1] = field[y, x, 0], field[y, x, 1]
            surfaces[row, column, 2] = nearness_at(depth, y, x)
    return surfaces


@inline
def _shorter_step(points: np.ndarray, at: int, before: int, after: int) -> tuple[f32, f32, f32]:
    """(x, y) to a neighbour along one axis of the still, and the tear: how unlike that the other step is."""
    back_x, back_y = points[at, X] - points[before, X], points[at, Y] - points[before, Y]
    on_x, on_y = points[after, X] - points[at, X], points[after, Y] - points[at, Y]
    tear = f32(0) if at in (before, after) else abs(on_x - back_x) + abs(on_y - back_y)
    backward = after == at or (before != at and abs(back_x) + abs(back_y) < abs(on_x) + abs(on_y))
    return (back_x, back_y, tear) if backward else (on_x, on_y, tear)


@kernel
def splat(
    points: np.ndarray,
    surfaces: np.ndarray,
    cell: int,
    is_end: bool,
    far: f32,
    usual: np.ndarray,
    source: np.ndarray,
) -> np.ndarray:
    """Draw each visible point, one for each cell of the still, over its footprint. Returns the doubt.

    A point is clipped to the cells that have its own depth and motion, so outlines are the flow's. The
    nearest is on top. Without depth, `usual` is the picture's usual vector, and what moves least like it is.
    """
    rows, columns, _ = surfaces.shape
    size, shrink, own_depth = f32(cell), f32(1 / cell), _STALE_DEPTH if is_end else _OWN_DEPTH
    own_motion = f32(np.inf) if is_end else size + f32(0.5)
    leads, doubt = np.full((rows, columns), -1, np.float32), np.full((rows, columns), np.inf, np.float32)
    for row in range(rows):
        up, down = np.uint64(columns if row else 0), np.uint64(columns if row < rows - 1 else 0)
        for column in range(columns):
            at = np.uint64(row * columns + column)
            x, y = points[at, X] * shrink, points[at, Y] * shrink
            if points[at, HIDDEN_FOR] > 0 or not (-_TORN < x < columns + _TORN and -_TORN < y < rows + _TORN):
                continue
            ax, ay, tear_across = _shorter_step(
                points, at, at - np.uint64(column > 0), at + np.uint64(column < columns - 1)
            )
            bx, by, tear_down = _shorter_step(points, at, at - up, at + down)
            reach_x, reach_y = (abs(ax) + abs(bx)) * shrink, (abs(ay) + abs(by)) * shrink
            area = (ax * by - ay * bx) * shrink * shrink
            if max(reach_x, reach_y) > _TORN or area < _EDGE_ON:
                continue
            # Beside a tear, the still between two points holds the other surface's colour.
            inverse = f32(0) if max(tear_across, tear_down) > size else f32(1) / area
            u, v, near = points[at, U], points[at, V], points[at, NEARNESS]
            speed = abs(u - usual[0]) + abs(v - usual[1]) if len(usual) else f32(0)
            lead = (f32(1) + speed if len(usual) else near + far) / (f32(1) + _DOUBTED * points[at, DRIFT])
            reach_x, reach_y, slack = reach_x * _REACH, reach_y * _REACH, own_depth * near + far
            left, right = max(np.ceil(x - reach_x), f32(0)), min(x + reach_x + f32(1), f32(columns))
            top, bottom = max(np.ceil(y - reach_y), f32(0)), min(y + reach_y + f32(1), f32(rows))
            for to_row in range(np.uint32(top), np.uint32(max(bottom, f32(0)))):
                for to_column in range(np.uint32(left), np.uint32(max(right, f32(0)))):
                    to_u, to_v = surfaces[to_row, to_column, 0], surfaces[to_row, to_column, 1]
                    own = abs(to_u - u) + abs(to_v - v) <= own_motion
                    own &= abs(surfaces[to_row, to_column, 2] - near) <= slack
                    if speed > 2 * FAINT and not is_end:
                        # However slow, a thing must not spill onto the background, or it leaves a trail.
                        own &= abs(to_u - usual[0]) + abs(to_v - usual[1]) > f32(0.1) * speed
                    if own and lead > leads[to_row, to_column]:
                        dx, dy = f32(to_column) - x, f32(to_row) - y
                        leads[to_row, to_column], doubt[to_row, to_column] = lead, points[at, DRIFT]
                        source[to_row, to_column, 0] = f32(column) * size + (dx * by - dy * bx) * inverse
                        source[to_row, to_column, 1] = f32(row) * size + (dy * ax - dx * ay) * inverse
    return doubt


@inline
def _times(matrix: np.ndarray, row: int, pixel: tuple[f32, f32, f32]) -> f32:
    x, y, near = pixel
    return matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] + matrix[row, 3] * near


@kernel
def recall(
    to_first: np.ndarray,
    surfaces: np.ndarray,
    first_depth: np.ndarray,
    cell: int,
    far: f32,
    source: np.ndarray,
    doubt: np.ndarray,
) -> None:
    """Give each doubtful cell that is scenery of the first frame its exact place, wherever it has been."""
    height, width = first_depth.shape
    for row in range(doubt.shape[0]):
        for column in range(doubt.shape[1]):
            if doubt[row, column] == 0:
                continue
            here = f32(column * cell), f32(row * cell), surfaces[row, column, 2]
            scale = f32(1) / _times(to_first, 2, here)
            x, y = _times(to_first, 0, here) * scale, _times(to_first, 1, here) * scale
            if not (scale > 0 and -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5):
                continue
            near, own_row, own_column = to_first[3, 3] * here[2] * scale, int(y + 0.5), int(x + 0.5)
            own = nearness_at(first_depth, own_row, own_column)
            if abs(near - own) > _OWN_DEPTH * own + far:
                continue
            left, top = int(x), int(y)
            right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
            a, b = nearness_at(first_depth, top, left), nearness_at(first_depth, top, right)
            c, d = nearness_at(first_depth, bottom, left), nearness_at(first_depth, bottom, right)
            least, most = min(a, b, c, d), max(a, b, c, d)
            if least * (1 - _SAME_DEPTH) <= near <= most * (1 + _SAME_DEPTH):
                if most - least > _OWN_DEPTH * most + 2 * far:
                    x, y = f32(own_column), f32(own_row)
                source[row, column, 0], source[row, column, 1], doubt[row, column] = x, y, 0


@inline
def _neighbour(index: int, size: int) -> tuple[np.uint32, f32]:
    """The next index and 1, or at the end the one before and -1."""
    return (np.uint32(index + 1), f32(1)) if index < size - 1 else (np.uint32(max(index - 1, 0)), f32(-1))


@inline
def _half_step(
    source: np.ndarray, holes: np.ndarray, row: int, column: int, other_row: int, other_column: int
) -> tuple[f32, f32]:
    """Half the way from a cell's place to a neighbour's, or none of it across a seam."""
    dx = source[other_row, other_column, 0] - source[row, column, 0]
    dy = source[other_row, other_column, 1] - source[row, column, 1]
    share = f32(0) if holes[other_row, other_column] or abs(dx) + abs(dy) > _SEAM else f32(0.5)
    return dx * share, dy * share


@kernel
def enlarge(source: np.ndarray, holes: np.ndarray, places: np.ndarray) -> None:
    """Fill `places` [H, W, 2] for every pixel, from cells of 2x2."""
    height, width, _ = places.shape
    rows, columns = holes.shape
    for row in range(rows):
        below, down = _neighbour(row, rows)
        top, bottom = np.uint32(2 * row), np.uint32(min(2 * row + 1, height - 1))
        for column in range(columns):
            beside, across = _neighbour(column, columns)
            left, right = np.uint32(2 * column), np.uint32(min(2 * column + 1, width - 1))
            ax, ay = _half_step(source, holes, row, column, row, beside)
            bx, by = _half_step(source, holes, row, column, below, column)
            for axis, a, b in ((0, ax * across, bx * down), (1, ay * across, by * down)):
                own = source[row, column, axis]
                places[bottom, right, axis], places[bottom, left, axis] = own + a + b, own + b
                places[top, right, axis], places[top, left, axis] = own + a, own
