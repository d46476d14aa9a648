"""Flow from a video, and from point tracks."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from comfy_api.latest import InputImpl, io

from dynavid_core.flow.drag import drag_flow
from dynavid_core.flow.estimate import QUALITIES, Quality
from dynavid_core.flow.field import Flow
from dynavid_core.flow.from_video import frames_flow, video_flow
from dynavid_core.limits import MAX_SIDE
from dynavid_core.pictures import cover, size_within
from dynavid_core.video import read_video, video_info

from .flow_common import estimator_for, flow_result, number
from .host.images import from_image, from_mask, to_image
from .host.progress import node_progress
from .sockets import FLOW_CATEGORY, FlowIO

_PICTURES_FPS = 24.0


def _file_flow(
    video: Any, longest_side: int, start: float, seconds: float, **options: Any
) -> tuple[Flow, np.ndarray]:
    """Streamed, because core's own decoding holds every frame at full size in float32."""
    trim_start, trim_seconds = video.get_active_trim_window()
    seconds = min(seconds, trim_seconds - start) if trim_seconds else seconds
    source, start = video.get_stream_source(), trim_start + start
    with tempfile.TemporaryDirectory() as folder:
        path = Path(source) if isinstance(source, str) else Path(folder) / "video"
        if not isinstance(source, str):
            path.write_bytes(source.getbuffer())
        info = video_info(path)
        size = size_within(info.width, info.height, longest_side)
        flow = video_flow(path, size=size, start=start, seconds=seconds, **options)
        return flow, read_video(path, max_frames=1, start=start, size=size)[0][0]


class FlowFromVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FlowFromVideo",
            display_name="Flow from Video",
            category=FLOW_CATEGORY,
            description="Measures the motion in a clip, with DIS, which needs no weights, or with RAFT.",
            search_aliases=["optical flow", "copy motion", "motion transfer", "raft"],
            inputs=[
                io.MultiType.Input("video", [io.Video, io.Image], tooltip="A video, or its frames."),
                number("start", 0, 0, 86_400, 0.1, "In seconds."),
                number("duration", 6, 0, 86_400, 0.1, "The most to take, in seconds. 0 is all of it."),
                number(
                    "fps",
                    0,
                    0,
                    1000,
                    1,
                    "Frames a second. A video is retimed to it, and 0 keeps its own rate. "
                    "Frames are taken to be at this rate, and 0 means 24.",
                ),
                io.Int.Input(
                    "longest_side",
                    default=1280,
                    min=0,
                    max=MAX_SIDE,
                    step=16,
                    tooltip="In pixels. A larger video is shrunk first. 0 never shrinks it.",
                ),
                io.Combo.Input(
                    "quality",
                    options=list(QUALITIES),
                    tooltip="DIS's preset. fast is coarser. RAFT ignores it.",
                ),
                io.Custom("OPTICAL_FLOW").Input(
                    "raft", optional=True, tooltip="From Load Optical Flow Model. Sharper, and much slower."
                ),
            ],
            outputs=[
                FlowIO.Output("flow"),
                io.Image.Output("first_frame", tooltip="The frame that the flow starts on, at its size."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        video: Any,
        start: float,
        duration: float,
        fps: float,
        longest_side: int,
        quality: Quality,
        raft: Any = None,
    ) -> io.NodeOutput:
        options: dict[str, Any] = {"estimator": estimator_for(raft, quality), "progress": node_progress()}
        seconds = duration or math.inf
        if isinstance(video, InputImpl.VideoFromFile):
            flow, first = _file_flow(video, longest_side, start, seconds, fps=fps or None, **options)
        else:
            parts = None if isinstance(video, torch.Tensor) else video.get_components()
            frames = from_image(video if parts is None else parts.images)
            rate = (fps or _PICTURES_FPS) if parts is None else float(parts.frame_rate)
            frames = frames[round(start * rate) :][: math.ceil(min(seconds * rate, len(frames)))]
            size = size_within(frames.shape[2], frames.shape[1], longest_side)
            flow = frames_flow(frames, len(frames), rate, size=size, fps=fps or None, **options)
            first = cover(frames[0], *size)
        return flow_result(flow, to_image(first))


class FlowFromTracks(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        size = "In pixels: the size that the tracks were made for."
        return io.Schema(
            node_id="FlowFromTracks",
            display_name="Flow from Tracks",
            category=FLOW_CATEGORY,
            description="Drags what a mask marks along point tracks, over a still background.",
            search_aliases=["drag object", "trajectory", "cut and drag"],
            inputs=[
                io.Tracks.Input("tracks", tooltip="One slides an object, two turn it, and more bend it."),
                io.Int.Input("width", default=832, min=1, max=MAX_SIDE, tooltip=size),
                io.Int.Input("height", default=480, min=1, max=MAX_SIDE, tooltip=size),
                number("fps", 16, 0.01, 1000, 1, "Frames a second."),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="The objects in the first frame. Without it, tracks drag discs.",
                ),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        tracks: dict[str, torch.Tensor],
        width: int,
        height: int,
        fps: float,
        mask: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        visible = tracks.get("track_visibility")
        flow = drag_flow(
            tracks["track_path"].float().cpu().numpy(),
            width,
            height,
            fps,
            mask=None if mask is None else from_mask(mask)[0],
            visible=None if visible is None else visible.bool().cpu().numpy(),
            progress=node_progress(),
        )
        return flow_result(flow)


NODES = [FlowFromVideo, FlowFromTracks]
