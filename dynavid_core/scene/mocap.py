"""Captured joint motion, in any unit and with any axis up, as a body standing on y = 0, in metres."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from ..camera.path import rigid
from ..errors import DynaVidError
from ..limits import check_limit
from .body import REFERENCE_LEG, Look, bone_body, human_body, leg_length
from .humanoid import find_humanoid
from .skeleton import Humanoid, Pose, Skeleton, axis_rotations, nearest_rotations
from .world import Ground, Scene

Up = Literal["auto", "y", "z"]
UP_AXES: tuple[Up, ...] = get_args(Up)
MAX_JOINTS = 4096
SURVEY_POSES = 48
CREATURE_SIZE = 1.7


def mocap_scene(
    names: Sequence[str],
    parents: Sequence[int],
    pose: Pose,
    duration: float,
    look: Look | None = None,
    up: Up = "auto",
    zero_pose: np.ndarray | None = None,
) -> Scene:
    """`zero_pose` [J, 4, 4] is the rig at rest, if it has such a pose."""
    check_limit("The joint count", len(names), MAX_JOINTS, "Export one performer's deforming bones only.")
    look, times = look or Look(), np.linspace(0, duration, SURVEY_POSES)
    survey = pose(times)
    candidates = survey if zero_pose is None else np.concatenate([zero_pose[None], survey])
    positions = candidates[..., :3, 3]
    size = float(np.ptp(positions[-1], axis=0).max())
    if not (1e-9 < size < 1e12 and (abs(positions) < 1e12).all()):
        raise DynaVidError(
            "The skeleton's bones have no length, or no finite one. Export it with its offsets."
        )
    # Some rigs' rest pose is a heap, with every bone along one axis. The straightest pose is a safer mould.
    human = find_humanoid(names, parents, positions[-1])
    mould = int(np.argmax(_reach(human, positions))) if human else len(positions) - 1
    human = human and find_humanoid(names, parents, positions[mould])
    offsets = positions[mould] - np.where(np.array(parents)[:, None] < 0, 0, positions[mould, list(parents)])
    skeleton = Skeleton(tuple(names), tuple(parents), offsets)
    if not offsets[np.array(parents) >= 0].any():
        raise DynaVidError("The skeleton has no bones. Export it with its hierarchy.")
    scale = REFERENCE_LEG / leg_length(skeleton, human) if human else CREATURE_SIZE / size
    z_up = up == "z" or (up == "auto" and _stands_along_z(human, survey[..., :3, 3]))
    upright = rigid(axis_rotations(0, np.array(-90.0 * z_up)) * scale, np.zeros(3))
    unbind = rigid(nearest_rotations(candidates[mould, :, :3, :3]).swapaxes(1, 2), np.zeros(3))

    def from_mould(times: np.ndarray) -> np.ndarray:
        return pose(times) @ unbind

    body = (
        human_body(skeleton, human, from_mould, look)
        if human
        else bone_body(skeleton, from_mould, look, size)
    )
    posed = body.placed(upright).vertices_at(times[::2])
    upright[:3, 3] = -posed[0].mean(axis=0)
    upright[1, 3] = -np.percentile(posed[..., 1].min(axis=1), 20)
    return Scene((body.placed(upright),), Ground(), duration=duration or None)


def _reach(human: Humanoid, positions: np.ndarray) -> np.ndarray:
    """Per pose, how far the feet are from the head and the hands from the shoulders."""
    pairs = [*((human.spine[-1], leg[2]) for leg in human.legs), *((arm[0], arm[2]) for arm in human.arms)]
    return sum((np.linalg.norm(positions[:, a] - positions[:, b], axis=1) for a, b in pairs), np.zeros(1))


def _stands_along_z(human: Humanoid | None, positions: np.ndarray) -> bool:
    """True if the figure points along z rather than y, and z = 0 makes a better floor than y = 0."""
    joints = [joint for limb in human.arms + human.legs for joint in limb] if human else slice(None)
    _, y_floor, z_floor = np.median(abs(positions[:, joints].min(axis=1)), axis=0)
    if human is None:
        return bool(z_floor < 0.1 * y_floor)
    feet, head = [leg[2] for leg in human.legs], human.spine[-1]
    lengthwise = positions[:, head] - positions[:, feet].mean(axis=1)
    _, y, z = lengthwise.mean(axis=0) / np.linalg.norm(lengthwise, axis=1).max()
    # Floor work points nowhere on the whole, and is left to the floor to decide.
    return bool(abs(y) < max(abs(z), 0.2) and z_floor < y_floor)
