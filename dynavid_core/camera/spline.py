"""Curves through poses. They never overshoot a hold or a reversal, and keys on a circle give a circle."""

import numpy as np

# The gain that rounds a quarter circle, over the cosine of half its turn. Sharper corners slow down.
_CORNER_GAIN = 4 * (np.sqrt(2) - 1)


def tangents(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The velocity [N, D] at each of N times, given the [N - 1, D] steps between their values."""
    velocities = steps / np.diff(times)[:, None]
    if len(steps) == 1:
        return np.vstack([velocities, velocities])
    lengths, speeds, ways = _norm(steps), _norm(velocities), _unit(steps)
    # The harmonic mean keeps a run of values monotonic, and is 0 beside a hold.
    speed = 2 * speeds[:-1] * speeds[1:] / np.maximum(speeds[:-1] + speeds[1:], 1e-300)
    half_turn_cosine = _norm(ways[:-1] + ways[1:]) / 2
    gain = np.minimum(2 / (1 + half_turn_cosine), _CORNER_GAIN * half_turn_cosine)
    # This is the tangent of the circle through three points.
    inner = _unit(ways[:-1] * lengths[1:] + ways[1:] * lengths[:-1]) * speed * gain
    # An end bends as its neighbour does, mirrored.
    beside, way = inner[[0, -1]], ways[[0, -1]]
    ends = velocities[[0, -1]] - (beside - way * (beside * way).sum(axis=1, keepdims=True))
    return np.vstack([ends[0], inner, ends[1]])


def interpolate(
    times: np.ndarray, values: np.ndarray, at: np.ndarray, velocities: np.ndarray | None = None
) -> np.ndarray:
    """[M, D] at M times within `times`, on the cubic through [N, D] values."""
    steps = np.diff(values, axis=0)
    velocities = tangents(times, steps) if velocities is None else velocities
    index, span, (early, middle, late) = _bezier(times, at)
    leaving, arriving = velocities[index] * span / 3, velocities[index + 1] * span / 3
    return values[index] + early * leaving + middle * (steps[index] - leaving - arriving) + late * arriving


def interpolate_rotations(times: np.ndarray, rotations: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The same curve through [N, 3, 3] rotations, with turns composed where steps were added."""
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_rotvec
    keys = Rotation.from_matrix(rotations.copy())
    steps = (keys[:-1].inv() * keys[1:]).as_rotvec()
    velocities = tangents(times, steps)
    index, span, (early, middle, late) = _bezier(times, at)
    leaving, arriving = velocities[index] * span / 3, velocities[index + 1] * span / 3
    between = (turn(-leaving) * turn(steps[index]) * turn(-arriving)).as_rotvec()
    return (keys[index] * turn(early * leaving) * turn(middle * between) * turn(late * arriving)).as_matrix()


def segment_of(times: np.ndarray, at: np.ndarray) -> np.ndarray:
    return np.searchsorted(times[1:-1], at, side="right")


def _bezier(times: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
    """Each time's segment, that segment's duration, and how much of each of its three legs is behind."""
    index = segment_of(times, at)
    span = np.diff(times)[index, None]
    t = (at - times[index])[:, None] / span
    return index, span, (1 - (1 - t) ** 3, t * t * (3 - 2 * t), t**3)


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1, keepdims=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(_norm(vectors), 1e-300)
