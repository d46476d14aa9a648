from pathlib import Path
from typing import Annotated

import typer

from ..options import ComfyUI, ModelFolder, Name, Replace


def command(
    runs: Annotated[list[Path], typer.Argument(help="Runs, their step folders, or checkpoint files.")],
    output: ModelFolder = None,
    comfyui: ComfyUI = None,
    name: Name = "dynavid",
    base_model: Annotated[
        str | None, typer.Option(help="The folder or hub id to record, in place of the config's.")
    ] = None,
    replace: Replace = False,
) -> None:
    """Write trained weights as the files that ComfyUI and `dynavid generate` load."""
    from ...export import Destination, export
    from ...run_folder import weights_file

    destination = Destination(output, comfyui, name, replace)
    for run in runs:
        typer.echo(f"Reading {weights_file(run)}")
    for path in export(runs, destination, base_model):
        typer.echo(f"Wrote {path}")
