"""The camera move that a video shows, for a known lens and a scene that is mostly still."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from ..errors import DynaVidError
from ..flow.chain import pixel_grid
from ..flow.estimate import Dis, Estimator
from ..pictures import to_uint8
from ..progress import Progress, no_progress
from .path import CameraPath
from .recover import CameraSteps, rim_weights
from .recover_bundle import Bundle, Sightings, solve_bundle

_CORNERS = 250
_WINDOW = 11
# A corner's strength against the picture's best, and its weak direction against its strong one.
_QUALITY, _ROUNDNESS = 0.01, 0.1
# In 8-bit levels. A window that changes more has been partly covered.
_LARGEST_MISMATCH = 10
# In pixels: how near a corner must come back when it is tracked the other way, and a good track's error.
_ROUND_TRIP, _NOISE = 0.5, 0.4
# A run of frames is solved together. It ends once the picture has moved this share of its width.
_RUN_SHIFT = 0.3
_SHORTEST_RUN, _RUN_VIEWS = 6, 9
_FEWEST_POINTS = 6

Corners = dict[int, np.ndarray]
"""One frame's tracked corners: each one's (column, row), by a number that it keeps from frame to frame."""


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
    for found in _track(frames, estimator or Dis()):
        corners.append(found)
        progress(len(corners), count)
    lenses = lens.resampled(count, 1).pixel_intrinsics(width, height)
    steps = CameraSteps(np.tile(np.eye(3), (count - 1, 1, 1)), np.zeros((count - 1, 3)))
    for first, last in _runs(corners, width):
        if bundle := _solve_run(corners[first : last + 1], lenses[first : last + 1], width, height):
            steps.turns[first:last] = bundle.turns[:-1] @ bundle.turns[1:].transpose(0, 2, 1)
            strides = np.einsum("nij,nj->ni", bundle.turns[:-1], np.diff(bundle.centres, axis=0))
            steps.travels[first:last] = strides / np.maximum(np.linalg.norm(strides, axis=1)[:, None], 1e-12)
    return steps


def _track(frames: np.ndarray, estimate: Estimator) -> Iterator[Corners]:
    places, names, named = np.empty((0, 2), np.float32), np.empty(0, int), 0
    for t, frame in enumerate(frames):
        grey = _grey(frame)
        if len(fresh := _new_corners(grey, places)):
            places, names = np.vstack([places, fresh]), np.append(names, named + np.arange(len(fresh)))
            named += len(fresh)
        yield dict(zip(names.tolist(), places, strict=True))
        if t + 1 < len(frames) and len(places):
            places, kept = _follow(grey, _grey(frames[t + 1]), estimate(frame, frames[t + 1]), places)
            places, names = places[kept], names[kept]


def _grey(frame: np.ndarray) -> np.ndarray:
    # The steps of a jagged edge look like corners, and slide along it.
    return cv2.GaussianBlur(cv2.cvtColor(to_uint8(frame), cv2.COLOR_RGB2GRAY), (0, 0), 0.8)


def _new_corners(grey: np.ndarray, taken: np.ndarray) -> np.ndarray:
    spacing = max(round(np.sqrt(grey.size) / 40), 3)
    strongest, weakest = np.moveaxis(-np.sort(-cv2.cornerEigenValsAndVecs(grey, 7, 3)[..., :2]), -1, 0)
    free = (weakest > _ROUNDNESS * strongest).astype(np.uint8)
    for column, row in taken.round().astype(int).tolist():
        cv2.circle(free, (column, row), spacing, 0, -1)
    wanted = _CORNERS - len(taken)
    found = (
        cv2.goodFeaturesToTrack(grey, wanted, _QUALITY, spacing, mask=free, blockSize=5) if wanted else None
    )
    return taken[:0] if found is None else found.reshape(-1, 2)


def _follow(
    before: np.ndarray, after: np.ndarray, field: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the corners go, and which to trust. Dense flow only gives Lucas-Kanade its start."""
    height, width = before.shape
    # With the flow undone, a window is no longer sheared, and little is left to find.
    lands = pixel_grid(width, height) + cv2.blur(field, (2 * _WINDOW + 1,) * 2)
    back = cv2.remap(after, lands, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    track = partial(cv2.calcOpticalFlowPyrLK, winSize=(_WINDOW, _WINDOW), maxLevel=2)
    there, went, mismatch = track(before, back, places, None)
    home, came, _ = track(back, before, there, None)
    ends = cv2.remap(lands, there[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
    inside = ((ends > 3) & (ends < np.array([width, height]) - 4)).all(axis=1)
    returned = (went & came).ravel().astype(bool) & (np.linalg.norm(home - places, axis=1) < _ROUND_TRIP)
    return ends, inside & returned & (mismatch.ravel() < _LARGEST_MISMATCH)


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
