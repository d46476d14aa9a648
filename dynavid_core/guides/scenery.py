"""Exact places for everything that stands still, even while it is covered or out of frame.

Flow says nothing about a hidden point. But under any pinhole camera, all still points go from one
frame to the next by one 4x4 matrix on (x, y, 1, 1 / depth), and the visible ones reveal it.
"""

from collections.abc import Iterator

import numpy as np

from ..flow.field import Flow
from ..progress import Progress, no_progress

# A pixel whose flow is this close to the camera's, in pixels, stands still.
_STILL_WITHIN = 0.05
# Depths that differ by less than this share are one surface.
_SAME_DEPTH = 0.005
_SAMPLES, _TRIAL_SIZE = 600, 7
# A few trials settle most frames. The rest are made only if none of those explains the greater part.
_TRIALS = 8, 64
# Enough to make a flat scene's equations solvable, and too little to move a pixel.
_DAMPING = 1e-12
_CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


def scenery_tracks(
    flow: Flow, starts: np.ndarray, progress: Progress = no_progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(positions [T, N, 2], visible [T, N], still [N]) for [N, 2] pixel centres of frame 0.

    The flow needs depth. A track means something only where `still` is True.
    """
    frames, random = flow.clip.frames, np.random.default_rng(0)
    positions, visible = np.empty((frames, len(starts), 2)), np.empty((frames, len(starts)), bool)
    points, objections = _Frame(flow, 0).lift(starts.astype(int)), np.zeros(len(starts))
    for t in range(frames):
        frame = _Frame(flow, t)
        positions[t] = frame.pixels(points)
        inside = (points[:, 2] > 0) & ((positions[t] >= 0) & (positions[t] < frame.size)).all(axis=1)
        around = frame.corners(positions[t]) if t else starts.astype(int)[:, None]
        nearness, surface = points[:, 3] / points[:, 2], frame.lift(around)[..., 3]
        visible[t] = inside & (nearness * (1 + _SAME_DEPTH) >= surface.min(axis=1))
        # A point that hangs in front of all that is drawn there has moved away.
        wrong = nearness > surface.max(axis=1) * (1 + 4 * _SAME_DEPTH)
        if t < frames - 1:
            step = frame.camera_step(random)
            wrong |= (frame.misses(step, frame.lift(around), frame.landings(around)) > _STILL_WITHIN).all(
                axis=1
            )
            points = points @ step.T
            points /= np.abs(points).max(axis=1, keepdims=True) + 1e-300
        # Only frame 0 is sure, since only there a point lies on a pixel's centre.
        objections += (wrong & visible[t]) * (0.5 if t else 1)
        progress(t + 1, frames)
    return positions, visible, objections < 1


def steps_to_first(flow: Flow) -> Iterator[np.ndarray]:
    """For each later frame, the float32 4x4 from its scenery's (column, row, 1, 1 / depth) to frame 0's."""
    first, random = _Frame(flow, 0), np.random.default_rng(0)
    from_first = np.eye(4)
    for t in range(len(flow.vectors)):
        from_first = _Frame(flow, t).camera_step(random) @ from_first
        from_first /= np.abs(from_first).max()
        yield (np.linalg.inv(first.lens) @ np.linalg.pinv(from_first) @ first.lens).astype(np.float32)


def usual_depth(flow: Flow) -> float:
    """The first frame's median, without the sky. 1 if there is none."""
    first = np.empty(0) if flow.depth is None else flow.depth[0, ::16, ::16]
    known = first[np.isfinite(first) & (first > 0)]
    return float(np.median(known)) if known.size else 1.0


class _Frame:
    """One frame of a flow. Points are homogeneous (x, y, 1, nearness), with each part of order 1."""

    def __init__(self, flow: Flow, t: int) -> None:
        assert flow.depth is not None
        self._flow, self._t, self._depth = flow, t, flow.depth[t]
        self.size = np.array(self._depth.shape[::-1])
        self._reach = self.size.max() / 2
        self._usual_depth = usual_depth(flow)

    @property
    def lens(self) -> np.ndarray:
        """The 4x4 from (column, row, 1, 1 / depth) to a point."""
        lens = np.diag([1 / self._reach, 1 / self._reach, 1, self._usual_depth])
        lens[:2, 2] = (0.5 - self.size / 2) / self._reach
        return lens

    def lift(self, indices: np.ndarray) -> np.ndarray:
        """[..., 4] for the surface at [..., 2] whole (column, row)."""
        depth = self._depth[indices[..., 1], indices[..., 0]].astype(np.float64)
        nearness = self._usual_depth / np.fmax(depth, 1e-6 * self._usual_depth)
        x, y = np.moveaxis((indices + 0.5 - self.size / 2) / self._reach, -1, 0)
        return np.stack([x, y, np.ones_like(x), nearness], axis=-1)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return points[..., :2] / np.maximum(points[..., 2:3], 1e-6) * self._reach + self.size / 2

    def corners(self, pixels: np.ndarray) -> np.ndarray:
        """[N, 4, 2]: the pixels whose centres surround each position."""
        return (np.floor(pixels - 0.5)[:, None] + _CORNERS).clip(0, self.size - 1).astype(int)

    def misses(self, step: np.ndarray, points: np.ndarray, landings: np.ndarray) -> np.ndarray:
        """How far each point lands from what a step, or each of a stack of steps, predicts."""
        miss = self.pixels(points @ step.swapaxes(-1, -2)) - landings
        return np.hypot(miss[..., 0], miss[..., 1])

    def camera_step(self, random: np.random.Generator) -> np.ndarray:
        """The 4x4 that takes most of this frame to the next, by RANSAC."""
        indices = random.integers(self.size, size=(_SAMPLES, 2))
        if self._flow.valid is not None:
            indices = indices[self._flow.valid[self._t, indices[:, 1], indices[:, 0]]]
        if len(indices) < _TRIAL_SIZE:
            return np.eye(4)
        points, landings = self.lift(indices), self.landings(indices)
        targets = (landings - self.size / 2) / self._reach
        for count in _TRIALS:
            trials = random.integers(len(indices), size=(count, _TRIAL_SIZE))
            votes = self.misses(_fit(points[trials], targets[trials]), points, landings) < _STILL_WITHIN
            still = votes[votes.sum(axis=1).argmax()]
            if still.mean() > 2 / 3:
                break
        # The second round drops what merely moves slowly, which would bend the fit.
        misses = self.misses(_fit(points[still], targets[still]), points, landings)
        still = misses <= 3 * np.median(misses[still]) if still.any() else still
        step = _fit(points[still], targets[still])
        step[3, 3] = self._nearness_scale(points[still] @ step.T, landings[still])
        return step

    def landings(self, indices: np.ndarray) -> np.ndarray:
        return indices + 0.5 + self._flow.vectors[self._t, indices[..., 1], indices[..., 0]]

    def _nearness_scale(self, moved: np.ndarray, landings: np.ndarray) -> float:
        """Flow leaves one factor open, which the next frame's depth settles."""
        across = (landings - 0.5) % 1
        weights = np.where(_CORNERS, across[:, None], 1 - across[:, None]).prod(axis=2)
        # On a plane nearness is linear in the picture, so this interpolation is exact.
        found = (_Frame(self._flow, self._t + 1).lift(self.corners(landings))[..., 3] * weights).sum(axis=1)
        usable = (moved[:, 3] > 0) & ((landings > 0.5) & (landings < self.size - 0.5)).all(axis=1)
        ratios = found[usable] * moved[usable, 2] / moved[usable, 3]
        return float(np.median(ratios)) if usable.any() else 1.0


def _fit(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[..., 4, 4] that project [..., n, 4] points nearest to [..., n, 2] targets, and keep their nearness."""
    zeros = np.zeros_like(points)
    for_x = np.concatenate([points, zeros, -targets[..., :1] * points], axis=-1)
    for_y = np.concatenate([zeros, points, -targets[..., 1:] * points], axis=-1)
    rows, identity = np.concatenate([for_x, for_y], axis=-2), np.eye(4)
    # Entry (2, 2) stays 1, which fixes the scale. What a flat scene leaves open stays as in the identity.
    free = np.arange(12) != 10
    terms = rows[..., free].swapaxes(-1, -2)
    normal = terms @ rows[..., free]
    normal += _DAMPING * (1 + normal.max(axis=(-2, -1), keepdims=True)) * np.eye(11)
    change = np.linalg.solve(normal, terms @ -(rows @ identity[:3].ravel())[..., None])
    steps = np.tile(identity.ravel(), (*points.shape[:-2], 1))
    steps[..., np.flatnonzero(free)] += change[..., 0]
    return steps.reshape(*points.shape[:-2], 4, 4)
