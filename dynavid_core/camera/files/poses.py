"""What every reader needs to turn a file's numbers into a `CameraPath`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...errors import DynaVidError
from ...limits import MAX_POSES, check_limit
from ..path import rigid

# For files that count frames without giving a rate. A path is stretched to its clip, so it rarely shows.
ASSUMED_FPS = 24.0
OPENCV_FROM_OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])

_MAX_COORDINATE = 1e12


@dataclass
class Track:
    """One camera as a file states it, in OpenCV axes. What the file does not say is None."""

    format: str
    world_from_camera: np.ndarray
    intrinsics: np.ndarray | None = None
    seconds: np.ndarray | None = None
    frame_numbers: np.ndarray | None = None
    subject_distance: float | None = None
    in_metres: bool = False
    notes: list[str] = field(default_factory=list)


def check_pose_count(count: int) -> None:
    if count == 0:
        raise DynaVidError("It holds no poses. Export the camera again.")
    check_limit("The number of poses", count, MAX_POSES, "Export a shorter range.")


def poses_from_matrices(matrices: np.ndarray, *, inverted: bool = False) -> np.ndarray:
    """Rigid [N, 4, 4] from [N, 3 or 4, 4] camera-to-world matrices, or world-to-camera if `inverted`.

    Rounding is removed, and so is the scale of a camera object. Mirrors and shears are refused.
    """
    if matrices.ndim != 3 or matrices.shape[1:] not in ((3, 4), (4, 4)):
        raise DynaVidError(f"Its poses have shape {matrices.shape}. Each must be a 4x4 or 3x4 matrix.")
    check_pose_count(len(matrices))
    _refuse(~(np.abs(matrices) < _MAX_COORDINATE).all(axis=(1, 2)), "holds NaN or a huge number. Remove it.")
    if matrices.shape[1] == 4:
        _refuse(
            np.abs(matrices[:, 3, :3]).max(axis=1) > 1e-3,
            "does not end in the row 0 0 0 1. If the matrices are transposed, write them row by row.",
        )
    linear, offsets = matrices[:, :3, :3], matrices[:, :3, 3]
    scales = np.maximum(np.linalg.norm(linear, axis=1, keepdims=True), 1e-12)
    axes = linear if inverted else linear / scales
    errors = np.abs(axes.transpose(0, 2, 1) @ axes - np.eye(3)).max(axis=(1, 2))
    _refuse(errors > 0.03, "is not a rotation and a position. Check the order of its numbers.")
    _refuse(np.linalg.det(axes) < 0, "is mirrored (left-handed). Export it with right-handed axes.")
    # Newton's iteration for the nearest rotation.
    for _ in range(3):
        axes = 1.5 * axes - 0.5 * axes @ axes.transpose(0, 2, 1) @ axes
    return _inverse(axes, offsets, errors.max()) if inverted else rigid(axes, offsets)


def poses_from_quaternions(xyzw: np.ndarray, offsets: np.ndarray, *, inverted: bool = False) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    check_pose_count(len(xyzw))
    numbers = np.hstack([xyzw, offsets])
    _refuse(~(np.abs(numbers) < _MAX_COORDINATE).all(axis=1), "holds NaN or a huge number. Remove it.")
    errors = np.abs(np.linalg.norm(xyzw, axis=1) - 1)
    _refuse(errors > 0.03, "has a quaternion whose length is not 1. Check the order of the columns.")
    rotations = Rotation.from_quat(xyzw).as_matrix()
    return _inverse(rotations, offsets, errors.max()) if inverted else rigid(rotations, offsets)


def _inverse(rotations: np.ndarray, offsets: np.ndarray, rounding: float) -> np.ndarray:
    centres = -np.einsum("nji,nj->ni", rotations, offsets)
    # A rounded rotation makes a tripod seem to wander, which scaling would blow up into a real move.
    noise = 10 * min(rounding, 1e-4) * (1 + np.linalg.norm(centres[0]))
    if np.abs(centres - centres[0]).max() < noise:
        centres[:] = centres[0]
    return rigid(rotations.transpose(0, 2, 1), centres)


def _refuse(bad: np.ndarray, problem: str) -> None:
    if bad.any():
        raise DynaVidError(f"Pose {bad.argmax() + 1} {problem}")


def natural_order(names: Sequence[str]) -> list[int]:
    """The indices that sort names as people do: frame2 before frame10."""

    def key(index: int) -> list[str | int]:
        parts = re.split(r"([0-9]{1,30})", names[index].lower())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)]

    return sorted(range(len(names)), key=key)


def number_frames(track: Track, sorted_names: Sequence[str]) -> None:
    """Time a track by the numbers in its images' names, so that missing frames do not speed it up."""
    found = [re.fullmatch(r"(.*?)([0-9]{1,15})(\.\w+)?", name[-255:]) for name in sorted_names]
    matches = [match for match in found if match]
    if len(matches) < max(len(found), 3) or len({match[1] for match in matches}) > 1:
        return
    numbers = np.array([int(match[2]) for match in matches], np.float64)
    steps = np.diff(numbers)
    if steps.min() <= 0:
        return
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    gaps = np.flatnonzero(steps > 1.5 * usual)
    if len(gaps):
        track.notes.append(
            f"The image numbers have {len(gaps)} gap(s), the first after {sorted_names[gaps[0]]}."
        )
    # Photos from separate sessions jump by thousands, which says nothing about time.
    if steps.mean() <= 3 * usual:
        track.frame_numbers = numbers
