"""The inner loop of `recover_from_flow`."""

import math

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, fastmath=True)
def linearise(
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
    noise: np.ndarray,
    rotations: np.ndarray,
    travels: np.ndarray,
    parallax_cost: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Score S guesses for each of P pairs of views, whose unit rays are [P, N, 3].

    Once the turn is undone, a still point can only have slid away from the direction of travel. Its
    miss is the distance from that half-line, and its parallax is the distance along it.

    Returns costs [P, S], the reweighted normal equations [P, S, 6, 7] for a small turn and a change
    of travel, and each point's miss and parallax [P, S, N] in radians.
    """
    pairs, starts, points = rotations.shape[0], rotations.shape[1], first.shape[1]
    costs, equations = np.zeros((pairs, starts)), np.zeros((pairs, starts, 6, 7))
    misses, parallaxes = np.zeros((pairs, starts, points)), np.zeros((pairs, starts, points))
    across_row, along_row = np.empty(7), np.empty(7)
    for p in range(pairs):
        variance = noise[p] ** 2
        for s in range(starts):
            r, tx, ty, tz = rotations[p, s], travels[p, s, 0], travels[p, s, 1], travels[p, s, 2]
            for i in range(points):
                weight = weights[p, i]
                if weight == 0:
                    continue
                ax, ay, az = first[p, i, 0], first[p, i, 1], first[p, i, 2]
                x, y, z = second[p, i, 0], second[p, i, 1], second[p, i, 2]
                bx = r[0, 0] * x + r[0, 1] * y + r[0, 2] * z
                by = r[1, 0] * x + r[1, 1] * y + r[1, 2] * z
                bz = r[2, 0] * x + r[2, 1] * y + r[2, 2] * z
                ahead = tx * ax + ty * ay + tz * az
                ex, ey, ez = ahead * ax - tx, ahead * ay - ty, ahead * az - tz
                inverse = 1 / math.sqrt(ex * ex + ey * ey + ez * ez + 1e-12)
                ex, ey, ez = ex * inverse, ey * inverse, ez * inverse
                nx, ny, nz = ay * ez - az * ey, az * ex - ax * ez, ax * ey - ay * ex
                across, along = bx * nx + by * ny + bz * nz, bx * ex + by * ey + bz * ez

                parallax = max(along, 0.0)
                miss_squared = across**2 + min(along, 0.0) ** 2
                misses[p, s, i], parallaxes[p, s, i] = math.sqrt(miss_squared), parallax
                costs[p, s] += weight * (
                    math.log(1 + miss_squared / variance)
                    + parallax_cost * math.log(1 + parallax**2 / variance)
                )
                across_weight = weight / (variance + miss_squared)
                along_weight = across_weight if along < 0 else weight * parallax_cost / (variance + along**2)
                _fill(across_row, bx, by, bz, nx, ny, nz, nx, ny, nz, along * inverse, across)
                _fill(along_row, bx, by, bz, ex, ey, ez, nx, ny, nz, -across * inverse, along)
                for j in range(6):
                    u, v = across_weight * across_row[j], along_weight * along_row[j]
                    for k in range(7):
                        equations[p, s, j, k] += u * across_row[k] + v * along_row[k]
    return costs, equations, misses, parallaxes


@njit(inline="always", fastmath=True)
def _fill(
    row: np.ndarray,
    bx: float, by: float, bz: float,
    dx: float, dy: float, dz: float,
    nx: float, ny: float, nz: float,
    lever: float,
    residual: float,
) -> None:  # fmt: skip
    """The derivatives of `residual` = b . d, and the residual itself."""
    row[0], row[1], row[2] = by * dz - bz * dy, bz * dx - bx * dz, bx * dy - by * dx
    row[3], row[4], row[5] = lever * nx, lever * ny, lever * nz
    row[6] = residual
