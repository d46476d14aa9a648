"""The preview: one soft sun on flat colours, a checkered ground and a sky that shows rotation."""

import numpy as np
from numba import njit

from .displacement import evaluate

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
_inline = njit(inline="always", error_model="numpy")

SUN = tuple(np.array([0.45, 0.75, 0.5]) / np.linalg.norm([0.45, 0.75, 0.5]))
AMBIENT, DIRECT = 0.72, 0.28


@_kernel
def sunlight(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """[V + 3, 1]: the cosine between each vertex's normal and the sun, then zeros for the sky."""
    normals = np.zeros((len(vertices) + 3, 3))
    for face in range(len(triangles) - 1):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            area = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            area -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, k] += area
            normals[b, k] += area
            normals[c, k] += area
    light = np.empty((len(normals), 1))
    for v in range(len(normals)):
        x, y, z = normals[v, 0], normals[v, 1], normals[v, 2]
        light[v, 0] = (x * SUN[0] + y * SUN[1] + z * SUN[2]) / max(np.sqrt(x * x + y * y + z * z), 1e-300)
    return light


@_inline
def _stripes(position: float, footprint: float) -> float:
    """A square wave of -1 and 1, averaged over a pixel's footprint."""
    half = position / 2
    triangle = 0.5 - 2 * abs(half - np.floor(half + 0.25) - 0.25)
    return min(max(2 * triangle / footprint, -1.0), 1.0) * min(max(2 - 2 * footprint, 0.0), 1.0)


@_kernel
def shade(
    slots: np.ndarray,
    nearness: np.ndarray,
    inverses: np.ndarray,
    colors: np.ndarray,
    light: np.ndarray,
    is_ground: np.ndarray,
    eye: np.ndarray,
    palette: np.ndarray,
    cell: float,
    hills: int,
    hill_height: float,
) -> np.ndarray:
    """uint8 [H, W, 3]. The palette holds two colours each for the ground, the sky and the hills."""
    height, width = slots.shape
    picture = np.empty((height, width, 3), np.uint8)
    # The sky's corners are the world's axes, so its weights are a pixel's ray.
    rays = inverses[:1]
    for row in range(height):
        for column in range(width):
            slot, x, y = slots[row, column], column + 0.5, row + 0.5
            if slot and not is_ground[slot]:
                cosine = min(max(evaluate(light, slot, 0, x, y) / nearness[row, column], -1.0), 1.0)
                for k in range(3):
                    picture[row, column, k] = colors[slot, k] * (AMBIENT + DIRECT * cosine) * 255 + 0.5
                continue
            east, up, north = (
                evaluate(rays, 0, 0, x, y),
                evaluate(rays, 0, 1, x, y),
                evaluate(rays, 0, 2, x, y),
            )
            if slot:
                reach = 1 / (nearness[row, column] * cell)
                a, b = east / up, north / up
                blur_a = abs(rays[0, 0, 0] - a * rays[0, 1, 0]) + abs(rays[0, 0, 1] - a * rays[0, 1, 1])
                blur_b = abs(rays[0, 2, 0] - b * rays[0, 1, 0]) + abs(rays[0, 2, 1] - b * rays[0, 1, 1])
                checker = _stripes(eye[0] / cell + east * reach, blur_a * reach + 1e-9)
                checker *= _stripes(eye[2] / cell + north * reach, blur_b * reach + 1e-9)
                pair, mix = 0, 0.5 + 0.5 * checker
            else:
                rise = up / np.sqrt(east * east + up * up + north * north)
                pair, mix = 2, min(max(rise * 1.6, 0.0), 1.0)
                if hills and 0 <= rise < hill_height:
                    around = (np.arctan2(east, north) / (2 * np.pi) + 0.5) * hills
                    peak = np.floor(around)
                    # The golden ratio gives every peak another height, so that no two views are alike.
                    tall = 1 - 0.5 * (peak * 0.618034 % 1)
                    if rise < hill_height * tall * (1 - 2 * abs(around - peak - 0.5)):
                        pair, mix = 4, peak % 2
            for k in range(3):
                blend = palette[pair, k] + (palette[pair + 1, k] - palette[pair, k]) * mix
                picture[row, column, k] = blend * 255 + 0.5
    return picture
