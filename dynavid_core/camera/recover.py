"""The camera move that explains a flow, for a known lens and a still scene of unknown depth."""

import itertools
from dataclasses import dataclass

import numpy as np

from ..flow.field import Flow
from .path import CameraPath

_GRID_POINTS = 400
# Travel past a far wall looks much like a turn. Charging for parallax settles it for the turn.
_PARALLAX_COST = 0.1
# Angles in radians. A pixel of a 35 mm lens at 1280 wide is 8e-4.
_SMALLEST_NOISE = 2e-5
_SMALLEST_PARALLAX = 1e-4
_FEWEST_POINTS = 12
# (guesses kept, iterations) in each round.
_ROUNDS = ((14, 7), (4, 10), (2, 15))
_TRAVEL_GUESSES = np.vstack(
    [np.eye(3), -np.eye(3), np.array([*itertools.product((-1, 1), repeat=3)]) / 3**0.5]
)


@dataclass(frozen=True)
class CameraSteps:
    """Each frame's camera in the axes of the one before. Flow cannot show how far it went.

    turns: [N-1, 3, 3]. travels: [N-1, 3], unit vectors, or zero where nothing shows parallax.
    """

    turns: np.ndarray
    travels: np.ndarray

    @classmethod
    def still(cls, steps: int) -> "CameraSteps":
        return cls(np.tile(np.eye(3), (steps, 1, 1)), np.zeros((steps, 3)))

    @property
    def rotations(self) -> np.ndarray:
        """[N, 3, 3] in the first camera's axes, like `CameraPath.relative().rotations`."""
        return np.stack([*itertools.accumulate(self.turns, np.matmul, initial=np.eye(3))])


def recover_from_flow(flow: Flow, lens: CameraPath) -> CameraSteps:
    """Only the intrinsics of `lens` are read. They are stretched over the clip."""
    clip = flow.clip
    spacing = max(1.0, np.sqrt(clip.width * clip.height / _GRID_POINTS))
    rows, columns = (
        axis.ravel().astype(int)
        for axis in np.mgrid[spacing / 2 : clip.height : spacing, spacing / 2 : clip.width : spacing]
    )
    points = np.stack([columns, rows], axis=1) + 0.5
    lenses = lens.resampled(clip.frames, clip.fps).pixel_intrinsics(clip.width, clip.height)[:, None]
    weights = np.tile(rim_weights(points, clip.width, clip.height), (clip.frames - 1, 1))
    if flow.valid is not None:
        weights *= flow.valid[:, rows, columns]
    moved = points + flow.vectors[:, rows, columns]
    return _fit_steps(_rays(points, lenses[:-1]), _rays(moved, lenses[1:]), weights)


def _rays(points: np.ndarray, lenses: np.ndarray) -> np.ndarray:
    """Unit vectors [..., 3] through pixel positions [..., 2], for (fx, fy, cx, cy) [..., 4] in pixels."""
    flat = (points - lenses[..., 2:]) / lenses[..., :2]
    return _unit(np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1))


def rim_weights(points: np.ndarray, width: int, height: int) -> np.ndarray:
    """The middle of a picture counts for less, because that is where its subject moves."""
    return np.clip(np.square(2 * points / (width, height) - 1).sum(axis=-1) * 2, 0.15, 1)


def _fit_steps(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> CameraSteps:
    """From matching unit rays [P, N, 3] of P pairs of views. A pair with too few matches stands still."""
    from scipy.spatial.transform import Rotation

    from .recover_kernels import linearise

    usable = (weights > 0).sum(axis=1) >= _FEWEST_POINTS
    steps = CameraSteps.still(len(first))
    if not usable.any():
        return steps
    first, second, weights = first[usable], second[usable], weights[usable]
    pair = np.arange(len(first))[:, None]
    travels = np.tile(_TRAVEL_GUESSES, (len(first), 1, 1))
    turns = np.tile(np.eye(3), (*travels.shape[:2], 1, 1))
    noise = 0.1 * _quantile(np.linalg.norm(first - second, axis=-1), weights, 0.5)
    for kept, iterations in _ROUNDS:
        noise = np.maximum(noise, _SMALLEST_NOISE)
        turns, travels = turns[:, :kept].copy(), travels[:, :kept].copy()
        for _ in range(iterations):
            equations = linearise(first, second, weights, noise, turns, travels, _PARALLAX_COST)[1]
            # Damping also holds the length of the travel, and all of it in a pure turn.
            damping = 1e-6 * equations[..., :1, :1] * np.diag([1e-3] * 3 + [0] * 3)
            damping += 1e-2 * weights.sum(axis=1)[:, None, None, None] * np.diag([0] * 3 + [1] * 3)
            change = -np.linalg.solve(equations[..., :6] + damping, equations[..., 6:])[..., 0]
            turns = (
                Rotation.from_rotvec(change[..., :3].reshape(-1, 3)).as_matrix().reshape(turns.shape) @ turns
            )
            travels = _unit(travels + change[..., 3:])
        costs, _, misses, parallaxes = linearise(
            first, second, weights, noise, turns, travels, _PARALLAX_COST
        )
        order = costs.argsort(axis=1)
        turns, travels = turns[pair, order], travels[pair, order]
        noise = 2 * _quantile(misses[pair, order][:, 0], weights, 0.5)
    shows_parallax = _quantile(parallaxes[pair, order][:, 0], weights, 0.8) > _SMALLEST_PARALLAX
    steps.turns[usable], steps.travels[usable] = turns[:, 0], travels[:, 0] * shows_parallax[:, None]
    return steps


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> np.ndarray:
    return np.array([np.quantile(row[used], share) for row, used in zip(values, weights > 0, strict=True)])
