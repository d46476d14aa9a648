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

    from ...trainer import Trainer

    trainer = Trainer(settings)
    cluster, output = trainer.cluster, settings.output

    def say(line: str) -> None:
        if cluster.rank == 0:
            typer.echo(line)

    if trainer.done >= settings.steps:
        say(f"Nothing to train: {output} is at step {trainer.done}. Raise steps, or give a new output.")
        return
    devices = f"{cluster.size} x {cluster.device.type}"
    say(f"Training a {settings.model.name} on {devices}, from step {trainer.done}.")
    say(f"{trainer.plan.describe()}.")
    trainer.run()
    say(f"Finished. Write its files with `dynavid-train export {output}`.")
