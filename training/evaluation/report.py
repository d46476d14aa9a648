"""A comparison as one table: Markdown, JSON and plots."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from dynavid_core.atomic import atomic_path

from .comparison import Method
from .finding import as_text, markdown_table, write_json, write_text
from .frechet import I3D_ADVICE, I3d
from .intervals import Interval, mean_interval

NOT_RUN = "not run"
_UP, _DOWN = "\N{UPWARDS ARROW}", "\N{DOWNWARDS ARROW}"
_GUIDES = "Give --guides a folder with one flow file named after each video."


class Metric(NamedTuple):
    key: str
    label: str
    better: str
    spec: str
    remedy: str


def _vbench(key: str, label: str) -> Metric:
    run = f"vbench evaluate --dimension {key} --videos_path FOLDER --mode=custom_input"
    return Metric(
        key, label, _UP, ".4f", f"Run: {run}. Then give --vbench its results, which must list every video."
    )


METRICS = (
    Metric("score", "Motion score", _UP, ".3f", _GUIDES),
    Metric("error_px", "Motion error (px)", _DOWN, ".2f", _GUIDES),
    Metric("direction", "Direction", _UP, ".2f", _GUIDES),
    Metric(
        "mroterr_deg",
        "mRotErr (deg)",
        _DOWN,
        ".2f",
        "Give --cameras a folder with one camera named after each video.",
    ),
    Metric(I3d.label, I3d.label, _DOWN, ".2f", f"Give --reference a folder of real videos. {I3D_ADVICE}"),
    _vbench("aesthetic_quality", "A-Qual"),
    _vbench("imaging_quality", "I-Qual"),
    _vbench("motion_smoothness", "M-Smooth"),
    Metric("temporal_flickering", "T-Flick", _UP, ".4f", ""),
)

Table = dict[Metric, list[Interval | None]]
"""Each metric's value for each method, or None where it was not run."""


def write_report(methods: Sequence[Method], folder: Path) -> str:
    """Writes report.md, report.json and the plots, and returns the Markdown without its pictures."""
    others = [Metric(label, label, _DOWN, ".2f", "") for label in methods[0].distances if label != I3d.label]
    table = {metric: [_summary(method, metric) for method in methods] for metric in (*METRICS, *others)}
    plots = {"metrics.png": _plot_metrics(methods, table)}
    if methods[0].error_curves:
        plots["error_over_time.png"] = _plot_curves(methods)
    for name, figure in plots.items():
        with atomic_path(folder / name) as partial:
            figure.savefig(partial, dpi=110)
    text = _markdown(methods, table)
    write_text(folder / "report.md", text + "".join(f"\n![{Path(name).stem}]({name})\n" for name in plots))
    results = {
        method.name: {"metrics": {m.key: values[n] for m, values in table.items()}, "clips": method.clips}
        for n, method in enumerate(methods)
    }
    not_run = {metric.key: metric.remedy for metric, values in table.items() if None in values}
    write_json(folder / "report.json", {"methods": results, "not_run": not_run})
    return text


def _summary(method: Method, metric: Metric) -> Interval | None:
    if metric.key in method.distances:
        # Resampling repeats videos, which inflates a Fréchet distance, so it has no interval.
        return Interval(method.distances[metric.key], math.nan, math.nan)
    values = [clip[metric.key] for clip in method.clips.values() if metric.key in clip]
    return mean_interval(values) if len(values) == len(method.clips) else None


def _markdown(methods: Sequence[Method], table: Table) -> str:
    rows = (
        [
            f"{metric.label} {metric.better}",
            *(NOT_RUN if v is None else format(v, metric.spec) for v in values),
        ]
        for metric, values in table.items()
    )
    notes = [f"Clips: {len(methods[0].clips)}. Brackets give 95% bootstrap intervals over them."]
    notes += [
        f"Left out of {method.name}, because another folder lacks them: {method.left_out}."
        for method in methods
        if method.left_out
    ]
    notes += [
        f"{metric.label} was {NOT_RUN}. {metric.remedy}" for metric, values in table.items() if None in values
    ]
    listed = "".join(f"- {as_text(note)}\n" for note in notes)
    return f"{markdown_table(['Metric', *(method.name for method in methods)], rows)}\n\n{listed}"


def _plot_metrics(methods: Sequence[Method], table: Table) -> Figure:
    measured = {metric: values for metric, values in table.items() if any(values)}
    columns = min(len(measured), 3)
    rows = math.ceil(len(measured) / columns)
    figure = Figure((4.2 * columns, (1 + 0.35 * len(methods)) * rows), layout="constrained")
    for place, (metric, values) in enumerate(measured.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        for row, value in enumerate(values):
            if value:
                axes.plot([value.low, value.high], [row, row], color=f"C{row}")
                axes.plot(value.value, row, "o", color=f"C{row}")
        axes.set_yticks(range(len(methods)), [method.name for method in methods], parse_math=False)
        axes.set_ylim(len(methods) - 0.5, -0.5)
        axes.set_title(f"{metric.label} {metric.better}", fontsize=9, parse_math=False)
        axes.grid(axis="x", alpha=0.3)
    return figure


def _plot_curves(methods: Sequence[Method]) -> Figure:
    figure = Figure((8, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="seconds", ylabel="motion error (px a frame), mean over clips")
    for method in methods:
        times = max((curve[0] for curve in method.error_curves), key=len)
        curves = [np.interp(times, curve[0], curve[1], right=np.nan) for curve in method.error_curves]
        axes.plot(times, np.ma.masked_invalid(curves).mean(axis=0))
    for text in axes.legend(axes.lines, [method.name for method in methods]).get_texts():
        text.set_parse_math(False)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    return figure
