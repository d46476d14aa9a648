"""Figures about a camera path."""

from dataclasses import replace
from typing import Any

import numpy as np

from .lens import lens_mm_of
from .moves import DEFAULT_SUBJECT_DISTANCE
from .path import DEFAULT_TRAVEL_SHARE, CameraPath

# Axes must fan out by about 10 degrees, and pass within this share of the distance, to mark a subject.
_MIN_SPREAD = 0.002
_MAX_MISS = 0.2
_MAX_METRIC_TRAVEL_SHARE = 0.6
_JITTER_SHARE = 0.001


def describe(path: CameraPath) -> dict[str, Any]:
    """Plain numbers in the path's own unit. `*_in_first_cam` are in the first pose's OpenCV axes."""
    relative = path.relative()
    steps = turn_deg(path.rotations[:-1], path.rotations[1:])
    middle = len(path) // 2
    return {
        "frames": len(path),
        "fps": round(1 / float(np.median(np.diff(path.times))), 4) if len(path) > 1 else None,
        "duration_s": path.duration,
        "rot_summed_deg": float(steps.sum()),
        "rot_first_to_last_deg": float(turn_deg(path.rotations[0], path.rotations[-1])),
        "rot_max_step_deg": float(steps.max(initial=0)),
        "path_length": float(np.linalg.norm(np.diff(path.centres, axis=0), axis=1).sum()),
        "travel": path.travel,
        "subject_distance": path.subject_distance,
        "lens_mm": float(lens_mm_of(path.intrinsics[0])),
        "fx_fy_cx_cy_normalised": path.intrinsics[0].tolist(),
        "first_centre_world": path.centres[0].tolist(),
        "first_forward_world": path.rotations[0, :, 2].tolist(),
        "mid_index": middle,
        "mid_centre_in_first_cam": relative.centres[middle].tolist(),
        "mid_forward_in_first_cam": relative.rotations[middle, :, 2].tolist(),
        "last_centre_in_first_cam": relative.centres[-1].tolist(),
        "last_forward_in_first_cam": relative.rotations[-1, :, 2].tolist(),
        "last_right_in_first_cam": relative.rotations[-1, :, 0].tolist(),
    }


def summarise(path: CameraPath) -> str:
    """One line for an artist: how far the camera turns and travels, and its lens."""
    turn = turn_deg(path.rotations[:-1], path.rotations[1:]).sum()
    share = path.scaled_to(1).travel
    travel = f"travels {share:.0%} of the distance to its subject" if share > 1e-4 else "stays in place"
    first, last = lens_mm_of(path.intrinsics[[0, -1]]).round()
    lens = f"{first:g} mm" if first == last else f"{first:g} to {last:g} mm"
    return f"Turns {turn:.0f}\N{DEGREE SIGN}, {travel}, {lens}."


def summarise_scale(path: CameraPath) -> str:
    """A file's travel in its own unit, and the subject distance that it is measured against."""
    if path.scaled_to(1).travel <= 1e-4:
        return ""
    distance = path.subject_distance or path.travel / DEFAULT_TRAVEL_SHARE
    return f"In its own unit it travels {path.travel:.3g}, with the subject taken as {distance:.3g} away."


def turn_deg(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle between [..., 3, 3] rotations, from their chord, which stays exact for small turns."""
    chord = np.linalg.norm(first - second, axis=(-2, -1))
    return np.degrees(2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1)))


def with_subject(path: CameraPath, in_metres: bool = False) -> CameraPath:
    """The path, with a subject distance if it shows one, or if the default scale would enlarge a wobble."""
    distance = path.subject_distance or converging_distance(path)
    if distance is None and in_metres:
        distance = max(DEFAULT_SUBJECT_DISTANCE, path.travel / _MAX_METRIC_TRAVEL_SHARE)
    elif distance is None and _only_jitters(path):
        distance = path.travel / _JITTER_SHARE
    return replace(path, subject_distance=distance)


def _only_jitters(path: CameraPath) -> bool:
    """A solve of a tripod shot: it turns smoothly, and never gets farther than a few of its own steps."""
    if len(path) < 16:
        return False
    step = np.median(np.linalg.norm(np.diff(path.centres, axis=0), axis=1))
    return 0 < path.travel < 4 * step and np.median(turn_deg(path.rotations[:-1], path.rotations[1:])) < 5


def converging_distance(path: CameraPath) -> float | None:
    """From the first pose to the point that every pose looks at, as in an orbit. None if there is none."""
    forward, centres = path.rotations[:, :, 2], path.centres - path.centres[0]
    along = np.einsum("ni,ni->n", forward, centres)
    normal = np.eye(3) - forward.T @ forward / len(path)
    if path.travel < 1e-5 or np.linalg.eigvalsh(normal)[0] < _MIN_SPREAD:
        return None
    point = np.linalg.solve(normal, (centres - forward * along[:, None]).mean(axis=0))
    depth = forward @ point - along
    miss = np.linalg.norm(point - centres - forward * depth[:, None], axis=1)
    # A miss counts only against how much the axes fan out: near-parallel ones always pass close.
    allowed = min(_MAX_MISS, np.sqrt(np.linalg.eigvalsh(normal)[0]) / 2)
    if depth.min() <= 0 or np.sqrt(np.mean((miss / depth) ** 2)) > allowed:
        return None
    return float(np.linalg.norm(point))
