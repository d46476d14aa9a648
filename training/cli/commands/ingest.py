from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from dynavid_core.cli.app import progress_bar
from dynavid_core.clip import SPACE_STRIDE, Clip, parse_size
from dynavid_core.errors import DynaVidError


class EstimatorName(str, Enum):
    raft = "raft"
    dis = "dis"
    files = "files"


def command(
    folder: Annotated[Path, typer.Argument(help="Videos, in any subfolders, with their captions and poses.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The dataset's folder.")],
    frames: Annotated[int, typer.Option(help="Frames per clip: 4n+1.")] = 121,
    size: Annotated[str, typer.Option(help="Videos are scaled to cover it, and cropped.")] = "1280x704",
    fps: Annotated[float, typer.Option(help="Videos are retimed to it before flow is estimated.")] = 24.0,
    speed_tolerance: Annotated[
        float,
        typer.Option(min=0, max=0.5, help="The change of speed allowed, to take every nth frame evenly."),
    ] = 0.05,
    estimator: Annotated[
        EstimatorName | None, typer.Option(help="[default: raft, or files with --flow-dir]")
    ] = None,
    raft_weights: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="In place of torchvision's download.")
    ] = None,
    flow_dir: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Precomputed flow, laid out like the videos."),
    ] = None,
    captions: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A CSV or JSONL outside the folder."),
    ] = None,
    default_caption: Annotated[
        str | None, typer.Option(help="For videos with none, which are otherwise skipped.")
    ] = None,
    cycle_percentile: Annotated[
        float,
        typer.Option(
            min=0, max=100, help="Keep clips whose flow is at least this consistent. 100 keeps all."
        ),
    ] = 90.0,
    motion_band: Annotated[
        str, typer.Option(help="Percentiles of mean flow to keep, such as 60-90.")
    ] = "0-100",
    pairs: Annotated[
        int, typer.Option(min=0, help="Pairs of frames measured per clip. 0 measures all.")
    ] = 16,
    posed_only: Annotated[bool, typer.Option("--posed-only", help="Skip videos that have no poses.")] = False,
    keep_repeats: Annotated[
        bool, typer.Option("--keep-repeats", help="Keep clips whose motion stutters on repeated frames.")
    ] = False,
) -> None:
    """Cut a folder of videos into clips, measure their flow, and write manifest.jsonl."""
    clip = Clip(*parse_size(size), frames, fps)
    clip.check_fits(SPACE_STRIDE)
    band = _parse_band(motion_band)
    name = estimator or (EstimatorName.files if flow_dir else EstimatorName.raft)
    if (name == "files") != (flow_dir is not None) or (raft_weights and name != "raft"):
        raise DynaVidError(
            "--estimator files goes with --flow-dir, and raft with --raft-weights. Choose one source of flow."
        )

    from tqdm import tqdm

    from ...ingest.manifest import FlowSource, digest_of
    from ...ingest.run import IngestSettings, ingest
    from ...ingest.survey import Cutting

    path = flow_dir or raft_weights
    flow = FlowSource(
        estimator=name.value,
        path=path and path.resolve(),
        digest=digest_of(raft_weights) if raft_weights else "",
    )
    tables = [table.resolve() for table in captions or []]
    settings = IngestSettings(
        Cutting(clip, speed_tolerance, pairs),
        flow,
        tables,
        default_caption,
        cycle_percentile,
        band,
        posed_only,
        keep_repeats,
    )
    with progress_bar("Videos") as progress:
        ingest(folder, output, settings, tqdm.write, progress)


def _parse_band(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.replace("%", "").replace(",", "-").replace(":", "-").split("-"))
        if 0 <= low < high <= 100:
            return low, high
    except ValueError:
        pass
    raise DynaVidError(f"Motion band {text!r} is not two rising percentiles. Write it like 60-90.")
