"""The renderer's inner loops.

A vertex is held as (x z, y z, z) in pixels. With a triangle's three as the columns of M, the weights
inv(M) @ (x, y, 1) are all positive exactly where the pixel sees it, and they sum to 1 / depth. So a
triangle that passes behind the lens needs no clipping, and its flow is the homography M' @ inv(M).
The sky is one more triangle, the last, whose corners are the world's axes at infinity.
"""

import numpy as np
from numba import njit

# No fastmath: two triangles must compute their shared edge to the same bits, or cracks open between them.
_exact = njit(cache=True, nogil=True, error_model="numpy")
_fast = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
_inline = njit(inline="always", error_model="numpy")

# A point that ends nearer than this share of its depth has passed the lens, and has no flow.
PASSED_LENS = 0.02
# A surface must be this much nearer to hide another, so that a curved one does not hide itself.
HIDING_MARGIN = 1.005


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


@_inline
def _row(array: np.ndarray, i: int) -> tuple[float, float, float]:
    return array[i, 0], array[i, 1], array[i, 2]


@_inline
def _cross(p: tuple, q: tuple) -> tuple[float, float, float]:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]


@_inline
def _narrow(edge: tuple, sign: float, y: float, left: float, right: float) -> tuple[float, float]:
    """The part of a row's span that is on the inner side of an edge."""
    slope, rest = edge[0] * sign, (edge[1] * y + edge[2]) * sign
    crossing = -rest / slope
    left = max(left, crossing) if slope > 0 else left
    right = min(right, crossing) if slope < 0 else right
    return left, -1.0 if slope == 0 and rest < 0 else right


@_exact
def rasterize(points: np.ndarray, triangles: np.ndarray, width: int, height: int) -> tuple:
    """(slot [H, W], nearness [H, W], drawn [N], inverses [N, 3, 3]).

    Each pixel's slot indexes the last two, which hold a triangle's number and inv(M). Slot 0 is the
    sky. Nearness is 1 / depth.
    """
    slots = np.zeros((height, width), np.int32)
    nearness = np.zeros((height, width), np.float32)
    drawn = np.empty(len(triangles), np.int32)
    inverses = np.empty((len(triangles), 3, 3))
    count = 0
    for step in range(len(triangles)):
        face = step - 1 if step else len(triangles) - 1
        p, q = _row(points, triangles[face, 0]), _row(points, triangles[face, 1])
        r = _row(points, triangles[face, 2])
        first, last, low, high = 0.0, height - 1.0, 0.0, float(width)
        if step and min(p[2], q[2], r[2]) > 0:
            a, b, c = 1 / p[2], 1 / q[2], 1 / r[2]
            first = max(first, np.ceil(min(p[1] * a, q[1] * b, r[1] * c) - 0.500001))
            last = min(last, np.floor(max(p[1] * a, q[1] * b, r[1] * c) - 0.499999))
            low = max(low, min(p[0] * a, q[0] * b, r[0] * c) - 1e-6)
            high = min(high, max(p[0] * a, q[0] * b, r[0] * c) + 1e-6)
            if not (first <= last and np.ceil(low - 0.5) <= high - 0.5):
                continue
        elif step and not max(p[2], q[2], r[2]) > 0:
            continue
        e0, e1, e2 = _cross(q, r), _cross(r, p), _cross(p, q)
        determinant = e0[0] * p[0] + e0[1] * p[1] + e0[2] * p[2]
        if step and not 0 < abs(determinant) < np.inf:
            continue
        sign, scale = 1.0 if determinant > 0 else -1.0, 1 / determinant
        across, down = (e0[0] + e1[0] + e2[0]) * scale, (e0[1] + e1[1] + e2[1]) * scale
        constant = (e0[2] + e1[2] + e2[2]) * scale
        seen, slot, stride = step == 0, np.int32(count), np.float32(across)
        for row in range(int(first), int(last) + 1 if step else 0):
            y = row + 0.5
            left, right = _narrow(e0, sign, y, low, high)
            left, right = _narrow(e1, sign, y, left, right)
            left, right = _narrow(e2, sign, y, left, right)
            if not left <= right:
                continue
            start = int(np.ceil(left - 0.5))
            at_start = np.float32(across * (start + 0.5) + down * y + constant)
            for i in range(np.uint32(int(np.floor(right - 0.5)) + 1 - start)):
                column, line = np.uint64(start) + np.uint64(i), np.uint64(row)
                near = at_start + stride * np.float32(np.int32(i))
                if near > nearness[line, column]:
                    nearness[line, column], slots[line, column], seen = near, slot, True
        if seen:
            drawn[count] = face
            for k in range(3):
                inverses[count, 0, k] = e0[k] * scale
                inverses[count, 1, k] = e1[k] * scale
                inverses[count, 2, k] = e2[k] * scale
            count += 1
    return slots, nearness, drawn[:count], inverses[:count]


@_fast
def interpolants(
    values: np.ndarray, triangles: np.ndarray, drawn: np.ndarray, inverses: np.ndarray
) -> np.ndarray:
    """Per slot, the [C, 3] map from a pixel to its vertex values [V, C] divided by its depth."""
    maps = np.empty((len(drawn), values.shape[1], 3))
    for slot in range(len(drawn)):
        a, b, c = _row(triangles, drawn[slot])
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


@_fast
def displace(slots: np.ndarray, homographies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(flow [H, W, 2], valid [H, W])."""
    height, width = slots.shape
    flow, valid = np.empty((height, width, 2), np.float32), np.empty((height, width), np.bool_)
    for row in range(height):
        for column in range(width):
            slot, x, y = np.uint32(slots[row, column]), column + 0.5, row + 0.5
            depth_ratio = evaluate(homographies, slot, 2, x, y)
            scale, ahead = 1 / depth_ratio, depth_ratio > PASSED_LENS
            flow[row, column, 0] = evaluate(homographies, slot, 0, x, y) * scale - x if ahead else 0.0
            flow[row, column, 1] = evaluate(homographies, slot, 1, x, y) * scale - y if ahead else 0.0
            valid[row, column] = ahead
    return flow, valid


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
