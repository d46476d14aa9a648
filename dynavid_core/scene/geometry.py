"""Triangle meshes and the primitives that scenes are assembled from. Y is up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DynaVidError
from ..frozen import frozen

Color = tuple[float, float, float]
GREY: Color = (0.75, 0.75, 0.75)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Immutable. Triangles that share vertices are shaded as one smooth surface.

    vertices: float64 [V, 3]. triangles: int32 [F, 3], counter-clockwise seen from outside.
    colors: float32 [F, 3] in 0..1; one colour is repeated for every triangle.
    """

    vertices: np.ndarray
    triangles: np.ndarray
    colors: np.ndarray

    def __post_init__(self) -> None:
        triangles = self.triangles
        # The kernels do not check bounds.
        if triangles.size and not 0 <= triangles.min() <= triangles.max() < len(self.vertices):
            raise DynaVidError("A triangle names a vertex that its mesh lacks. Export the mesh again.")
        object.__setattr__(self, "vertices", frozen(self.vertices.reshape(-1, 3), np.float64))
        object.__setattr__(self, "triangles", frozen(triangles.reshape(-1, 3), np.int32))
        colors = np.broadcast_to(self.colors, self.triangles.shape)
        object.__setattr__(self, "colors", frozen(colors, np.float32))

    def transformed(self, matrix: np.ndarray) -> "Mesh":
        winding = -1 if np.linalg.det(matrix) < 0 else 1
        return Mesh(transform_points(matrix, self.vertices), self.triangles[:, ::winding], self.colors)


def transform_points(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Affine [..., 4, 4] applied to [..., N, 3]."""
    return points @ matrices[..., :3, :3].swapaxes(-1, -2) + matrices[..., None, :3, 3]


def placement(position: ArrayLike = (0, 0, 0), heading_deg: float = 0.0, scale: float = 1.0) -> np.ndarray:
    """The 4x4 that scales, turns +z towards +x by the heading, and moves to the position."""
    cos, sin = scale * np.cos(np.radians(heading_deg)), scale * np.sin(np.radians(heading_deg))
    matrix = np.array([[cos, 0, sin, 0], [0, scale, 0, 0], [-sin, 0, cos, 0], [0, 0, 0, 1]])
    matrix[:3, 3] = position
    return matrix


def merge(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]),
        np.concatenate([mesh.colors for mesh in meshes]),
    )


def loft(rings: np.ndarray, color: ArrayLike) -> Mesh:
    """The skin over [R, S, 3] closed rings, each counter-clockwise about the direction to the next."""
    count, sides, _ = rings.shape
    here = np.arange((count - 1) * sides).reshape(count - 1, sides)
    beside = np.roll(here, -1, axis=1)
    triangles = np.stack([here, beside, beside + sides, here, beside + sides, here + sides], axis=-1)
    return _flat(rings, triangles, color)


def _flat(vertices: np.ndarray, triangles: np.ndarray, color: ArrayLike) -> Mesh:
    return Mesh(vertices.reshape(-1, 3), triangles.reshape(-1, 3), np.asarray(color))


def lathe(centre: ArrayLike, radii: ArrayLike, heights: ArrayLike, color: ArrayLike, sides: int) -> Mesh:
    """A profile turned about the vertical through `centre`. A repeated point makes a hard edge."""
    angle = np.arange(sides) * 2 * np.pi / sides
    radius, height = np.asarray(radii)[:, None], np.asarray(heights)[:, None]
    rings = np.stack(np.broadcast_arrays(radius * np.sin(angle), height, radius * np.cos(angle)), axis=-1)
    return loft(rings + np.asarray(centre), color)


def sphere(centre: ArrayLike, radius: float, color: ArrayLike = GREY, sides: int = 16) -> Mesh:
    latitude = np.linspace(0, np.pi, sides // 2 + 1)
    return lathe(centre, radius * np.sin(latitude), -radius * np.cos(latitude), color, sides)


def cylinder(base: ArrayLike, radius: float, height: float, color: ArrayLike = GREY, sides: int = 16) -> Mesh:
    """Upright, standing on the point `base`."""
    return lathe(base, [0, *[radius] * 4, 0], [0, 0, 0, height, height, height], color, sides)


def cone(base: ArrayLike, radius: float, height: float, color: ArrayLike = GREY, sides: int = 16) -> Mesh:
    """Upright, standing on the point `base`."""
    return lathe(base, [0, radius, radius, 0], [0, 0, 0, height], color, sides)


def box(centre: ArrayLike, size: ArrayLike, color: ArrayLike = GREY) -> Mesh:
    face = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]]) / 2
    corners = np.stack([np.roll(side, axis, axis=1) for axis in range(3) for side in (face, -face[::-1])])
    triangles = 4 * np.arange(6)[:, None] + [0, 1, 2, 0, 2, 3]
    return _flat(corners * np.asarray(size) + np.asarray(centre), triangles, color)
