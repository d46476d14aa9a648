"""Joint hierarchies, and which of their joints make a human."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

Pose = Callable[[np.ndarray], np.ndarray]
"""From times [N] in seconds to every joint's world matrix [N, J, 4, 4]."""


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Joints, parents first; a root's parent is -1. At rest no joint is rotated. offsets: [J, 3]."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: np.ndarray

    @property
    def rest(self) -> np.ndarray:
        """World positions [J, 3]."""
        positions = self.offsets.copy()
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                positions[joint] += positions[parent]
        return positions


@dataclass(frozen=True)
class Humanoid:
    """Joint numbers. spine: hips up to the head. Left first, arms: (shoulder, elbow, wrist), and
    legs: (hip, knee, ankle, toe)."""

    spine: tuple[int, ...]
    arms: tuple[tuple[int, ...], ...]
    legs: tuple[tuple[int, ...], ...]


def axis_rotations(axis: int, angles_deg: np.ndarray) -> np.ndarray:
    """[..., 3, 3], right-handed about x, y or z."""
    radians = np.radians(angles_deg)
    matrices = np.zeros((*radians.shape, 3, 3))
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrices[..., axis, axis] = 1
    matrices[..., i, i] = matrices[..., j, j] = np.cos(radians)
    matrices[..., j, i] = np.sin(radians)
    matrices[..., i, j] = -matrices[..., j, i]
    return matrices


def to_world(parents: Sequence[int], local: np.ndarray) -> np.ndarray:
    """Forward kinematics on [N, J, 4, 4], in place. Parents come before their children."""
    for joint, parent in enumerate(parents):
        if parent >= 0:
            local[:, joint] = local[:, parent] @ local[:, joint]
    return local


def nearest_rotations(linear: np.ndarray) -> np.ndarray:
    """[..., 3, 3] without their scale and shear."""
    u, _, vt = np.linalg.svd(linear)
    return u @ vt


def blend_rotations(start: "Rotation", end: "Rotation", shares: np.ndarray) -> "Rotation":
    """Along the shorter arc, by shares [N, 1]. Blending angles instead would spin a limb at every wrap."""
    return start * type(start).from_rotvec((start.inv() * end).as_rotvec() * shares)
