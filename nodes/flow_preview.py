"""A flow as a video to look at."""

import uuid
from pathlib import Path

import folder_paths
import torch
from comfy_api.latest import InputImpl, io, ui

from dynavid_core.guides.warp_preview import VIEWS, Preview, View
from dynavid_core.limits import MAX_SIDE
from dynavid_core.video import write_video

from .host.files import saved_result
from .host.images import from_image
from .host.preview import preview
from .host.progress import node_progress
from .motion import MotionWire, as_flow
from .sockets import FLOW_CATEGORY, FlowIO


class PreviewFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="PreviewFlow",
            display_name="Preview Flow",
            category=FLOW_CATEGORY,
            description="Plays a motion before any sampling: as colours, as arrows, "
            "or by pushing a still along it.",
            search_aliases=["view motion", "arrows", "warp image", "animatic"],
            inputs=[
                FlowIO.Input("flow", tooltip="The motion to show."),
                io.Combo.Input(
                    "view",
                    options=list(VIEWS),
                    tooltip="auto pushes the still if there is one, or draws colours.",
                ),
                io.Int.Input(
                    "longest_side",
                    default=832,
                    min=0,
                    max=MAX_SIDE,
                    step=16,
                    tooltip="In pixels. A larger motion is shown smaller, and sooner. 0 never shrinks it.",
                ),
                io.Image.Input(
                    "still", optional=True, tooltip="The first frame. It is cropped to the motion."
                ),
            ],
            outputs=[io.Video.Output("video", tooltip="What the node plays, for Save Video.")],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls, flow: MotionWire, view: View, longest_side: int, still: torch.Tensor | None = None
    ) -> io.NodeOutput:
        picture = None if still is None else from_image(still[:1])[0]
        frames = Preview(as_flow(flow), view, picture, longest_side, node_progress())
        path = Path(folder_paths.get_temp_directory()) / f"dynavid_{uuid.uuid4().hex}.mp4"
        write_video(path, frames, flow.clip.fps, preset="superfast")
        shown = preview(text=frames.text) | ui.PreviewVideo([saved_result(path)]).as_dict()
        return io.NodeOutput(InputImpl.VideoFromFile(str(path)), ui=shown)


NODES = [PreviewFlow]
