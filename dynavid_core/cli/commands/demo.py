"""`dynavid demo`: both stages on mini, with nothing to download."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...mini import WEIGHTS_FOLDER

PROMPT = "a red figure does a flip in a meadow"
CAMERA = "orbit:30"


def command(
    output: Annotated[Path, Option("--output", "-o", help="The video to write.")] = Path("out/demo.mp4"),
) -> None:
    """Run both stages on the embedded model, and show motion and video side by side."""
    from ..shoot import Shot, shoot

    shoot(Shot(PROMPT, WEIGHTS_FOLDER, CAMERA, beside_motion=True), output)
