"""Which triangle each pixel sees.

A vertex is held as (x z, y z, z) in pixels. With a triangle's three as the columns of M, the weights
inv(M) @ (x, y, 1) are all positive exactly where the pixel sees it, and they sum to 1 / depth. So a
triangle that passes behind the lens needs no clipping, and its flow is the homography M' @ inv(M).
The sky is one more triangle, the last, whose corners are the world's axes at infinity.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# No fastmath: two triangles must compute their shared edge to the same bits, or cracks open between them.
# Indices are cast to unsigned throughout, which spares numba's test for a negative one.
_exact = njit(cache=True, nogil=True, error_model="numpy")
_inline = njit(inline="always", error_model="numpy")

# Triangles reach this many pixels past their edges, so that a vertex on a pixel's centre leaves no hole.
SLACK = 1e-6
TILE = 4
# A point that ends nearer than this share of its depth has passed the lens, and has no flow.
PASSED_LENS = 0.02


class Raster(NamedTuple):
    """Each pixel's slot indexes `faces` and `inverses`: a triangle's number and its inv(M).

    slots: int32 [H, W], 0 for the sky. nearness: float32 [H, W], 1 / depth.
    """

    slots: np.ndarray
    nearness: np.ndarray
    faces: np.ndarray
    inverses: np.ndarray


@_exact
def project(vertices: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """World [V, 3] through a 3x4 projection, followed by the sky's three corners."""
    count = len(vertices)
    points = np.empty((count + 3, 3))
    for v in range(count):
        x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
        for k in range(3):
            points[v, k] = (
                projection[k, 0] * x + projection[k, 1] * y + projection[k, 2] * z + projection[k, 3]
            )
    for axis in range(3):
        for k in range(3):
            points[count + axis, k] = projection[k, axis]
    return points


def rasterize(points: np.ndarray, triangles: np.ndarray, width: int, height: int) -> Raster:
    """Both sides of every triangle are seen. Back faces go last, when most are known to be covered."""
    boxes, nearest, fronts, backs = _pixel_boxes(points, triangles, width, height)
    slots, nearness = np.zeros((height, width), np.int32), np.zeros((height, width), np.float32)
    most = 1 + len(fronts) + len(backs)
    faces, inverses = np.empty(most, np.int32), np.empty((most, 3, 3))
    faces[0], inverses[0] = len(triangles) - 1, np.linalg.inv(points[-3:].T)
    count = _draw(points, triangles, boxes, fronts, slots, nearness, faces, inverses, 1)
    backs = _uncovered(backs, boxes, nearest, _farthest_by_tile(nearness))
    count = _draw(points, triangles, boxes, backs, slots, nearness, faces, inverses, count)
    return Raster(slots, nearness, faces[:count], inverses[:count])


@_inline
def _corners(points: np.ndarray, triangles: np.ndarray, face: int) -> tuple:
    a, b, c = np.uint32(triangles[face, 0]), np.uint32(triangles[face, 1]), np.uint32(triangles[face, 2])
    return (
        (points[a, 0], points[a, 1], points[a, 2]),
        (points[b, 0], points[b, 1], points[b, 2]),
        (points[c, 0], points[c, 1], points[c, 2]),
    )


@_exact
def _pixel_boxes(points: np.ndarray, triangles: np.ndarray, width: int, height: int) -> tuple:
    """Per triangle, its (top, bottom, left, right) and its greatest nearness. Then the numbers of the
    front faces and of the back faces that may cover a pixel's centre."""
    screen = np.empty_like(points)
    for v in range(len(points)):
        near = 1 / points[v, 2]
        screen[v, 0], screen[v, 1], screen[v, 2] = points[v, 0] * near - 0.5, points[v, 1] * near - 0.5, near
    count = len(triangles) - 1
    boxes, nearest = np.empty((count, 4), np.int16), np.empty(count, np.float32)
    by_side, fronts, backs = np.empty((2, count), np.uint32), 0, 0
    for face in range(count):
        p, q, r = _corners(screen, triangles, face)
        near = max(p[2], q[2], r[2])
        if min(p[2], q[2], r[2]) > 0 and near < np.inf:
            top = max(np.ceil(min(p[1], q[1], r[1]) - SLACK), 0.0)
            bottom = min(np.floor(max(p[1], q[1], r[1]) + SLACK), height - 1.0)
            left = max(np.ceil(min(p[0], q[0], r[0]) - SLACK), 0.0)
            right = min(np.floor(max(p[0], q[0], r[0]) + SLACK), width - 1.0)
            area = (q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0])
            # A triangle thinner than the slack is seen edge on, and its plane is rounding noise.
            if not (
                top <= bottom and left <= right and abs(area) > SLACK * (bottom - top + right - left + 1)
            ):
                continue
            is_back = area > 0
        elif near > 0:
            top, bottom, left, right, is_back = 0.0, height - 1.0, 0.0, width - 1.0, False
        else:
            continue
        by_side[0, fronts] = by_side[1, backs] = face
        fronts, backs, nearest[face] = fronts + (not is_back), backs + is_back, near
        boxes[face, 0], boxes[face, 1], boxes[face, 2], boxes[face, 3] = top, bottom, left, right
    return boxes, nearest, by_side[0, :fronts], by_side[1, :backs]


@_exact
def _farthest_by_tile(nearness: np.ndarray) -> np.ndarray:
    """The least nearness in each square of TILE pixels."""
    height, width = nearness.shape
    # Positive floats sort as their bits do, and the minimum of integers compiles to vector code.
    bits, line = nearness.view(np.int32), np.empty(width + TILE, np.int32)
    tiles = np.empty((-(-height // TILE), -(-width // TILE)), np.int32)
    for band in range(len(tiles)):
        line[:] = 2**31 - 1
        for row in range(band * TILE, min(band * TILE + TILE, height)):
            for column in range(width):
                line[column] = min(line[column], bits[row, column])
        for tile in range(tiles.shape[1]):
            least = line[tile * TILE]
            for step in range(1, TILE):
                least = min(least, line[tile * TILE + step])
            tiles[band, tile] = least
    return tiles.view(np.float32)


@_exact
def _uncovered(faces: np.ndarray, boxes: np.ndarray, nearest: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    kept, count = np.empty_like(faces), 0
    for face in faces:
        farthest = np.float32(np.inf)
        for band in range(np.uint32(boxes[face, 0] // TILE), np.uint32(boxes[face, 1] // TILE + 1)):
            for tile in range(np.uint32(boxes[face, 2] // TILE), np.uint32(boxes[face, 3] // TILE + 1)):
                farthest = min(farthest, tiles[band, tile])
        kept[count] = face
        count += nearest[face] >= farthest
    return kept[:count]


@_inline
def _cross(p: tuple, q: tuple) -> tuple[float, float, float]:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]


@_inline
def _span_ends(edge: tuple, sign: float) -> tuple[float, float, float, float]:
    """The column a y + b where an edge crosses a row, as (a, b) for a span's left end and for its right."""
    slope, inward = -1 / edge[0], edge[0] * sign
    a, b = edge[1] * slope, edge[2] * slope - 0.5
    left, right = inward > 0, inward < 0
    return a if left else 0.0, b if left else 0.0, a if right else 0.0, b if right else np.inf


@_inline
def _rows_inside(edge: tuple, sign: float, first: float, last: float) -> tuple[float, float]:
    """A level edge ends no span, but it does end the rows."""
    if edge[0] != 0:
        return first, last
    if edge[1] == 0:
        return first, last if edge[2] * sign >= 0 else -1.0
    row = -edge[2] / edge[1] - 0.5
    if edge[1] * sign > 0:
        return max(first, np.ceil(row - SLACK)), last
    return first, min(last, np.floor(row + SLACK))


@_exact
def _draw(
    points: np.ndarray,
    triangles: np.ndarray,
    boxes: np.ndarray,
    chosen: np.ndarray,
    slots: np.ndarray,
    nearness: np.ndarray,
    faces: np.ndarray,
    inverses: np.ndarray,
    count: int,
) -> int:
    """Each chosen triangle that wins a pixel takes the next slot after `count`. Returns the new count."""
    for face in chosen:
        p, q, r = _corners(points, triangles, face)
        e0, e1, e2 = _cross(q, r), _cross(r, p), _cross(p, q)
        determinant = e0[0] * p[0] + e0[1] * p[1] + e0[2] * p[2]
        sign, scale = 1.0 if determinant > 0 else -1.0, 1 / determinant
        first, last = _rows_inside(e0, sign, float(boxes[face, 0]), float(boxes[face, 1]))
        first, last = _rows_inside(e1, sign, first, last)
        first, last = _rows_inside(e2, sign, first, last)
        if not (first <= last and 0 < abs(determinant) < np.inf):
            continue
        low, high = float(boxes[face, 2]), float(boxes[face, 3])
        a, b, c = _span_ends(e0, sign), _span_ends(e1, sign), _span_ends(e2, sign)
        across, down = (e0[0] + e1[0] + e2[0]) * scale, (e0[1] + e1[1] + e2[1]) * scale
        constant = (e0[2] + e1[2] + e2[2]) * scale
        seen, slot, stride = False, np.int32(count), np.float32(across)
        for row in range(int(first), int(last) + 1):
            y, line = row + 0.5, np.uint64(row)
            left = np.ceil(max(low, a[0] * y + a[1], b[0] * y + b[1], c[0] * y + c[1]) - SLACK)
            right = np.floor(min(high, a[2] * y + a[3], b[2] * y + b[3], c[2] * y + c[3]) + SLACK)
            if not left <= right:
                continue
            start, at_start = (
                np.uint64(np.int32(left)),
                np.float32(across * (left + 0.5) + down * y + constant),
            )
            for i in range(np.uint32(np.int32(right - left) + 1)):
                column, near = start + np.uint64(i), at_start + stride * np.float32(np.int32(i))
                old_near, old_slot = nearness[line, column], slots[line, column]
                wins = near > old_near
                nearness[line, column] = near if wins else old_near
                slots[line, column] = slot if wins else old_slot
                seen |= wins
        faces[count] = face
        for k in range(3):
            inverses[count, 0, k] = e0[k] * scale
            inverses[count, 1, k] = e1[k] * scale
            inverses[count, 2, k] = e2[k] * scale
        count += seen
    return count
