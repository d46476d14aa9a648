"""Bundle adjustment of a short run of views.

Two views cannot tell an orbit from a smaller turn past a deeper scene, nor choose between the two
cameras that explain a bare floor. Several views of the same points can.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

# A step that changes the cost by less than this share is the last.
_SETTLED = 1e-6
# Travel frees a depth for every point, so it must leave clearly less than a turn alone to be believed.
_TRAVEL_MUST_LEAVE = 0.35
# Nor does it gain by fitting closer than this, for each sighting: about a quarter of the noise.
_NEGLIGIBLE_COST = 0.05
# Poor tracks raise both costs, so a gain this large for each sighting is enough: misses 2.7 times smaller.
_DECISIVE_GAIN = 2.0


@dataclass(frozen=True)
class Bundle:
    """View v sees point p along turns[v] @ ((x, y, 1) - nearness * centres[v]).

    turns: [V, 3, 3], camera from world. centres: [V, 3]. points: [P, 3], as (x, y, nearness).
    """

    turns: np.ndarray
    centres: np.ndarray
    points: np.ndarray


@dataclass(frozen=True)
class Sightings:
    """places: [V, P, 2] on the plane z = 1 of each view. weights: [V, P], 0 where a point is not seen.

    noise: the tracker's error on that plane.
    """

    places: np.ndarray
    weights: np.ndarray
    noise: float

    def _misses(self, bundle: Bundle) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each sighting's ray [V, P, 3] and miss [V, P, 2], and each point's mean squared miss in noises."""
        x, y, nearness = bundle.points.T
        arms = np.stack([x, y, np.ones_like(x)], axis=1) - nearness[:, None] * bundle.centres[:, None]
        rays = arms @ bundle.turns.transpose(0, 2, 1)
        rays[..., 2] = np.maximum(rays[..., 2], 0.05)
        misses = rays[..., :2] / rays[..., 2:] - self.places
        squared = (self.weights * (misses**2).sum(axis=-1)).sum(axis=0) / (self.weights.sum(axis=0) + 1e-9)
        return rays, misses, squared / self.noise**2

    def cost(self, bundle: Bundle) -> float:
        """Robust by the point, not by the sighting: a point on something that moves is wrong throughout."""
        return float(self.weights.sum(axis=0) @ np.log1p(self._misses(bundle)[2]))

    def adjust(
        self, bundle: Bundle, iterations: int, move_centres: bool = True, move_points: bool = True
    ) -> Bundle:
        """Levenberg-Marquardt steps. The damping also pins the world's free axes, origin and unit."""
        damping, cost = 1e-4, self.cost(bundle)
        for _ in range(iterations):
            trial = self._step(bundle, damping, move_centres, move_points)
            trial_cost = self.cost(trial)
            if abs(trial_cost - cost) <= _SETTLED * cost:
                break
            if trial_cost < cost:
                bundle, cost, damping = trial, trial_cost, max(damping / 5, 1e-7)
            else:
                damping *= 20
        return bundle

    def _step(self, bundle: Bundle, damping: float, move_centres: bool, move_points: bool) -> Bundle:
        views, count = self.weights.shape
        rays, misses, squared = self._misses(bundle)
        root = np.sqrt(self.weights / (1 + squared))[..., None]
        projection = np.zeros((views, count, 2, 3))
        projection[..., 0, 0] = projection[..., 1, 1] = 1
        projection[..., 2] = -rays[..., :2] / rays[..., 2:]
        projection *= (root / rays[..., 2:])[..., None]
        in_world = (projection.reshape(views, -1, 3) @ bundle.turns).reshape(projection.shape)
        by_centre = -in_world * bundle.points[:, 2, None, None] * move_centres
        by_view = np.concatenate([np.cross(rays[:, :, None], projection), by_centre], axis=-1)
        by_nearness = -np.einsum("vpij,vj->vpi", in_world, bundle.centres)
        by_point = np.concatenate([in_world[..., :2], by_nearness[..., None]], axis=-1) * move_points

        rows = by_view.reshape(views, -1, 6)
        view_block = rows.transpose(0, 2, 1) @ rows + damping * count * np.eye(6)
        view_slope = np.einsum("vni,vn->vi", rows, (misses * root).reshape(views, -1))
        if not move_points:
            return _moved(bundle, -np.linalg.solve(view_block, view_slope[..., None])[..., 0], 0)

        columns = by_point.transpose(1, 3, 0, 2).reshape(count, 3, -1)
        inverse = np.linalg.inv(columns @ columns.transpose(0, 2, 1) + damping * np.eye(3))
        point_slope = columns @ (misses * root).transpose(1, 0, 2).reshape(count, -1, 1)
        mixed = (by_point.transpose(0, 1, 3, 2) @ by_view).transpose(1, 2, 0, 3).reshape(count, 3, -1)
        # The points are eliminated first, by Schur's complement.
        carried = (inverse @ mixed).reshape(3 * count, -1).T
        reduced = -carried @ mixed.reshape(3 * count, -1)
        reduced.reshape(views, 6, views, 6)[range(views), :, range(views)] += view_block
        view_step = np.linalg.solve(reduced, carried @ point_slope.ravel() - view_slope.ravel())
        point_step = -inverse @ (point_slope + (mixed @ view_step)[..., None])
        return _moved(bundle, view_step.reshape(views, 6), point_step[..., 0])


def _moved(bundle: Bundle, view_step: np.ndarray, point_step: np.ndarray | float) -> Bundle:
    points = bundle.points + point_step
    points[:, 2] = np.maximum(points[:, 2], 0)
    turns = Rotation.from_rotvec(view_step[:, :3]).as_matrix() @ bundle.turns
    return Bundle(turns, bundle.centres + view_step[:, 3:], points)


def solve_bundle(sightings: Sightings) -> Bundle:
    """The best of a pure turn and of travel in each of six directions. Every point needs a sighting."""
    views, count = sightings.weights.shape
    along = np.linspace(-1, 1, views)
    nearest_middle = np.where(sightings.weights > 0, np.abs(along)[:, None], np.inf).argmin(axis=0)
    points = np.column_stack([sightings.places[nearest_middle, range(count)], np.ones(count)])
    still = Bundle(np.tile(np.eye(3), (views, 1, 1)), np.zeros((views, 3)), points)
    lenient = replace(sightings, noise=8 * sightings.noise)
    turning = sightings.adjust(lenient.adjust(still, 6, move_centres=False), 6, move_centres=False)
    guesses = [
        lenient.adjust(replace(turning, centres=0.25 * along[:, None] * way), 3, move_centres=False)
        for way in np.vstack([np.eye(3), -np.eye(3)])
    ]
    # Every guess is followed to its end, because the right one can be the slowest to settle.
    stricter = replace(sightings, noise=3 * sightings.noise)
    best = min((sightings.adjust(stricter.adjust(guess, 8), 40) for guess in guesses), key=sightings.cost)
    with_travel, without = (sightings.cost(fit) / sightings.weights.sum() for fit in (best, turning))
    believed = with_travel < max(_TRAVEL_MUST_LEAVE * without - _NEGLIGIBLE_COST, without - _DECISIVE_GAIN)
    return best if believed else turning
