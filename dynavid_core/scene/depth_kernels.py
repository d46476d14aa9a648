"""The inner loops of a camera move through a still world, where a pixel's nearness fixes its flow."""

import numpy as np
from numba import njit
from numpy import float32 as f32

from .raster import PASSED_LENS

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

_HIDING_MARGIN = f32(1.02)


@_kernel
def facing(triangles: np.ndarray, planes: np.ndarray, eye: np.ndarray, sky: int) -> np.ndarray:
    """The triangles that show their visible side, then the rasteriser's sky, from its first corner."""
    kept, count = np.empty((len(triangles) + 1, 3), np.int32), 0
    for i in range(len(triangles)):
        for corner in range(3):
            kept[count, corner] = triangles[i, corner]
        count += planes[i, 0] * eye[0] + planes[i, 1] * eye[1] + planes[i, 2] * eye[2] + planes[i, 3] > 0
    for corner in range(3):
        kept[count, corner] = sky + corner
    return kept[: count + 1]


@_kernel
def surround(
    nearness: np.ndarray, lens: np.ndarray, pose: np.ndarray, ground: np.ndarray, radius: float
) -> None:
    """Where nothing was drawn, see the ground or else the dome about (0, 0, 1), from inside."""
    height, width = nearness.shape
    centre, slope, clearance = np.zeros(3, np.float32), np.zeros(3, np.float32), 1.0
    for i in range(3):
        clearance -= ground[i] * pose[i, 3]
        for axis in range(3):
            centre[axis] += pose[i, axis] * ((i == 2) - pose[i, 3])
            slope[axis] += pose[i, axis] * ground[i]
    slope *= f32(1 / clearance if clearance > 1e-6 else 0)
    (cx, cy, cz), (gx, gy, gz) = centre, slope
    room = f32(radius * radius) - (cx * cx + cy * cy + cz * cz)
    per_pixel, first_x = f32(1 / lens[0]), f32((0.5 - lens[2]) / lens[0])
    for row in range(height):
        y, line = f32((row + 0.5 - lens[3]) / lens[1]), nearness[row]
        for column in range(width):
            x = first_x + f32(np.int32(column)) * per_pixel
            along = x * cx + y * cy + cz
            dome = (np.sqrt(along * along + (x * x + y * y + f32(1)) * room) - along) / room
            line[column] = line[column] if line[column] > 0 else max(dome, gx * x + gy * y + gz)


@_kernel
def reproject(
    nearness: np.ndarray,
    next_nearness: np.ndarray,
    step: np.ndarray,
    flow: np.ndarray,
    valid: np.ndarray,
    occluded: np.ndarray,
) -> None:
    """`step` [3, 4] takes (x, y, 1, nearness) to the next frame's pixel times the ratio of its depths."""
    height, width = nearness.shape
    for row in range(height):
        for column in range(width):
            x, y, near = column + 0.5, row + 0.5, nearness[row, column]
            ratio = step[2, 0] * x + step[2, 1] * y + step[2, 2] + step[2, 3] * near
            ahead = ratio > PASSED_LENS
            inverse = 1 / max(ratio, PASSED_LENS)
            to_x = (step[0, 0] * x + step[0, 1] * y + step[0, 2] + step[0, 3] * near) * inverse
            to_y = (step[1, 0] * x + step[1, 1] * y + step[1, 2] + step[1, 3] * near) * inverse
            flow[row, column, 0], flow[row, column, 1] = (to_x - x, to_y - y) if ahead else (0.0, 0.0)
            valid[row, column], hidden = ahead, True
            if ahead and 0 <= to_x < width and 0 <= to_y < height:
                # A slanted surface is a little nearer at the pixel's centre than where the point lands.
                own = f32(near * inverse) * _HIDING_MARGIN + f32(0.01)
                hidden = next_nearness[np.uint32(to_y), np.uint32(to_x)] > own
            occluded[row, column] = hidden
