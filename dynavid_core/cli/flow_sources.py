"""The sources of `dynavid flow`."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from ..camera.moves import DENSE_POSES, NOMINAL_SECONDS
from ..clip import Clip
from ..errors import DynaVidError
from ..flow.drag import drag_flow
from ..flow.edit import conform, frames_at
from ..flow.estimate import Dis, Quality
from ..flow.field import Flow
from ..flow.files import DEFAULT_FPS, read_flow
from ..flow.from_video import frames_flow, video_flow
from ..flow.measure import check_against_frames
from ..flow.tracks import read_tracks
from ..pictures import IMAGE_SUFFIXES, cover, cover_box, read_image, read_mask
from ..progress import Progress
from ..scene.any_camera import load_any_camera
from ..scene.depth import DEFAULT_DEPTH_RANGE, DepthKind
from ..scene.depth_cutout import cutout_depth
from ..scene.depth_files import read_depth
from ..scene.depth_flow import still_flow, still_size
from ..scene.depth_reshoot import reshoot
from ..scene.mocap import Up
from ..scene.source import scene_flow
from ..scene.staging import Framing, Staging
from ..sequence import files_from, files_of
from ..video import read_video
from .file_kinds import kind_of

_SCENE_SIZE = (1280, 704)
_STILL_FRAMES = 81
_CHECKED_FRAMES = 48

Made = tuple[Flow, np.ndarray | None]
"""The flow, and the still that it moves if there is one."""


@dataclass(frozen=True)
class Request:
    """The command's options. None is an option that was not given."""

    source: str
    camera: str | None
    size: tuple[int, int] | None
    frames: int | None
    fps: float | None
    depth: Path | None
    depth_kind: str | None
    depth_range: float | None
    same_unit: bool | None
    tracks: Path | None
    mask: Path | None
    start: float | None
    quality: str | None
    source_fps: float | None
    channels: str | None
    check: Path | None
    animation: str | None
    up: str | None
    framing: str | None
    environment: str | None

    def __post_init__(self) -> None:
        for fps in (self.fps, self.source_fps):
            Clip(*(self.size or (1, 1)), self.frames or 2, DEFAULT_FPS if fps is None else fps)

    @property
    def files(self) -> list[Path]:
        named = (self.source, self.camera, self.depth, self.tracks, self.mask, self.check)
        return [Path(name) for name in named if name]

    def allow(self, what: str, *options: str) -> None:
        """Refuse any other option, which would be ignored."""
        for name, value in vars(self).items():
            if value is not None and name not in ("source", "size", "frames", "fps", *options):
                raise DynaVidError(f"--{name.replace('_', '-')} does not apply to {what}. Leave it out.")

    def conformed(self, flow: Flow, progress: Progress) -> Flow:
        """At the size, length and rate asked for, and under the camera if there is one."""
        fps = self.fps or flow.fps
        size = self.size or (flow.clip.width, flow.clip.height)
        clip = Clip(*size, self.frames or max(frames_at(flow, fps), 2), fps)
        camera = None if self.camera is None else load_any_camera(self.camera, clip.frames, fps)
        flow = conform(flow, clip, progress)
        return flow if camera is None else reshoot(flow, camera, progress=progress)


def make_flow(request: Request, progress: Progress) -> Made:
    kind = (
        "flow"
        if request.channels and Path(request.source).suffix in (".npy", ".npz")
        else kind_of(request.source)
    )
    if kind in _REFUSALS:
        raise DynaVidError(f"{Path(request.source).name} {_REFUSALS[kind]}")
    source = _dragged if kind == "picture" and request.tracks else _SOURCES[kind]
    return source(request, progress)


def _scene(request: Request, progress: Progress) -> Made:
    request.allow("a scene", "camera", "start", "animation", "up", "framing", "environment")
    fps = request.fps or DEFAULT_FPS
    timing = (request.frames, fps) if request.frames else (DENSE_POSES, (DENSE_POSES - 1) / NOMINAL_SECONDS)
    flow = scene_flow(
        request.source,
        None if request.camera is None else load_any_camera(request.camera, *timing),
        *(request.size or _SCENE_SIZE),
        request.frames,
        fps,
        start=request.start or 0,
        animation=request.animation or "",
        up=cast(Up, request.up or "auto"),
        staging=Staging(cast(Framing, request.framing or "auto"), environment=request.environment or "auto"),
        progress=progress,
    )
    return flow, None


def _still(request: Request, progress: Progress) -> Made:
    request.allow(
        "a still",
        "camera",
        "depth_range",
        *(("depth", "depth_kind", "same_unit") if request.depth else ("mask",)),
    )
    if request.camera is None:
        raise DynaVidError("A still has no motion of its own. Give it --camera pan:20, or --tracks FILE.")
    picture = read_image(Path(request.source))
    picture_size = picture.shape[1], picture.shape[0]
    clip = Clip(
        *(request.size or still_size(*picture_size)),
        request.frames or _STILL_FRAMES,
        request.fps or DEFAULT_FPS,
    )
    depth, depth_range = None, DEFAULT_DEPTH_RANGE if request.depth_range is None else request.depth_range
    if request.depth:
        depth = read_depth(request.depth, cast(DepthKind, request.depth_kind or "auto"), depth_range)
    elif request.mask:
        depth = cutout_depth(read_mask(request.mask), *picture_size, depth_range)
    camera = load_any_camera(request.camera, clip.frames, clip.fps)
    same_unit = bool(request.same_unit)
    return still_flow(
        depth, camera, clip, picture_size=picture_size, same_unit=same_unit, progress=progress
    ), picture


def _dragged(request: Request, progress: Progress) -> Made:
    request.allow("a still with tracks", "tracks", "mask", "source_fps")
    assert request.tracks
    picture, tracks = read_image(Path(request.source)), read_tracks(request.tracks)
    height, width = picture.shape[:2]
    size = request.size or still_size(width, height)
    left, top, kept_width, _ = cover_box(width, height, *size)
    mask = None if request.mask is None else read_mask(request.mask)
    fps = request.source_fps or request.fps or DEFAULT_FPS
    flow = drag_flow((tracks - [left, top]) * size[0] / kept_width, *size, fps, mask, progress=progress)
    return request.conformed(flow, progress), picture


def _video(request: Request, progress: Progress) -> Made:
    request.allow("a video", "camera", "start", "quality")
    flow = video_flow(
        Path(request.source),
        size=request.size,
        frames=request.frames,
        fps=request.fps,
        start=request.start or 0,
        estimator=Dis(cast(Quality, request.quality or "medium")),
        progress=progress,
    )
    return request.conformed(flow, progress), None


def _pictures(request: Request, progress: Progress) -> Made:
    request.allow("numbered pictures", "camera", "quality", "source_fps")
    files = files_of(Path(request.source), IMAGE_SUFFIXES)
    height, width, _ = read_image(files[0]).shape
    flow = frames_flow(
        map(read_image, files),
        len(files),
        request.source_fps or request.fps or DEFAULT_FPS,
        size=request.size or (width, height),
        frames=request.frames,
        fps=request.fps,
        estimator=Dis(cast(Quality, request.quality or "medium")),
        progress=progress,
    )
    return request.conformed(flow, progress), None


def _flow_file(request: Request, progress: Progress) -> Made:
    request.allow("a flow file", "camera", "source_fps", "channels", "check")
    flow = read_flow(
        Path(request.source),
        fps=request.source_fps or request.fps,
        channels=request.channels or "",
        max_frames=None if request.fps else request.frames,
        progress=progress,
    )
    if request.check:
        count, size = min(flow.clip.frames, _CHECKED_FRAMES), (flow.clip.width, flow.clip.height)
        if kind_of(str(request.check)) == "video":
            frames = read_video(request.check, max_frames=count, size=size)[0]
        else:
            files = (
                files_from(request.check)
                if request.check.is_file()
                else files_of(request.check, IMAGE_SUFFIXES)
            )
            frames = np.stack([cover(read_image(file), *size) for file in files[:count]])
        logging.getLogger(__name__).warning(check_against_frames(flow, frames))
    return request.conformed(flow, progress), None


_SOURCES: dict[str, Callable[[Request, Progress], Made]] = {
    "scene": _scene,
    "picture": _still,
    "video": _video,
    "pictures": _pictures,
    "flow": _flow_file,
    "exr": _flow_file,
}
_REFUSALS = {
    "camera": "is a camera, which has no flow until it films something. Give a scene or a still, "
    "and it as --camera.",
    "depth": "is a depth map. Give its picture as the source, and it as --depth.",
    "tracks": "looks like point tracks: positions, not motion. Give their picture as the source, "
    "and it as --tracks.",
    "model": "is not a DynaVid flow file. Choose one that DynaVid saved.",
}
