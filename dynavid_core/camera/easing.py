"""Curves that take progress through a move, 0 to 1, to the share of it that is done."""

from collections.abc import Callable

import numpy as np

EASINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda t: t,
    "smooth": lambda t: t * t * (3 - 2 * t),
    # These two meet the clip's edge at the speed of a linear move.
    "in": lambda t: t * t * (2 - t),
    "out": lambda t: t * (1 + t - t * t),
}


def whip(t: np.ndarray) -> np.ndarray:
    """Nine tenths of the move in the middle fifth of its time."""
    steepness = 15
    return 0.5 + 0.5 * np.tanh(steepness * (t - 0.5)) / np.tanh(steepness / 2)
