"""Changes to any camera path, whatever made it."""

from dataclasses import replace

import numpy as np

from ..errors import DynaVidError
from .moves import DEFAULT_SUBJECT_DISTANCE, DENSE_POSES, NOMINAL_SECONDS, parse_move
from .path import CameraPath, rigid


def trim(path: CameraPath, start: float, end: float) -> CameraPath:
    """The part between two shares of its time, 0 to 1. It runs backwards if `end` comes first."""
    if not (0 <= start <= 1 and 0 <= end <= 1) or start == end:
        raise DynaVidError(
            f"A camera cannot be cut from {start:.0%} to {end:.0%}. Give two different points from 0 to 100%."
        )
    if len(path) == 1 or (start, end) == (0, 1):
        return path
    times = path.times[0] + path.duration * np.linspace(min(start, end), max(start, end), DENSE_POSES)
    part = path.at(times)
    order = slice(None, None, 1 if start < end else -1)
    poses = part.world_from_camera[order]
    # The subject stays where it was, so the new first pose has its own distance from it.
    distance = path.subject_distance
    if distance is not None:
        subject = path.centres[0] + distance * path.rotations[0, :, 2]
        ahead = float((subject - poses[0, :3, 3]) @ poses[0, :3, 2])
        distance = ahead if ahead > 0.1 * distance else distance
    return CameraPath(poses, part.intrinsics[order], times - times[0], distance)


def scale_travel(path: CameraPath, gain: float) -> CameraPath:
    """The same turns, with `gain` times the travel against the subject."""
    path = _with_unit(path)
    centres = path.centres[0] + gain * (path.centres - path.centres[0])
    return replace(path, world_from_camera=rigid(path.rotations, centres))


def steady(path: CameraPath, share: float) -> CameraPath:
    """The path without wobbles shorter than about this share of its time. Its two ends stay."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.spatial.transform import Rotation

    path = _dense(path)
    sigma = max(share * len(path) / 4, 1e-3)

    def smooth(values: np.ndarray) -> np.ndarray:
        # Mirroring through each end point keeps the speed there.
        margin = len(values) - 1
        padded = np.pad(values, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
        return gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]

    quaternions = Rotation.from_matrix(path.rotations.copy()).as_quat()
    flips = np.where((quaternions[:-1] * quaternions[1:]).sum(axis=1) < 0, -1, 1)
    quaternions[1:] *= np.cumprod(flips)[:, None]
    poses = rigid(Rotation.from_quat(smooth(quaternions)).as_matrix(), smooth(path.centres))
    return replace(path, world_from_camera=poses, intrinsics=smooth(path.intrinsics))


def layer_move(path: CameraPath, move: str) -> CameraPath:
    """A written move, such as "shake:1", played on top of the path in the camera's own axes."""
    path = _dense(_with_unit(path))
    extra = parse_move(move).scaled_to(path.subject_distance or DEFAULT_SUBJECT_DISTANCE)
    intrinsics = path.intrinsics.copy()
    intrinsics[:, :2] *= extra.intrinsics[:, :2] / extra.intrinsics[0, :2]
    poses = path.world_from_camera @ extra.world_from_camera
    return replace(path, world_from_camera=poses, intrinsics=intrinsics)


def _with_unit(path: CameraPath) -> CameraPath:
    """Settles the scale first, or scaling to a default travel would later undo the change."""
    return path.scaled_to(path.subject_distance or DEFAULT_SUBJECT_DISTANCE)


def _dense(path: CameraPath) -> CameraPath:
    return path.resampled(DENSE_POSES, (DENSE_POSES - 1) / (path.duration or NOMINAL_SECONDS))
