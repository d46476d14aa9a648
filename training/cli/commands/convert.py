from pathlib import Path
from typing import Annotated

import typer

from dynavid_core.model.spec import WAN_BASE_MODEL

from ..options import ComfyUI, ModelFolder, Name, Replace


def command(
    checkpoint: Annotated[Path, typer.Argument(help="A checkpoint-STEP folder, or its model states file.")],
    output: ModelFolder = None,
    comfyui: ComfyUI = None,
    name: Name = "dynavid",
    base_model: Annotated[str, typer.Option(help="A diffusers folder or hub id.")] = WAN_BASE_MODEL,
    video: Annotated[
        bool, typer.Option("--video", help="It draws video, not flow, and has no branch.")
    ] = False,
    replace: Replace = False,
) -> None:
    """Import a checkpoint in the DynaVid authors' layout, without running any code in it."""
    from ...export import Destination, write_checkpoints

    destination = Destination(output, comfyui, name, replace)

    from ...convert import convert

    for path in write_checkpoints(convert(checkpoint, base_model, video), destination):
        typer.echo(f"Wrote {path}")
