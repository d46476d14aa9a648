"""How many clips the colour code's scale factor needs."""

import numpy as np

from dynavid_core.flow.measure import sample_speeds
from dynavid_core.progress import Progress, no_progress

from ..finding import Cell, Finding
from ..intervals import RESAMPLES, Interval
from .flows import FlowSet

_SIZES = (10, 30, 100, 300, 1000, 3000, 10_000)
# Speeds in pixels per frame, 1% apart. Summing histograms is what makes thousands of resamples cheap.
_EDGES = np.append(0, np.geomspace(0.01, 1e4, 1390))


def scale_finding(flows: FlowSet, progress: Progress = no_progress) -> Finding:
    histograms = np.empty((len(flows), len(_EDGES) - 1), np.float32)
    for index, flow in enumerate(flows):
        speeds = np.minimum(sample_speeds(flow)[0], _EDGES[-1])
        histograms[index] = np.histogram(speeds, _EDGES)[0] / len(speeds)
        progress(index + 1, len(histograms))
    count, whole = len(histograms), _percentile_99(histograms.mean(axis=0))
    random = np.random.default_rng(0)
    rows: list[list[Cell]] = []
    for size in [*(size for size in _SIZES if size < count), count]:
        draws = random.multinomial(size, np.full(count, 1 / count), RESAMPLES).astype(np.float32)
        scales = np.array([*map(_percentile_99, draws @ histograms / size)])
        spread = Interval(*np.percentile(scales, [50, 2.5, 97.5]).tolist())
        rows.append([size, spread, float(np.mean(np.abs(scales / whole - 1) <= 0.1))])
    columns = {"Clips": ",", "Scale factor (px)": ".1f", "Draws within 10% of the whole set's": ".0%"}
    method = (
        f"The 99th percentile of speed is {whole:.1f} px over {flows}. Each row draws that many clips "
        f"with replacement {RESAMPLES:,} times, and gives the median and the middle 95%."
    )
    return Finding("scale", method, columns, rows)


def _percentile_99(shares: np.ndarray) -> float:
    return float(np.interp(0.99, np.append(0, shares.cumsum()), _EDGES))
