"""`dynavid flow`: flow from any source, to files or to a video."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ...clip import parse_size
from ..app import progress_bar


class Colors(str, Enum):
    wide = "wide"
    paper = "paper"
    linear = "linear"
    vace = "vace"
    arrows = "arrows"


def command(
    source: Annotated[
        str, Argument(help="A scene, mocap file, action, video, still or flow file; or numbered files.")
    ],
    output: Annotated[
        str,
        Option(
            "--output", "-o", help="Flow (.safetensors, .npy, .flo, .exr), a video, or a FOLDER/ of PNGs."
        ),
    ],
    camera: Annotated[
        str | None,
        Option(
            metavar="FILE_OR_MOVE", help="Such as orbit:90. For a video or flow, it replaces the shot's own."
        ),
    ] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="Default: the source's, or 1280x704.")] = None,
    frames: Annotated[
        int | None, Option(min=2, help="Default: all of the source, or 81 for a still.")
    ] = None,
    fps: Annotated[float | None, Option(help="Of the result. Default: the source's, or 24.")] = None,
    colors: Annotated[
        Colors | None, Option(help="For a video or PNGs. Default: a preview, which pushes a still along.")
    ] = None,
    depth: Annotated[Path | None, Option(help="Still: its depth, as a picture, EXR or NumPy file.")] = None,
    depth_kind: Annotated[
        str | None,
        Option(help="Still: bright_near, dark_near, distance or disparity. Default: by its values."),
    ] = None,
    depth_range: Annotated[
        float | None, Option(help="Still: farthest over nearest, for depth with no unit. Default: 8.")
    ] = None,
    same_unit: Annotated[
        bool, Option("--same-unit", help="Still: the camera is in the depth's unit.")
    ] = False,
    tracks: Annotated[Path | None, Option(help="Still: drag it by these [frames, points, 2] pixels.")] = None,
    mask: Annotated[
        Path | None, Option(help="Still: the subject, to drag, or to stand in for depth.")
    ] = None,
    start: Annotated[float | None, Option(min=0, help="Video or scene: seconds to skip.")] = None,
    quality: Annotated[str | None, Option(help="Video: DIS's preset, medium (the default) or fast.")] = None,
    source_fps: Annotated[
        float | None, Option(help="Flow or pictures that store no rate. Default: --fps, or 24.")
    ] = None,
    channels: Annotated[str | None, Option(help="Flow: its axes, with signs, such as u,-v.")] = None,
    check: Annotated[Path | None, Option(help="Flow: its video or frames, to catch a flipped axis.")] = None,
    animation: Annotated[str | None, Option(help="Scene: which of a glTF's clips to play.")] = None,
    up: Annotated[str | None, Option(help="Scene: a BVH's up axis, y or z. Default: by its pose.")] = None,
    framing: Annotated[str | None, Option(help="Scene: auto, follow, fixed or world.")] = None,
    environment: Annotated[str | None, Option(help="Scene: auto, none, floor, or another setting.")] = None,
) -> None:
    """Make, convert or draw optical flow."""
    from ...flow.measure import summarise
    from ..flow_output import Output, check_spares
    from ..flow_sources import Request, make_flow

    target = Output(output, colors and colors.value)
    request = Request(
        source, camera, None if size is None else parse_size(size), frames, fps,
        depth, depth_kind, depth_range, same_unit or None, tracks, mask,
        start, quality, source_fps, channels, check, animation, up, framing, environment,
    )  # fmt: skip
    check_spares(target.path, request.files)
    with progress_bar("flow") as progress:
        flow, still = make_flow(request, progress)
    with progress_bar("writing") as progress:
        written = target.write(flow, still, progress)
    names = written[0] if len(written) == 1 else f"{written[0]} to {written[-1].name}"
    typer.echo(f"Wrote {names}: {summarise(flow)}")
