"""`dynavid inspect`: what a file is."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

# Figures for checking one reader against another, which only --json gives.
_CHECKS = (
    "mid_",
    "probe_",
    "euler_",
    "root_rot_",
    "max_joint",
    "median_max",
    "y_min",
    "longest_",
    "frames_head",
)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _lines(facts: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if str(key).startswith(_CHECKS):
            continue
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        elif value is not None and value != []:
            yield f"{indent}{key}: {_text(value)}"


def command(
    file: Annotated[Path, Argument(help="A file, a folder, or a pattern such as flow.####.exr.")],
    channels: Annotated[str, Option(help="Read it as flow, from these axes: forward.u,-forward.v.")] = "",
    json: Annotated[bool, Option("--json", help="Print one JSON object, with more figures.")] = False,
) -> None:
    """Say what a camera, flow, depth, mocap, scene, video or model file holds, in its own units."""
    from json import dumps

    from ..describe import describe_file

    facts = describe_file(file, channels)
    # Names come from the file, and must not reach a terminal as control codes.
    lines = ("".join(c if c.isprintable() else "?" for c in line) for line in _lines(facts))
    typer.echo(dumps(facts, indent=1) if json else "\n".join(lines))
