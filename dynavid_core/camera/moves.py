"""A camera rig that performs a written move.

The rig is a tripod head on a crane: yaw about the vertical, then pitch, then roll. Angles are added
as numbers and become rotations last, so whole turns survive and the horizon stays level.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from .easing import EASINGS, whip
from .lens import DEFAULT_LENS_MM, lens_intrinsics
from .path import CameraPath, rigid
from .script import Step, Term, parse_script

DEFAULT_SUBJECT_DISTANCE = 4.0

# For a path made before its clip's length is known. 480 steps hold every frame of the usual lengths.
DENSE_POSES = 481
NOMINAL_SECONDS = 5.0

_UP = np.array([0.0, -1.0, 0.0])


@dataclass(frozen=True)
class _Rig:
    """At N instants: position [N, 3], (yaw, pitch, roll) [N, 3], lens [N] and subject distance [N]."""

    position: np.ndarray
    angles_deg: np.ndarray
    lens_mm: np.ndarray
    distance: np.ndarray


def parse_move(
    text: str,
    frames: int = DENSE_POSES,
    fps: float = (DENSE_POSES - 1) / NOMINAL_SECONDS,
    *,
    lens_mm: float = DEFAULT_LENS_MM,
    subject_distance: float = DEFAULT_SUBJECT_DISTANCE,
    seed: int = 0,
) -> CameraPath:
    """One pose per frame, from the identity pose, with the subject `subject_distance` metres ahead.

    `lens:` and `subject:` in the text win over the arguments. docs/camera.md has the syntax.
    """
    script = parse_script(text)
    times = Clip(1, 1, frames, fps).times
    lens_mm = script.settings.get("lens", lens_mm)
    subject_distance = script.settings.get("subject", subject_distance)
    shares = np.cumsum([0.0] + [step.option("time", 1) for step in script.steps])
    edges = shares / shares[-1] * max(times[-1], 1 / fps)
    step_of_frame = np.searchsorted(edges[1:-1], times)

    rig = _Rig(np.zeros((1, 3)), np.zeros((1, 3)), np.array([lens_mm]), np.array([subject_distance]))
    poses, lenses = [], []
    for index, step in enumerate(script.steps):
        # One more instant than the step has frames: its end, where the next step starts.
        seconds = np.append(times[step_of_frame == index], edges[index + 1]) - edges[index]
        ease = step.ease or _ease_at_joints(index, len(script.steps))
        rig = _perform(step, rig, seconds, ease, seed + index)
        poses.append(rigid(head_rotations(rig.angles_deg), rig.position)[:-1])
        lenses.append(lens_intrinsics(rig.lens_mm)[:-1])
    return CameraPath(np.concatenate(poses), np.concatenate(lenses), times, subject_distance)


def head_rotations(angles_deg: np.ndarray) -> np.ndarray:
    """[..., 3, 3] from (yaw right, pitch up, roll clockwise), in a world with OpenCV's axes."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_euler("YXZ", angles_deg, degrees=True).as_matrix()


def heading_deg(directions: np.ndarray) -> np.ndarray:
    """The (yaw, pitch) [N, 2] that face along [N, 3] directions, with yaw running on through whole turns."""
    x, y, z = directions.T
    level = np.hypot(x, z)
    # Straight up or down has no yaw of its own, and keeps the one before it.
    has_yaw = level > 1e-6 * np.abs(y)
    latest = np.maximum.accumulate(np.where(has_yaw, np.arange(len(x)), has_yaw.argmax()))
    return np.degrees(np.stack([np.unwrap(np.arctan2(x, z)[latest]), np.arctan2(-y, level)], axis=1))


def _ease_at_joints(index: int, steps: int) -> str:
    """A shot is already moving at its cuts, and comes to rest between its steps."""
    first, last = index == 0, index == steps - 1
    return "linear" if first and last else "out" if first else "in" if last else "smooth"


def _perform(step: Step, before: _Rig, seconds: np.ndarray, ease: str, seed: int) -> _Rig:
    start, start_angles = before.position[-1], before.angles_deg[-1]
    start_lens, distance = before.lens_mm[-1], before.distance[-1]
    progress = seconds / seconds[-1]
    eased = EASINGS[ease](progress)

    def metres(term: Term) -> float:
        return term.amount * distance / 100 if term.unit == "%" else term.amount

    done: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(seconds)))
    shake_deg = 0.0
    for term in step.moves:
        if term.name == "zoom":
            done["zoom"] += np.log(term.amount / start_lens if term.unit == "mm" else term.amount) * eased
        elif term.name == "shake":
            shake_deg += term.amount
        elif term.name == "whip":
            done["pan"] += term.amount * whip(progress)
        else:
            done[term.name] += metres(term) * eased

    forward = head_rotations(start_angles)[:, 2]
    right = head_rotations(start_angles * [1, 0, 0])[:, 0]
    chosen = {name: metres(step.options[name]) for name in ("right", "up", "ahead") if name in step.options}
    pivot = start + chosen.get("ahead", distance) * forward
    pivot = pivot + chosen.get("right", 0) * right + chosen.get("up", 0) * _UP

    dolly = done["dolly"] + done["dolly_zoom"]
    slide = np.stack([dolly, done["truck"], done["crane"]], axis=1) @ np.stack([forward, right, _UP])
    arm = start + slide - pivot
    angles = np.tile(start_angles, (len(seconds), 1))
    if "aim" in done:
        headings = heading_deg(np.vstack([pivot - start, -arm]))
        angles[:, :2] += headings[1:] - headings[0]
    swing = np.stack([-done["orbit"], -done["orbit_up"], np.zeros(len(seconds))], axis=1)
    level = angles * [1, 0, 0]
    orbit = head_rotations(level + swing) @ head_rotations(level).transpose(0, 2, 1)
    position = start + slide + (np.einsum("nij,nj->ni", orbit, arm) - arm)
    angles += swing + np.stack([done["pan"], done["tilt"], done["roll"]], axis=1)
    if shake_deg:
        angles += shake_deg * _handheld(seconds, seed + int(step.option("seed", 0)))

    lens = start_lens * np.exp(done["zoom"])
    if done["dolly_zoom"].any():
        if max(dolly.max(), done["dolly"].max()) >= distance:
            raise DynaVidError(
                f"The dolly zoom reaches its subject, {distance:.3g} m away. Use a shorter one, "
                "such as dolly_zoom:50%."
            )
        lens = lens * (distance - dolly) / (distance - done["dolly"])
    # Once the camera has reached or passed its subject, it films something as far on again.
    remaining = np.where(arm @ forward < -1e-6 * distance, np.linalg.norm(arm, axis=1), distance)
    return _Rig(position, angles, lens, remaining)


def _handheld(seconds: np.ndarray, seed: int) -> np.ndarray:
    """(yaw, pitch, roll) [N, 3], zero at first: slow sway and a fine tremor, about 1 degree RMS."""
    random = np.random.default_rng(abs(seed))
    hertz = np.geomspace(0.3, 5, 12) * random.uniform(0.85, 1.15, (3, 12))
    phases = random.uniform(0, 2 * np.pi, hertz.shape)
    weights = 1 / hertz
    weights *= np.sqrt(2) / np.linalg.norm(weights, axis=1, keepdims=True)
    waves = np.sin(2 * np.pi * hertz * seconds[:, None, None] + phases) - np.sin(phases)
    return (waves * weights).sum(axis=2) * [1, 0.8, 0.4]
