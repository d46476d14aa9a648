"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Config = Annotated[Path, Argument(help="A YAML file, or a shipped config such as improved/e_flow_branch.")]
ModelFolder = Annotated[
    Path | None, Option("--output", "-o", help="A folder for `dynavid generate --model`.")
]
ComfyUI = Annotated[Path | None, Option(help="ComfyUI's folder. Each file goes where its loader looks.")]
Name = Annotated[str, Option(help="What the names of ComfyUI's files begin with.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite files that hold other weights.")]
