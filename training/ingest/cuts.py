"""Cuts, told from fast motion: the clips that matter most here are the ones that look most like cuts."""

import numpy as np

from dynavid_core.flow.chain import pulled_back
from dynavid_core.flow.estimate import Estimator
from dynavid_core.pictures import scale

SCAN_SIZE = (224, 128)
_THUMBNAIL = (32, 18)
# A cut leaves this many levels of 255 unexplained, and this many times as much as the frames around it.
_LEVELS, _RATIO, _WINDOW = 8.0, 2.0, 4


def changes_between(first: np.ndarray, second: np.ndarray, estimator: Estimator) -> tuple[float, float]:
    """The mean difference between two frames, and what remains of it once their flow is undone."""
    if (change := _difference(first, second)) < _LEVELS / _RATIO:
        return change, change
    return change, _difference(first, pulled_back(second, estimator(first, second)))


def find_cuts(changes: np.ndarray) -> list[int]:
    """`changes[t]` leads from frame t-1 to t. Motion too fast to follow raises its neighbours too."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(changes, _WINDOW), 2 * _WINDOW + 1)
    # The second largest neighbour, so that the two cuts around a flash do not hide each other.
    usual = np.sort(np.delete(windows, _WINDOW, axis=1))[:, -2]
    return np.flatnonzero(changes > np.maximum(_LEVELS, _RATIO * usual)).tolist()


def _difference(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(scale(first, *_THUMBNAIL).astype(np.int16) - scale(second, *_THUMBNAIL)).mean())
