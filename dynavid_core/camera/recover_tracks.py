"""Corners followed through a video, without drift.

Steps from frame to frame add up to a few pixels of error that neighbouring corners share, which a bundle
adjustment takes for a larger or smaller orbit. So each step is only a guess: the corner is then found by
laying its first look over the frame, after Shi and Tomasi.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ..flow.chain import pixel_grid
from ..flow.estimate import Estimator
from ..pictures import to_uint8

_CORNERS = 250
# A corner's strength against the picture's best, and its weak direction against its strong one.
# Both are low, because the near ground shows the most parallax, and its corners are faint and slanted.
_QUALITY, _ROUNDNESS = 0.001, 0.05
# The sides, in pixels, of what is compared with the frame before and with the first look.
_WINDOW, _LOOK = 11, 15
# In 8-bit levels. A window that changes more has been partly covered.
_LARGEST_MISMATCH = 10
# In pixels: how near a corner must come back when it is tracked the other way, and how near its guess.
_ROUND_TRIP, _LARGEST_CORRECTION = 0.5, 1.0
# How far a corner may differ from its first look, as a share of that one's contrast.
_LARGEST_CHANGE = 0.3
# How firmly a look keeps the shape that it had a frame ago, where the picture does not decide.
_STIFFNESS = 0.01
# (column, row, 1) of each pixel of a look, from its middle.
_OFFSETS = np.array([(x - _LOOK // 2, y - _LOOK // 2, 1) for y, x in np.ndindex(_LOOK, _LOOK)], np.float32)

Corners = dict[int, np.ndarray]
"""One frame's tracked corners: each one's (column, row), by a number that it keeps from frame to frame."""


class _Tracks(NamedTuple):
    """names: [P]. looks: [P, N], when first seen. warps: [P, 3, 2], from `_OFFSETS` to the latest frame."""

    names: np.ndarray
    looks: np.ndarray
    warps: np.ndarray

    @property
    def places(self) -> np.ndarray:
        return self.warps[:, 2].copy()

    def only(self, kept: np.ndarray) -> "_Tracks":
        return _Tracks(*(part[kept] for part in self))


def track_corners(frames: np.ndarray, estimate: Estimator) -> Iterator[Corners]:
    """For each of [T, H, W, 3] frames. Lost corners are replaced by new ones."""
    tracks = _Tracks(np.empty(0, int), *(np.empty(s, np.float32) for s in ((0, _LOOK**2), (0, 3, 2))))
    named, grey = 0, np.empty(0)
    for t, frame in enumerate(frames):
        before, grey = grey, _grey(frame)
        if len(tracks.names):
            tracks.warps[:, 2], kept = _follow(before, grey, estimate(frames[t - 1], frame), tracks.places)
            tracks = _anchored(tracks, grey, kept)
        if len(fresh := _new_corners(grey, tracks.places)):
            warps = np.hstack([np.tile(np.eye(2, dtype=np.float32), (len(fresh), 1, 1)), fresh[:, None]])
            born = named + np.arange(len(fresh)), _looks(grey, warps), warps
            tracks = _Tracks(*map(np.concatenate, zip(tracks, born, strict=True)))
            named += len(fresh)
        yield dict(zip(tracks.names.tolist(), tracks.places, strict=True))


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


def _anchored(tracks: _Tracks, grey: np.ndarray, followed: np.ndarray) -> _Tracks:
    """The followed corners whose first looks still fit, after inverse compositional affine steps."""
    squares = tracks.looks.reshape(-1, _LOOK, _LOOK)
    slopes = np.stack(np.gradient(squares, axis=(2, 1)), axis=-1).reshape(-1, len(_OFFSETS), 1, 2)
    rows = (_OFFSETS[:, :, None] * slopes).reshape(-1, len(_OFFSETS), 6)
    rows -= rows.mean(axis=1, keepdims=True)
    normal = rows.transpose(0, 2, 1) @ rows
    firmness = _STIFFNESS * normal[:, range(4), range(4)].mean(axis=1)
    normal += firmness[:, None, None] * np.diag([1, 1, 1, 1, 0, 0]) + 1e-3 * np.eye(6)
    solver, warps = np.linalg.inv(normal) @ rows.transpose(0, 2, 1), tracks.warps.copy()
    for _ in range(3):
        steps = solver @ (_looks(grey, warps) - tracks.looks)[..., None]
        warps -= steps.reshape(-1, 3, 2) @ warps[:, :2]
    alike = (_looks(grey, warps) - tracks.looks).std(axis=1) < _LARGEST_CHANGE * tracks.looks.std(axis=1)
    near = np.linalg.norm(warps[:, 2] - tracks.places, axis=1) < _LARGEST_CORRECTION
    return tracks._replace(warps=warps).only(followed & alike & near)


def _looks(grey: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """[P, N], less their means, so that a change of brightness does not count."""
    levels = grey.astype(np.float32)
    seen = cv2.remap(levels, _OFFSETS @ warps, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return seen - seen.mean(axis=1, keepdims=True)
