"""Linear blend skinning, for glTF skins and for the body alike."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath={"contract"})
def skin(vertices: np.ndarray, joints: np.ndarray, weights: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """[N, V, 3] from vertices [1 or N, V, 3], joints and weights [V, K], and matrices [N, J, 4, 4]."""
    posed = np.zeros((len(matrices), vertices.shape[1], 3))
    for n in range(len(matrices)):
        rest = vertices[min(n, len(vertices) - 1)]
        for v in range(len(rest)):
            x, y, z = rest[v, 0], rest[v, 1], rest[v, 2]
            for k in range(joints.shape[1]):
                joint, weight = joints[v, k], weights[v, k]
                if weight:
                    for i in range(3):
                        moved = matrices[n, joint, i, 0] * x + matrices[n, joint, i, 1] * y
                        posed[n, v, i] += weight * (
                            moved + matrices[n, joint, i, 2] * z + matrices[n, joint, i, 3]
                        )
    return posed
