"""How fast a dataset moves: the supplement's figures S2 and S3, a contact sheet and the scale factor."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dynavid_core.atomic import atomic_path
from dynavid_core.clip import Clip
from dynavid_core.flow.colors import ColorCode, estimate_scale
from dynavid_core.progress import Progress, no_progress

from .dataset import StoredScene, render_scene
from .recipe import PAPER_CLIP, Kind

PAPER_P90 = {"human": 10.54, "camera": 46.03}
# Flow is exact at every pixel, so a small render is a plain sample of the large one.
PIXEL_STEP, SPEEDS_PER_SCENE = 8, 5000
SHEET_SCENES, SHEET_COLUMNS, SHEET_CELL = 6, 3, (200, 110)


@dataclass(frozen=True)
class Statistics:
    """In pixels per frame at 1280x704 and 24 fps: each clip's mean, and a sample of single pixels."""

    kind: Kind
    clip_means: np.ndarray
    speeds: np.ndarray

    @property
    def scale_factor(self) -> float:
        return estimate_scale([np.column_stack([self.speeds, np.zeros_like(self.speeds)])])

    @property
    def summary(self) -> dict[str, float]:
        p10, median, p90 = np.percentile(self.clip_means, [10, 50, 90]).tolist()
        figures = {
            "scenes": len(self.clip_means),
            "mean_flow_p10": p10,
            "mean_flow_median": median,
            "mean_flow_p90": p90,
            "paper_p90": PAPER_P90[self.kind],
            "share_5_to_10": float(np.mean((self.clip_means >= 5) & (self.clip_means <= 10))),
            "scale_factor": self.scale_factor,
        }
        return {name: round(value, 2) for name, value in figures.items()}


def measure(kind: Kind, scenes: Sequence[StoredScene], progress: Progress = no_progress) -> Statistics:
    random, means, samples = np.random.default_rng(0), [], []
    for done, scene in enumerate(scenes, 1):
        speeds = scene.recipe.speeds(scene.folder, PIXEL_STEP)
        means.append(speeds.mean())
        samples.append(random.choice(speeds.ravel(), SPEEDS_PER_SCENE))
        progress(done, len(scenes))
    return Statistics(kind, np.array(means), np.concatenate(samples))


def draw_histograms(statistics: Statistics, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3), layout="constrained")
    means, linear, root = figure.subplots(1, 3)
    summary, paper = statistics.summary, PAPER_P90[statistics.kind]
    means.hist(statistics.clip_means, np.linspace(0, max(20, 1.1 * statistics.clip_means.max()), 41))
    means.axvline(summary["mean_flow_p90"], color="black", label=f"90% below {summary['mean_flow_p90']:.1f}")
    means.axvline(paper, color="tab:red", linestyle="--", label=f"the paper: {paper:.1f}")
    means.set(
        title=f"DynaVid-{statistics.kind.title()}", xlabel="a clip's mean flow, px per frame", ylabel="clips"
    )
    means.legend()
    linear_scale = ColorCode.for_size("linear", PAPER_CLIP.width, PAPER_CLIP.height).scale
    for axes, values, title in (
        (linear, statistics.speeds / linear_scale, "Linear code (VideoJAM)"),
        (
            root,
            np.sqrt(statistics.speeds / statistics.scale_factor),
            f"Square root, scale {statistics.scale_factor:.1f}",
        ),
    ):
        axes.hist(
            np.minimum(values, 1), np.linspace(0, 1, 41), weights=np.full(len(values), 100 / len(values))
        )
        axes.set(title=title, xlabel="normalised flow", ylabel="% of pixels")
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=90)


def draw_contact_sheet(scenes: Sequence[StoredScene], scale: float, path: Path) -> None:
    """A row per scene: its preview and its flow, at three moments."""
    from PIL import Image

    code, rows = ColorCode("wide", scale * SHEET_CELL[0] / PAPER_CLIP.width), []
    for scene in scenes[:SHEET_SCENES]:
        clip = Clip(*SHEET_CELL, int(scene.recipe.seconds * PAPER_CLIP.fps) + 1, PAPER_CLIP.fps)
        rendered = render_scene(scene, clip)
        assert rendered.frames is not None
        moments = np.linspace(0, clip.frames - 2, SHEET_COLUMNS).astype(int)
        colors = (code.encode(rendered.flow.vectors[moments]) * 255).astype(np.uint8)
        rows.append(np.hstack([*rendered.frames[moments], *colors]))
    with atomic_path(path) as partial:
        Image.fromarray(np.vstack(rows)).save(partial, quality=88)
