"""95% bootstrap intervals over test clips."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        """As "1.23 (1.10 to 1.38)". An interval that could not be found is left off."""
        if math.isnan(self.value):
            return "none"
        bounds = "" if math.isnan(self.low) else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{bounds}"


def bootstrap(clips: ArrayLike, statistic: Callable[[np.ndarray], float]) -> Interval:
    """`clips` has one row a clip. Rows are drawn whole, so that comparisons within a row stay paired.

    A row that holds NaN has nothing to measure, and is left out.
    """
    rows = np.asarray(clips, float)
    rows = rows[~np.isnan(rows).any(axis=tuple(range(1, rows.ndim)))]
    if len(rows) < 2:
        return Interval(float(statistic(rows)) if len(rows) else math.nan, math.nan, math.nan)
    random = np.random.default_rng(0)
    draws = [statistic(rows[random.integers(len(rows), size=len(rows))]) for _ in range(RESAMPLES)]
    return Interval(float(statistic(rows)), *np.percentile(draws, [2.5, 97.5], method="nearest").tolist())


def mean_interval(values: ArrayLike) -> Interval:
    return bootstrap(values, np.mean)


def share_interval(hits: ArrayLike) -> Interval:
    """Wilson's interval, because a bootstrap of 48 hits out of 48 would claim certainty."""
    from scipy.stats import binomtest

    count, total = int(np.count_nonzero(hits)), np.size(hits)
    return Interval(count / total, *map(float, binomtest(count, total).proportion_ci(method="wilson")))
