"""`dynavid-train evaluate`: any methods' videos in one table."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dynavid_core.cli.app import progress_bar
from dynavid_core.errors import DynaVidError


def command(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", help="One folder of videos for each method.")
    ],
    output: Annotated[Path, Option("--output", "-o", file_okay=False, help="The report's folder.")] = Path(
        "out/evaluation"
    ),
    guides: Annotated[Path | None, Option(help="A folder of flow files, named after the videos.")] = None,
    guide_fps: Annotated[
        float, Option(min=0, help="Of guides that store no rate. Default: the videos'.", show_default=False)
    ] = 0,
    cameras: Annotated[Path | None, Option(help="A folder of camera files, named after the videos.")] = None,
    reference: Annotated[
        Path | None, Option(help="A folder of real videos, for --i3d and --features.")
    ] = None,
    i3d: Annotated[
        Path | None, Option(help="i3d_torchscript.pt, for FVD. It is a program: use one you trust.")
    ] = None,
    features: Annotated[
        str | None,
        Option(help="An image model, such as facebook/dinov2-small, for a distance that is not FVD."),
    ] = None,
    frechet_frames: Annotated[
        int, Option(min=9, max=1000, help="How many of each video's first frames those see.")
    ] = 16,
    vbench: Annotated[
        list[Path] | None, Option(exists=True, help="VBench's results: a file or a folder. Repeatable.")
    ] = None,
    raft_weights: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="torchvision's RAFT, to estimate flow in place of DIS."),
    ] = None,
) -> None:
    """Compare folders of videos: motion error, mRotErr, FVD and VBench's measures."""
    if bool(reference) != bool(i3d or features):
        raise DynaVidError("--reference goes with --i3d or --features. Give both, or neither.")

    from dynavid_core.headless.base_model import best_device

    from ...evaluation.comparison import Comparison, find_methods
    from ...evaluation.frechet import Features, I3d, PictureFeatures
    from ...evaluation.report import write_report

    methods, estimator = find_methods(folders), None
    if raft_weights:
        from ...ingest.manifest import FlowSource
        from ...ingest.motion import load_estimator

        estimator = load_estimator(FlowSource(estimator="raft", path=raft_weights), best_device())
    networks: list[Features] = [I3d(i3d)] if i3d else []
    networks += [PictureFeatures(features)] if features else []
    output.mkdir(parents=True, exist_ok=True)
    comparison = Comparison(
        guides, guide_fps, cameras, reference, networks, frechet_frames, vbench or (), estimator
    )
    with progress_bar("clips") as progress:
        comparison.measure(methods, progress)
    typer.echo(write_report(methods, output))
    typer.echo(f"The report and its plots are in {output}.", err=True)
