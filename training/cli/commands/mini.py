"""`dynavid-train mini`: the embedded model, from nothing."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from dynavid_core.cli.app import progress_bar


def command(
    output: Annotated[Path, Option("--output", "-o", help="The work folder. A second run resumes in it.")],
    share: Annotated[float, Option(min=0.0001, max=100, help="Scales all the work: 0.01 is a trial.")] = 1.0,
    compile: Annotated[bool, Option(help="Twice as fast, and needs a C++ compiler.")] = True,
) -> None:
    """Render mini's scenes, fit its codec and train its four checkpoints."""
    from ...mini.recipe import CACHES, RUNS, Recipe

    recipe = Recipe(output, share, compile)
    with progress_bar("codec") as progress:
        recipe.build_codec(progress)
    for name in CACHES:
        with progress_bar(f"{name} shots") as progress:
            recipe.build_cache(name, progress)
    for run in RUNS:
        recipe.build_checkpoint(run)
    typer.echo(f"Wrote {recipe.model_folder}. Try it with `dynavid generate --model {recipe.model_folder}`.")
