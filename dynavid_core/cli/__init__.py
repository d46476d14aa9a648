"""The `dynavid` command."""

from . import commands
from .app import run


def main() -> None:
    run("dynavid", "Author motion as optical flow and turn it into video.", commands)
