"""One shot from files to files, for `generate` and `demo`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import typer

from ..flow.edit import conform
from ..flow.field import Flow
from ..flow.files import check_flow_name, read_flow, write_flow
from ..headless.model_folder import motion_stage, video_stage
from ..headless.pipeline import GeneratedMotion, Pipeline, Request
from ..mini.text import UNKNOWN_PROMPT, understood
from ..model.schedule import SHORTCUTS, Speed
from ..model.signals import flow_pictures
from ..pictures import read_image
from ..scene.any_camera import load_any_camera
from ..video import check_video_name, write_video
from .app import progress_bar
from .flow_output import check_spares


@dataclass(frozen=True)
class Shot:
    prompt: str
    model: Path
    camera: str | None = None
    flow: Path | None = None
    flow_fps: float = 0
    image: Path | None = None
    save_flow: Path | None = None
    beside_motion: bool = False


def shoot(shot: Shot, output: Path, speed: Speed = "paper", **settings: Any) -> None:
    """`settings` are `Request`'s. Inputs are checked first, since sampling can take a quarter of an hour."""
    request = Request(shot.prompt, shortcuts=SHORTCUTS[speed], **settings)
    check_video_name(output)
    if shot.save_flow:
        check_flow_name(shot.save_flow)
        check_spares(shot.save_flow, [shot.flow] if shot.flow else [])
    for path in filter(None, (output, shot.save_flow)):
        path.parent.mkdir(parents=True, exist_ok=True)
    header = video_stage(shot.model).header
    image = read_image(shot.image) if shot.image else None
    pipeline = Pipeline(shot.model)

    motion: Flow | GeneratedMotion
    if shot.flow:
        motion = read_flow(shot.flow, fps=shot.flow_fps or header.fps)
    else:
        stage = motion_stage(shot.model, with_camera=shot.camera is not None)
        clip = stage.header.clip(request.width, request.height, request.frames)
        camera = None if shot.camera is None else load_any_camera(shot.camera, clip.frames, clip.fps)
        with progress_bar("motion") as progress:
            motion = pipeline.generate_motion(request, camera, progress)
    clip = pipeline.video_clip(request, motion)
    if header.codec == "mini" and not understood(shot.prompt):
        typer.echo(UNKNOWN_PROMPT, err=True)

    def followed() -> Flow:
        return conform(motion if isinstance(motion, Flow) else motion.flow, clip)

    if shot.save_flow:
        write_flow(shot.save_flow, followed())
    with progress_bar("video") as progress:
        frames = pipeline.generate_video(request, motion, image, progress)
    if shot.beside_motion:
        frames = np.concatenate([flow_pictures(followed(), header).numpy(), frames], axis=2)
    write_video(output, frames, clip.fps)
    typer.echo(f"Wrote {output}: {clip}.")
