"""The `dynavid-train` command."""

import io
import sys

from dynavid_core.cli.app import run

from . import commands


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the locale cannot spell must not end a job whose output goes to a file.
        sys.stdout.reconfigure(errors="backslashreplace")
    run("dynavid-train", "Build datasets, and train, export and evaluate DynaVid models.", commands)
