"""The `dynavid-train` command."""

from dynavid_core.cli.app import run

from . import commands


def main() -> None:
    run("dynavid-train", "Build datasets, and train, export and evaluate DynaVid models.", commands)
