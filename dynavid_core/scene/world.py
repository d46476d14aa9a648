"""`Scene`: shapes that may move, on a ground and under a sky. Y is up, and made scenes are in metres."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..camera.path import CameraPath
from .geometry import Color, Mesh, transform_points

Motion = Callable[[np.ndarray], np.ndarray]
"""From times [N] in seconds to world vertices [N, V, 3]."""


@dataclass(frozen=True, eq=False)
class Shape:
    """One object. A `subject` is what the mask shows and what the default camera follows."""

    mesh: Mesh
    motion: Motion | None = None
    subject: bool = False

    def vertices_at(self, times: np.ndarray) -> np.ndarray:
        if self.motion is None:
            return np.broadcast_to(self.mesh.vertices, (len(times), *self.mesh.vertices.shape))
        return self.motion(times)

    def placed(self, matrix: np.ndarray) -> "Shape":
        """The same shape and motion, carried by a 4x4 such as `geometry.placement` gives."""
        motion = self.motion and (lambda times: transform_points(matrix, self.vertices_at(times)))
        return Shape(self.mesh.transformed(matrix), motion, self.subject)


@dataclass(frozen=True)
class Ground:
    """A level plane out to the horizon. Its checker fades to the mean where a pixel cannot resolve it."""

    cell: float = 1.0
    colors: tuple[Color, Color] = ((0.42, 0.44, 0.47), (0.55, 0.57, 0.6))
    height: float = 0.0


@dataclass(frozen=True)
class Sky:
    """A gradient at infinity, behind a ring of `hills` peaks whose colours take turns."""

    horizon: Color = (0.86, 0.9, 0.95)
    zenith: Color = (0.35, 0.55, 0.85)
    hills: int = 14
    hill_colors: tuple[Color, Color] = ((0.5, 0.58, 0.68), (0.63, 0.7, 0.78))
    hill_height_deg: float = 7.0


@dataclass(frozen=True, eq=False)
class Scene:
    """Immutable.

    duration: seconds of animation from time zero, or None if it is still or never ends.
    camera: the scene's own camera at given times, if it has one.
    animations: the names of the clips that its file offers.
    first_key: the time until which its file's animation holds still.
    """

    shapes: tuple[Shape, ...]
    ground: Ground | None = None
    sky: Sky = Sky()
    duration: float | None = None
    camera: Callable[[np.ndarray], CameraPath] | None = None
    animations: tuple[str, ...] = ()
    first_key: float = 0.0

    @property
    def subjects(self) -> tuple[Shape, ...]:
        """The shapes marked as subjects, or all of them if none is."""
        return tuple(shape for shape in self.shapes if shape.subject) or self.shapes

    def joined(self, other: "Scene", matrix: np.ndarray) -> "Scene":
        """With the other's shapes, carried by a 4x4. It lasts as the longer does, and keeps its camera."""
        shapes = self.shapes + tuple(shape.placed(matrix) for shape in other.shapes)
        endless = any(not part.duration and any(s.motion for s in part.shapes) for part in (self, other))
        duration = None if endless else max(self.duration or 0, other.duration or 0) or None
        return replace(self, shapes=shapes, duration=duration, animations=(), first_key=0.0)
