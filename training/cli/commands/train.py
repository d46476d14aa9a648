from typing import Annotated

import typer
from typer import Option

from dynavid_core.errors import DynaVidError

from ..options import Config


def command(
    config: Config,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Report the memory, time and steps that it needs. Loads no weights.")
    ] = False,
    gpus: Annotated[int, Option(min=1, max=65536, help="Dry run: how many GPUs will train.")] = 1,
    fsdp: Annotated[bool, Option("--fsdp", help="Dry run: they will shard the model.")] = False,
    tflops: Annotated[
        float, Option(min=0.001, help="Dry run: what one GPU sustains. The default is half an A100's peak.")
    ] = 156.0,
) -> None:
    """Train the checkpoint that a config describes. Run it again to resume."""
    if not dry_run and (gpus > 1 or fsdp):
        raise DynaVidError(
            "--gpus and --fsdp only shape a dry run. Use `accelerate launch` to train on several."
        )

    from ...config import read_config

    settings = read_config(config)
    if dry_run:
        from ...dry_run import describe_run

        typer.echo(describe_run(settings, gpus, fsdp, tflops))
        return

    from ...processes import Processes
    from ...trainer import train

    train(settings)
    if Processes().rank == 0:
        typer.echo(f"Finished. Write its files with `dynavid-train export {settings.output}`.")
