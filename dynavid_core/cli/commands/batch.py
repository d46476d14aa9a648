"""`dynavid batch`: a shot list through a running ComfyUI."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ...errors import DynaVidError


def command(
    workflow: Annotated[Path, Argument(metavar="WORKFLOW", help="Saved with File > Export (API).")],
    shots: Annotated[
        Path | None,
        Argument(metavar="[SHOTS]", help="CSV or JSONL, a shot a row. Leave it out to list the columns."),
    ] = None,
    server: Annotated[str, Option(metavar="URL", help="ComfyUI's address.")] = "http://127.0.0.1:8188",
    output: Annotated[
        Path | None, Option("--output", "-o", help="The folder for results. Name it again to resume.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Show what each row sets, and run nothing.")] = False,
    wait: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How long a server that stops is given to come back.")
    ] = 300,
) -> None:
    """Run a workflow once for each row of a shot list, and collect the results."""
    import asyncio

    from ...batch.terminal import run_batch

    if output and not shots:
        raise DynaVidError("There is no shot list. Name one after the workflow.")
    if shots and not (output or check):
        raise DynaVidError("There is no folder for the results. Give -o FOLDER, or --check to run nothing.")
    if not asyncio.run(run_batch(workflow, shots, server, None if check else output, wait)):
        raise Exit(1)
