"""Keyframes, as the editor keeps them: where the camera is and what it looks at, joined by splines.

Their world is the studio: metres, y up, and a figure that stands at the origin and faces +z.
"""

import json
from dataclasses import asdict, dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..errors import DynaVidError
from ..limits import check_limit
from .lens import DEFAULT_LENS_MM, lens_intrinsics, lens_mm_of
from .measure import turn_deg
from .moves import DEFAULT_SUBJECT_DISTANCE, DENSE_POSES, NOMINAL_SECONDS, head_rotations, heading_deg
from .path import CameraPath, look_at, rigid
from .spline import interpolate, segment_of, tangents

KEYFRAMES_VERSION = 1
MAX_KEYS = 200
MAX_KEY_VALUE = 100_000
STUDIO_SUBJECT = np.array([0.0, 1.1, 0.0])

_MAX_FITTED_KEYS = 24
_FIT_TOLERANCE_DEG = 1.0
# Half a turn about x: between the studio and the rig's world, whose y points down.
_FLIP = np.array([1.0, -1.0, -1.0])
_EXAMPLE = '{"keys": [{"time": 0, "position": [0, 1, 4], "target": [0, 1, 0]}]}'


@dataclass(frozen=True)
class Key:
    """`time` is a share of the clip, 0 to 1. With `rest` the camera eases to a stop here."""

    time: float
    position: tuple[float, ...]
    target: tuple[float, ...]
    roll_deg: float = 0.0
    lens_mm: float = DEFAULT_LENS_MM
    rest: bool = False


# A quarter turn round the figure, rising and closing in.
DEFAULT_KEYS = [
    Key(time, position, (0.0, 1.1, 0.0))
    for time, position in ((0.0, (0.0, 1.1, 4.0)), (0.5, (2.6, 1.4, 2.6)), (1.0, (3.2, 2.0, 0.0)))
]


def parse_keyframes(text: str) -> list[Key]:
    """The keys in order of time."""
    check_limit("The length of the keyframes' text", len(text), MAX_KEYS * 1000, "Use fewer keys.")
    try:
        document = json.loads(text.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}"))
    except (ValueError, RecursionError) as error:
        raise DynaVidError(f"The keyframes are not valid JSON ({error}). Write {_EXAMPLE}.") from None
    if not isinstance(document, dict) or not isinstance(document.get("keys"), list) or not document["keys"]:
        raise DynaVidError(f"The keyframes hold no keys. Write {_EXAMPLE}.")
    if document.get("version", KEYFRAMES_VERSION) != KEYFRAMES_VERSION:
        raise DynaVidError(f"The keyframes are version {document['version']!r:.20}. Update DynaVid.")
    check_limit("The number of keys", len(document["keys"]), MAX_KEYS, "Use a camera file.")
    keys = sorted((_key(entry, n) for n, entry in enumerate(document["keys"], 1)), key=lambda key: key.time)
    for before, after in pairwise(keys):
        if after.time - before.time < 1e-4:
            raise DynaVidError(f"Two keys are at time {after.time:g}. Move or remove one.")
    return keys


def format_keyframes(keys: list[Key]) -> str:
    return json.dumps({"version": KEYFRAMES_VERSION, "keys": [asdict(key) for key in keys]})


def keyframe_path(keys: list[Key], poses: int = DENSE_POSES) -> CameraPath:
    """The camera in the studio. It holds still before its first key and after its last."""
    shares = np.linspace(0, 1, poses)
    times = np.array([key.time for key in keys] + [2.0] * (len(keys) == 1))
    keys = keys * 2 if len(keys) == 1 else keys
    at = shares.clip(times[0], times[-1])
    moving = np.array([[not key.rest] for key in keys])

    def curve(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        velocities = tangents(times, np.diff(values, axis=0)) * moving
        return interpolate(times, values, at, velocities), velocities

    eyes = np.array([key.position for key in keys]) * _FLIP
    targets = np.array([key.target for key in keys]) * _FLIP
    (eye, eye_velocities), (target, target_velocities) = curve(eyes), curve(targets)
    roll, _ = curve(np.array([[key.roll_deg] for key in keys]))
    # In octaves, so that a zoom looks even.
    octaves, _ = curve(np.log2([[key.lens_mm] for key in keys]))

    # A camera that moves more than its target keeps the target centred. One that moves less is panning,
    # and turns evenly. Both curves share their value and slope at each key, so any blend is smooth.
    eye_steps, target_steps = (np.linalg.norm(np.diff(points, axis=0), axis=1) for points in (eyes, targets))
    tracking = (1 - (target_steps + 1e-12) / (eye_steps + 1e-12)).clip(0, 1)
    headings = heading_deg(targets - eyes)
    instant = 1e-6
    soon = heading_deg(targets - eyes + instant * (target_velocities - eye_velocities))
    beside_tracking = np.convolve(tracking, [1, 1])[:, None] > 0
    slopes = np.where(beside_tracking, _shortest(soon - headings) / instant, curve(headings)[1])
    heading = interpolate(times, headings, at, slopes)
    heading += tracking[segment_of(times, at), None] * _shortest(heading_deg(target - eye) - heading)

    rotations = _FLIP[:, None] * head_rotations(np.hstack([heading, roll]))
    lenses = lens_intrinsics(np.round(2 ** octaves[:, 0], 9))
    distance = float(np.linalg.norm(targets[0] - eyes[0]))
    return CameraPath(rigid(rotations, eye * _FLIP), lenses, shares * NOMINAL_SECONDS, distance)


def in_studio(path: CameraPath) -> CameraPath:
    """The same move, starting level in front of the studio's figure."""
    start = look_at(STUDIO_SUBJECT + np.array([0, 0, DEFAULT_SUBJECT_DISTANCE]), STUDIO_SUBJECT)
    return path.scaled_to(DEFAULT_SUBJECT_DISTANCE).starting_at(start)


def fit_keyframes(path: CameraPath) -> list[Key]:
    """A few keys that follow a path in the studio, each put where the ones before it fit worst."""
    path = path.resampled(121, 1)
    forward = path.rotations[:, :, 2]
    reach = np.linalg.norm(path.centres - STUDIO_SUBJECT, axis=1).clip(min=1)
    level = head_rotations(np.pad(heading_deg(forward * _FLIP), ((0, 0), (0, 1))))
    across = np.einsum("nji,nj->in", level, path.rotations[:, :, 0] * _FLIP)
    rolls = np.degrees(np.unwrap(np.arctan2(across[1], across[0])))
    lenses = lens_mm_of(path.intrinsics)
    targets = path.centres + forward * reach[:, None]
    rows = np.column_stack([np.linspace(0, 1, len(path)), path.centres, targets, rolls, lenses]).round(3) + 0
    every = [Key(row[0], tuple(row[1:4]), tuple(row[4:7]), *row[7:]) for row in rows.tolist()]

    def error_deg(chosen: list[int]) -> np.ndarray:
        fitted = keyframe_path([every[index] for index in sorted(chosen)], len(path))
        parallax = np.linalg.norm(fitted.centres - path.centres, axis=1) / reach
        zoom = np.abs(np.log(lens_mm_of(fitted.intrinsics) / lenses)) / 2
        return turn_deg(fitted.rotations, path.rotations) + np.degrees(parallax + zoom)

    # Evenly spaced keys are the easiest to edit, so they come first.
    for count in (2, 3, 4, 5, 7, 9):
        chosen = np.linspace(0, len(path) - 1, count).astype(int).tolist()
        if error_deg(chosen).max() < 2 * _FIT_TOLERANCE_DEG:
            return [every[index] for index in chosen]
    chosen = [0, len(path) - 1]
    while len(chosen) < _MAX_FITTED_KEYS:
        errors = error_deg(chosen)
        errors[chosen] = 0
        if errors.max() < _FIT_TOLERANCE_DEG:
            break
        chosen.append(int(errors.argmax()))
    return [every[index] for index in sorted(chosen)]


def _shortest(turns_deg: np.ndarray) -> np.ndarray:
    return (turns_deg + 180) % 360 - 180


def _key(entry: Any, number: int) -> Key:
    names = [field.name for field in fields(Key)]
    if not isinstance(entry, dict) or not set(names[:3]) <= entry.keys() <= set(names):
        raise DynaVidError(
            f"Key {number} must have {', '.join(names[:3])}, may have {', '.join(names[3:])}, "
            f"and nothing else. Write {_EXAMPLE}."
        )
    for name, value in entry.items():
        if name == "rest":
            valid, wanted = isinstance(value, bool), "true or false"
        elif name in ("position", "target"):
            valid = isinstance(value, list) and len(value) == 3 and all(map(_is_number, value))
            wanted = f"[x, y, z] in metres, up to {MAX_KEY_VALUE:,}"
        elif name == "time":
            valid, wanted = _is_number(value) and 0 <= value <= 1, "a share of the clip, from 0 to 1"
        else:
            valid, wanted = _is_number(value), f"a number up to {MAX_KEY_VALUE:,}"
        if not valid:
            raise DynaVidError(f"Key {number} has the {name} {value!r:.60}. Give {wanted}.")
    key = replace(Key(**entry), position=tuple(entry["position"]), target=tuple(entry["target"]))
    lens_intrinsics(key.lens_mm)
    if np.linalg.norm(np.subtract(key.target, key.position)) < 1e-3:
        raise DynaVidError(f"Key {number} sits on the point that it looks at. Move its position or target.")
    return key


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= MAX_KEY_VALUE
