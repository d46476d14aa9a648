"""`dynavid generate`: both stages, or stage 2 alone on a flow file."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option

from ...clip import parse_size
from ...errors import DynaVidError
from ...mini import WEIGHTS_FOLDER


class Speed(str, Enum):
    paper = "paper"
    fast = "fast"


def command(
    prompt: Annotated[str, Option(help="What the video shows.")],
    output: Annotated[Path, Option("--output", "-o", help="The video to write, such as out.mp4.")],
    camera: Annotated[
        str | None, Option(metavar="FILE_OR_MOVE", help="A camera file, or a move: orbit:90.")
    ] = None,
    flow: Annotated[Path | None, Option(help="Follow this flow file instead of running stage 1.")] = None,
    flow_fps: Annotated[
        float,
        Option(min=0, help="Of a flow file that stores no rate. Default: the model's.", show_default=False),
    ] = 0,
    image: Annotated[Path | None, Option(help="The video's first frame.")] = None,
    model: Annotated[Path | None, Option(help="A folder from `dynavid-train export`. Default: mini.")] = None,
    seed: Annotated[int, Option(min=0, max=2**64 - 1)] = 42,
    save_flow: Annotated[Path | None, Option(help="Also write the flow that the video followed.")] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="Default: the model's.")] = None,
    frames: Annotated[int, Option(min=0, help="4n+1. Default: the model's.", show_default=False)] = 0,
    steps: Annotated[int, Option(min=0, max=1000, help="Default: the model's.", show_default=False)] = 0,
    cfg: Annotated[float, Option(min=0, max=100, help="Default: the model's.", show_default=False)] = 0,
    speed: Annotated[Speed, Option(help="`fast` reuses work between steps.")] = Speed.paper,
) -> None:
    """Make a video from a prompt, and optionally a camera or a flow."""
    if camera is not None and flow is not None:
        raise DynaVidError("--flow replaces stage 1, so --camera would be ignored. Give one or the other.")
    width, height = (0, 0) if size is None else parse_size(size)

    from ..shoot import Shot, shoot

    shot = Shot(prompt, model or WEIGHTS_FOLDER, camera, flow, flow_fps, image, save_flow)
    shoot(
        shot, output, speed.value, seed=seed, width=width, height=height, frames=frames, steps=steps, cfg=cfg
    )
