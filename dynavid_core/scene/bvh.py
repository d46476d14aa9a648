"""BVH motion capture files."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ..camera.path import rigid
from ..errors import DynaVidError
from ..limits import MAX_NESTING, MAX_TEXT_BYTES, check_limit
from .body import Look
from .mocap import MAX_JOINTS, Up, mocap_scene
from .skeleton import Skeleton, axis_rotations, blend_rotations, to_world
from .world import Scene

END_SITE = "End Site"
MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d{1,12})\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
CHANNEL = re.compile(r"[xyz](position|rotation|scale)")


@dataclass(frozen=True, eq=False)
class Bvh:
    """channels: (joint, name in lower case) for each column of values [frames, columns]."""

    skeleton: Skeleton
    channels: tuple[tuple[int, str], ...]
    values: np.ndarray
    frame_time: float

    @property
    def duration(self) -> float:
        return (len(self.values) - 1) * self.frame_time

    def local(self, values: np.ndarray) -> np.ndarray:
        """[N, J, 4, 4]. Positions replace the offset, and rotations multiply in their listed order."""
        turns = np.tile(np.eye(3), (len(values), len(self.skeleton.names), 1, 1))
        local = rigid(turns, self.skeleton.offsets)
        for (joint, name), column in zip(self.channels, values.T, strict=True):
            axis = "xyz".index(name[0])
            if name.endswith("position"):
                local[:, joint, axis, 3] = column
            elif name.endswith("rotation"):
                local[:, joint, :3, :3] = local[:, joint, :3, :3] @ axis_rotations(axis, column)
        return local

    def positions(self, frames: slice) -> np.ndarray:
        """World positions [N, J, 3] in the file's unit."""
        return to_world(self.skeleton.parents, self.local(self.values[frames]))[..., :3, 3]

    def pose(self, times: np.ndarray) -> np.ndarray:
        """World matrices [N, J, 4, 4] between frames too. The last frame holds."""
        from scipy.spatial.transform import Rotation

        frames = np.clip(times / self.frame_time, 0, len(self.values) - 1)
        rows = np.concatenate([np.floor(frames), np.ceil(frames)]).astype(int)
        before, after = self.local(self.values[rows]).reshape(2, -1, 4, 4)
        shares = (frames % 1).repeat(len(self.skeleton.names))[:, None]
        start, end = (Rotation.from_matrix(local[:, :3, :3].copy()) for local in (before, after))
        offsets = before[:, :3, 3] * (1 - shares) + after[:, :3, 3] * shares
        local = rigid(blend_rotations(start, end, shares).as_matrix(), offsets)
        return to_world(self.skeleton.parents, local.reshape(len(times), -1, 4, 4))


def read_bvh(path: Path, look: Look | None = None, up: Up = "auto") -> Scene:
    """The capture on a body of human size, which starts above the origin and stands on y = 0."""
    bvh = _without_calibration_frame(parse_bvh(path))
    skeleton = _without_junk_ends(bvh.skeleton)
    bvh = replace(bvh, skeleton=skeleton)
    # Where every joint has position channels, they may hold the bones' lengths instead of the offsets.
    unrotated = bvh.values[:1] * [name.endswith("position") for _, name in bvh.channels]
    zero_pose = to_world(skeleton.parents, bvh.local(unrotated))[0]
    return mocap_scene(skeleton.names, skeleton.parents, bvh.pose, bvh.duration, look, up, zero_pose)


def parse_bvh(path: Path) -> Bvh:
    check_limit(f"The size of {path.name}", path.stat().st_size, MAX_TEXT_BYTES, "Export a shorter take.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        if not (motion := MOTION.search(text)):
            raise ValueError("it is not UTF-8 text with the lines MOTION, Frames: and Frame Time:")
        words = (match[0] for match in re.finditer(r"[{}]|[^\s{}]+", text[: motion.start()]))
        skeleton, channels = _hierarchy(words)
        frames, frame_time = int(motion[1]), _number(motion[2])
        lines = [line for line in text[motion.end() :].splitlines() if line.strip(" \t\0\x1a")]
        if len(lines) < max(frames, 1):
            raise ValueError(f"it is cut short, with {len(lines)} of {frames} frames")
        values = np.loadtxt(lines, ndmin=2, comments=None)
        if values.shape[1] != len(channels):
            raise ValueError(f"its frames have {values.shape[1]} numbers for {len(channels)} channels")
        if not (abs(values) < 1e12).all() or not 1e-6 < frame_time < 1e3:
            raise ValueError("a value is NaN or infinite, or the frame time is not a time in seconds")
    except DynaVidError:
        raise
    except ValueError as error:
        cause = str(error).partition("; use `usecols`")[0].rstrip(".")[:200]
        raise DynaVidError(f"{path.name} cannot be read as BVH: {cause}. Export it again.") from None
    return Bvh(skeleton, channels, values, frame_time)


def describe_bvh(path: Path) -> dict[str, Any]:
    """What the file holds, in its own unit and axes."""
    from scipy.spatial.transform import Rotation

    bvh = parse_bvh(path)
    skeleton, frames = bvh.skeleton, len(bvh.values)
    names = [name for name in skeleton.names if name != END_SITE]
    is_end = np.array(skeleton.names) == END_SITE
    chunks = [slice(start, start + 1024) for start in range(0, frames, 1024)]
    with_ends = np.concatenate([bvh.positions(chunk) for chunk in chunks])
    positions = with_ends[:, ~is_end]
    root = Rotation.from_matrix(
        np.concatenate([bvh.local(bvh.values[chunk])[:, 0, :3, :3] for chunk in chunks])
    )
    turns = np.degrees((root[:-1].inv() * root[1:]).magnitude()) if frames > 1 else np.zeros(1)
    moves = np.linalg.norm(np.diff(with_ends, axis=0), axis=2).max(axis=1) if frames > 1 else np.zeros(1)
    is_angle = [name.endswith("rotation") for _, name in bvh.channels]
    orders: dict[int, str] = {}
    for (joint, name), angle in zip(bvh.channels, is_angle, strict=True):
        orders[joint] = orders.get(joint, "") + name[0].upper() * angle
    head = next((joint for joint, name in enumerate(names) if "head" in name.lower()), 0)
    return {
        "frames": frames,
        "frame_time": bvh.frame_time,
        "fps": round(1 / bvh.frame_time, 3),
        "duration_s": bvh.duration,
        "joints": len(names),
        "end_sites": int(is_end.sum()),
        "channels": len(bvh.channels),
        "rotation_orders": sorted(set(orders.values()) - {""}),
        "root_offset": skeleton.offsets[0].tolist(),
        "root_first": positions[0, 0].tolist(),
        "root_last": positions[-1, 0].tolist(),
        "root_rot_summed_deg": float(turns.sum()),
        "root_rot_first_step_deg": float(turns[0]),
        "max_joint_move_first_step": float(moves[0]),
        "median_max_joint_move_per_step": float(np.median(moves)),
        "y_min_max_joints_without_end_sites": [
            float(positions[..., 1].min()),
            float(positions[..., 1].max()),
        ],
        "longest_end_site": float(np.linalg.norm(skeleton.offsets[is_end], axis=1).max(initial=0)),
        "frames_head_below_hips": int((positions[:, head, 1] < positions[:, 0, 1]).sum()),
        "euler_jumps_over_180": int((abs(np.diff(bvh.values[:, is_angle], axis=0)) > 180).sum()),
        "mid_index": frames // 2,
        "mid_world_positions": dict(zip(names, positions[frames // 2].tolist(), strict=True)),
    }


def _hierarchy(words: Iterator[str]) -> tuple[Skeleton, tuple[tuple[int, str], ...]]:
    names: list[str] = []
    parents, offsets, channels, open_joints = [], [], [], [-1]
    for word in words:
        keyword, joint = word.upper(), open_joints[-1]
        if keyword in ("ROOT", "JOINT") or (keyword == "END" and joint >= 0):
            name = " ".join(takewhile(lambda word: word != "{", words))
            open_joints.append(len(names))
            names.append(END_SITE if keyword == "END" else name)
            parents.append(joint)
            offsets.append([0.0] * 3)
            check_limit("The skeleton's nesting", len(open_joints), MAX_NESTING, "Export fewer bones.")
            check_limit("The joint count", len(names), MAX_JOINTS, "Export fewer bones.")
        elif joint < 0:
            continue
        elif keyword == "OFFSET":
            offsets[joint] = [_number(next(words, "")) for _ in range(3)]
        elif keyword == "CHANNELS":
            listed = [name.lower() for name in islice(words, int(np.clip(_number(next(words, "")), 0, 9)))]
            if unknown := [name for name in listed if not CHANNEL.fullmatch(name)]:
                raise ValueError(f"{names[joint]} has the unknown channel {unknown[0][:40]!r}")
            channels += [(joint, name) for name in listed]
        elif keyword == "}":
            open_joints.pop()
        else:
            raise ValueError(f"{word[:40]!r} is out of place in {names[joint][:40]}")
    if not channels or len(open_joints) > 1 or names[0] == END_SITE:
        raise ValueError("its HIERARCHY is empty or has an unclosed brace")
    return Skeleton(tuple(names), tuple(parents), np.array(offsets)), tuple(channels)


def _number(word: str) -> float:
    if not math.isfinite(value := float(word)) or abs(value) > 1e12:
        raise ValueError(f"{word[:40]!r} is not a usable number")
    return value


def _without_junk_ends(skeleton: Skeleton) -> Skeleton:
    """Exporters leave End Sites far longer than any bone, which would be drawn as poles."""
    lengths, is_end = np.linalg.norm(skeleton.offsets, axis=1), np.array(skeleton.names) == END_SITE
    longest = lengths[~is_end & (np.array(skeleton.parents) >= 0)].max(initial=0) or np.inf
    return replace(skeleton, offsets=skeleton.offsets * ~(is_end & (lengths > 1.5 * longest))[:, None])


def _without_calibration_frame(bvh: Bvh) -> Bvh:
    """Converted captures often open with one T-pose frame, and the leap from it is no motion."""
    positions = bvh.positions(slice(6))
    moves = np.linalg.norm(np.diff(positions, axis=0), axis=2).mean(axis=1)
    if len(moves) < 5 or moves[0] <= max(8 * moves[1:].max(), 0.05 * np.ptp(positions[0], axis=0).max()):
        return bvh
    return replace(bvh, values=np.concatenate([bvh.values[1:2], bvh.values[1:]]))
