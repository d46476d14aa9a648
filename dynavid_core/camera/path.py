"""`CameraPath`: where a camera is, and its lens, over time."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DynaVidError
from ..frozen import frozen
from .spline import interpolate, interpolate_rotations

# A path of unknown unit is scaled to travel this share of the way to its subject.
DEFAULT_TRAVEL_SHARE = 0.4
# Above any clock's stamps, and far below where a spline overflows.
_LONGEST_TIME = 1e20


@dataclass(frozen=True, eq=False)
class CameraPath:
    """N poses. Immutable.

    world_from_camera: float64 [N, 4, 4], rigid, in OpenCV axes (x right, y down, z forward).
    intrinsics: float64 [N, 4], (fx / width, fy / height, cx / width, cy / height), with pixel centres
        at half-integers. fy / fx is therefore the aspect ratio that the lens was described for.
    times: float64 [N], seconds, strictly increasing.
    subject_distance: from the first pose to what it films, in the path's own unit. None where the
        unit is arbitrary, as it is in most files.
    """

    world_from_camera: np.ndarray
    intrinsics: np.ndarray
    times: np.ndarray
    subject_distance: float | None = None

    def __post_init__(self) -> None:
        count = len(self.times)
        if count == 0:
            raise DynaVidError("The camera path has no poses. Give at least one.")
        for name, shape in (("world_from_camera", (4, 4)), ("intrinsics", (4,)), ("times", ())):
            array = frozen(getattr(self, name), np.float64)
            if array.shape != (count, *shape):
                raise DynaVidError(f"The camera's {name} has shape {array.shape}, not {(count, *shape)}.")
            if not np.isfinite(array).all():
                raise DynaVidError(f"The camera's {name} holds NaN or infinity. Remove those poses.")
            object.__setattr__(self, name, array)
        if (self.intrinsics[:, :2] <= 0).any():
            raise DynaVidError("The camera has a focal length of 0 or less. Give it a positive one.")
        if np.abs(self.times).max() > _LONGEST_TIME:
            raise DynaVidError(
                f"The camera has a time of {np.abs(self.times).max():g}. Give times in seconds."
            )
        if (np.diff(self.times) < 1 / _LONGEST_TIME).any():
            raise DynaVidError("The camera's times do not increase. Sort its poses by time.")
        if self.subject_distance is not None and not 0 < self.subject_distance < np.inf:
            raise DynaVidError(f"The subject distance is {self.subject_distance:g}. Give a positive one.")

    def __len__(self) -> int:
        return len(self.times)

    @property
    def centres(self) -> np.ndarray:
        return self.world_from_camera[:, :3, 3]

    @property
    def rotations(self) -> np.ndarray:
        """[N, 3, 3], whose columns are the camera's right, down and forward."""
        return self.world_from_camera[:, :3, :3]

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    @property
    def travel(self) -> float:
        """The farthest that the camera gets from its start."""
        return float(np.linalg.norm(self.centres - self.centres[0], axis=1).max())

    def starting_at(self, world_from_first: np.ndarray) -> "CameraPath":
        """The same move, carried rigidly so that it starts at this pose."""
        carry = world_from_first @ np.linalg.inv(self.world_from_camera[0])
        return replace(self, world_from_camera=carry @ self.world_from_camera)

    def relative(self) -> "CameraPath":
        """The same move in the first camera's axes."""
        return self.starting_at(np.eye(4))

    def scaled_to(self, subject_distance: float) -> "CameraPath":
        """The same move in a world where the subject is this far from the first pose."""
        own_distance = self.subject_distance or self.travel / DEFAULT_TRAVEL_SHARE
        poses = self.world_from_camera.copy()
        # Travel this small is rounding in a pure rotation, and must not be blown up.
        if own_distance > 1e-5:
            poses[:, :3, 3] = (
                self.centres[0] + (self.centres - self.centres[0]) * subject_distance / own_distance
            )
        return replace(self, world_from_camera=poses, subject_distance=subject_distance)

    def at(self, times: np.ndarray) -> "CameraPath":
        """A spline through the poses, at these times. It holds still before the first and after the last."""
        if len(self) == 1:
            rows = np.zeros(len(times), int)
            return CameraPath(
                self.world_from_camera[rows], self.intrinsics[rows], times, self.subject_distance
            )
        inside = np.clip(times, self.times[0], self.times[-1])
        rotations = interpolate_rotations(self.times, self.rotations, inside)
        poses = rigid(rotations, interpolate(self.times, self.centres, inside))
        intrinsics = np.column_stack([np.interp(inside, self.times, column) for column in self.intrinsics.T])
        return CameraPath(poses, intrinsics, times, self.subject_distance)

    def resampled(self, frames: int, fps: float) -> "CameraPath":
        """The whole move, stretched evenly in time over a clip, with one pose per frame."""
        stretched = self.at(
            np.linspace(self.times[0], self.times[-1], frames) if len(self) > 1 else np.arange(frames)
        )
        return replace(stretched, times=np.arange(frames) / fps)

    def pixel_intrinsics(self, width: int, height: int) -> np.ndarray:
        """(fx, fy, cx, cy) [N, 4] in pixels. Another aspect ratio is a centre crop, so pixels stay square."""
        fx, fy, cx, cy = self.intrinsics.T
        full_width = np.maximum(width, height * fy / fx)
        full_height = full_width * fx / fy
        focal = fx * full_width
        centre_x, centre_y = width / 2 + (cx - 0.5) * full_width, height / 2 + (cy - 0.5) * full_height
        return np.stack([focal, focal, centre_x, centre_y], axis=1)

    def projections(self, width: int, height: int) -> np.ndarray:
        """[N, 4, 4] from the world to (x z, y z, z, 1), with x and y in pixels."""
        lenses = np.tile(np.eye(4), (len(self), 1, 1))
        lenses[:, [0, 1, 0, 1], [0, 1, 2, 2]] = self.pixel_intrinsics(width, height)
        return lenses @ np.linalg.inv(self.world_from_camera)


def rigid(rotations: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """[..., 4, 4] poses from [..., 3, 3] rotations and [..., 3] positions. A scale in them is kept."""
    poses = np.zeros((*rotations.shape[:-2], 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotations, centres, 1
    return poses


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 1, 0)) -> np.ndarray:
    """world_from_camera [..., 4, 4] of an upright camera at `eye` [..., 3] that faces `target`.

    `up` is the world's up. Looking straight along it, the heading is arbitrary.
    """
    eye, target, up = np.broadcast_arrays(*(np.asarray(v, np.float64) for v in (eye, target, up)))
    distance = np.linalg.norm(target - eye, axis=-1, keepdims=True)
    if not (distance > 0).all():
        raise DynaVidError("The camera sits on the point that it looks at. Move one of them.")
    forward = (target - eye) / distance
    right = np.cross(forward, up)
    any_side = np.cross(forward, np.eye(3)[np.abs(forward).argmin(axis=-1)])
    right = np.where(np.linalg.norm(right, axis=-1, keepdims=True) > 1e-9, right, any_side)
    right /= np.linalg.norm(right, axis=-1, keepdims=True)
    return rigid(np.stack([right, np.cross(forward, right), forward], axis=-1), eye)
