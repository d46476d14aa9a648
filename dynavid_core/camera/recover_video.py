"""The camera move that a video shows, for a known lens and a scene that is mostly still."""

from itertools import pairwise

import numpy as np

from ..errors import DynaVidError
from ..flow.estimate import Dis, Estimator
from ..progress import Progress, no_progress
from .path import CameraPath
from .recover import CameraSteps, rim_weights
from .recover_bundle import Bundle, Sightings, solve_bundle
from .recover_tracks import Corners, track_corners

# A good track's error, in pixels.
_NOISE = 0.3
# A run of frames is solved together. It ends once the picture has moved this share of its width.
_RUN_SHIFT = 0.3
_SHORTEST_RUN, _RUN_VIEWS = 6, 9
_FEWEST_POINTS = 6


def recover_from_video(
    frames: np.ndarray, lens: CameraPath, estimator: Estimator | None = None, progress: Progress = no_progress
) -> CameraSteps:
    """From [T, H, W, 3] frames. Only the intrinsics of `lens` are read. They are stretched over the clip.

    Where nothing can be tracked, the camera stands still.
    """
    count, height, width, _ = frames.shape
    if count < 2:
        raise DynaVidError("A camera move needs at least 2 frames. Give a longer video.")
    corners = []
    for found in track_corners(frames, estimator or Dis()):
        corners.append(found)
        progress(len(corners), count)
    lenses = lens.resampled(count, 1).pixel_intrinsics(width, height)
    steps = CameraSteps.still(count - 1)
    for first, last in _runs(corners, width):
        if bundle := _solve_run(corners[first : last + 1], lenses[first : last + 1], width, height):
            steps.turns[first:last] = bundle.turns[:-1] @ bundle.turns[1:].transpose(0, 2, 1)
            strides = np.einsum("nij,nj->ni", bundle.turns[:-1], np.diff(bundle.centres, axis=0))
            steps.travels[first:last] = strides / np.maximum(np.linalg.norm(strides, axis=1)[:, None], 1e-12)
    return steps


def _runs(corners: list[Corners], width: int) -> list[tuple[int, int]]:
    """(first, last) frames. Neighbouring runs share one frame."""
    shifts = [
        np.quantile([np.hypot(*(b[name] - a[name])) for name in a.keys() & b.keys()] or [0], 0.75)
        for a, b in pairwise(corners)
    ]
    moved = np.cumsum([0, *np.minimum(np.array(shifts) / (_RUN_SHIFT * width), 1 / _SHORTEST_RUN) + 1e-3])
    edges = np.searchsorted(moved, np.linspace(0, moved[-1], max(round(moved[-1]), 1) + 1))
    return list(pairwise(np.unique(edges).tolist()))


def _solve_run(corners: list[Corners], lenses: np.ndarray, width: int, height: int) -> Bundle | None:
    """A few evenly spaced frames fix the points, and the points then place every frame."""
    names = sorted(set().union(*corners))
    unseen = np.full(2, np.nan)
    pixels = np.array([[frame.get(name, unseen) for name in names] for frame in corners])
    pixels = pixels.reshape(len(corners), len(names), 2) + 0.5
    views = np.unique(np.linspace(0, len(corners) - 1, _RUN_VIEWS).round().astype(int))
    pixels = pixels[:, np.isfinite(pixels[views, :, 0]).sum(axis=0) >= min(3, len(views))]
    if pixels.shape[1] < _FEWEST_POINTS:
        return None
    places = np.nan_to_num((pixels - lenses[:, None, 2:]) / lenses[:, None, :2])
    weights, noise = np.nan_to_num(rim_weights(pixels, width, height)), _NOISE / lenses[:, 0].mean()
    solved = solve_bundle(Sightings(places[views], weights[views], noise))
    nearest = np.abs(np.arange(len(corners))[:, None] - views).argmin(axis=1)
    every = Bundle(solved.turns[nearest], solved.centres[nearest], solved.points)
    return Sightings(places, weights, noise).adjust(every, 8, bool(solved.centres.any()), move_points=False)
