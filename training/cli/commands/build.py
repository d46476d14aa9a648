from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from dynavid_core.cli.app import progress_bar
from dynavid_core.errors import DynaVidError


class Dataset(str, Enum):
    human = "human"
    camera = "camera"


def command(
    dataset: Annotated[Dataset, typer.Argument(help="DynaVid-Human or DynaVid-Camera.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: data/DATASET.")] = None,
    scenes: Annotated[
        int | None, typer.Option(min=1, max=1_000_000, help="Default: 500 human, 1,000 camera.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    seconds: Annotated[float, typer.Option(min=0.5, max=60, help="Each scene's length.")] = 5.0,
    test_every: Annotated[int, typer.Option(min=0, help="Hold out one scene in this many; 0 for none.")] = 20,
    mocap: Annotated[
        Path | None, typer.Option(help="A folder of BVH or GLB files, in place of the built-in actions.")
    ] = None,
) -> None:
    """Build a synthetic dataset. Run it again to resume, or under `accelerate launch` to share the work."""
    from ...processes import Processes
    from ...synthetic.build import DEFAULT_SCENES, build_dataset
    from ...synthetic.dataset import Manifest

    if mocap and dataset is Dataset.camera:
        raise DynaVidError("DynaVid-Camera has no performers. Leave out --mocap, or build human.")
    folder, total = output or Path("data") / dataset.value, scenes or DEFAULT_SCENES[dataset.value]
    manifest = Manifest(kind=dataset.value, scenes=total, seed=seed, seconds=seconds, test_every=test_every)
    processes = Processes()
    with progress_bar("scenes") as progress:
        written = build_dataset(folder, manifest, mocap, processes.rank, processes.size, progress)
    processes.wait()
    typer.echo(f"Wrote {written} of the {total} scenes in {folder}.")
