import json
from pathlib import Path
from typing import Annotated

import typer

from dynavid_core.atomic import atomic_path
from dynavid_core.cli.app import progress_bar


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder that `build` wrote.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: DATASET/stats.")] = None,
    scenes: Annotated[int | None, typer.Option(min=1, help="Measure only the first so many.")] = None,
) -> None:
    """Draw a synthetic dataset's flow histograms and contact sheet, and print its scale factor."""
    from ...synthetic.dataset import list_scenes, read_manifest
    from ...synthetic.statistics import draw_contact_sheet, draw_histograms, measure

    folder, stored = output or dataset / "stats", list_scenes(dataset, None, scenes)
    with progress_bar("scenes") as progress:
        statistics = measure(read_manifest(dataset).kind, stored, progress)
    draw_histograms(statistics, folder / "histograms.png")
    draw_contact_sheet(stored, statistics.scale_factor, folder / "contact_sheet.jpg")
    report = json.dumps(statistics.summary, indent=1)
    with atomic_path(folder / "stats.json") as partial:
        partial.write_text(report + "\n", encoding="utf-8")
    typer.echo(report)
    typer.echo(f"The pictures are in {folder}.", err=True)
