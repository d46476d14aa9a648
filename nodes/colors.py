"""Flow as pictures, and back."""

import torch
from comfy_api.latest import io

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.colors import CODE_NAMES, CodeName, ColorCode, estimate_scale
from dynavid_core.flow.field import Flow

from .flow_common import number
from .host.images import from_image, to_image
from .host.preview import preview
from .host.progress import node_progress
from .motion import MotionWire, as_flow, to_wire
from .sockets import FLOW_CATEGORY, FlowIO

_CODE = io.Combo.Input(
    "code",
    options=list(CODE_NAMES),
    tooltip="wide: the paper's colours, which darken to reach 16 times the scale. "
    "paper: speeds above the scale are clipped. linear: VideoJAM's, where still is black.",
)
_SCALE = number(
    "scale", 0, 0, 10_000, 0.1,
    "The speed of full colour, in pixels per frame. 0 is the code's standard scale for this size: "
    "29.5 at a width of 1280.",
)  # fmt: skip


def _color_code(name: CodeName, scale: float, clip: Clip) -> ColorCode:
    return ColorCode(name, scale) if scale else ColorCode.for_size(name, clip.width, clip.height)


class FlowToRGB(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FlowToRGB",
            display_name="Flow to RGB",
            category=FLOW_CATEGORY,
            description="Draws each flow field as a picture: hue is direction, and strength is speed.",
            search_aliases=["preview flow", "visualize optical flow"],
            inputs=[
                FlowIO.Input("flow", tooltip="A clip of T frames gives T-1 pictures."),
                _CODE,
                _SCALE,
                io.Boolean.Input(
                    "auto_scale",
                    default=False,
                    tooltip="Use the 99th percentile of this flow's speed instead of `scale`.",
                ),
            ],
            outputs=[io.Image.Output("pictures"), io.Float.Output("scale"), io.Float.Output("fps")],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, flow: MotionWire, code: CodeName, scale: float, auto_scale: bool) -> io.NodeOutput:
        motion = as_flow(flow)
        colors = _color_code(code, estimate_scale(motion.vectors) if auto_scale else scale, motion.clip)
        pictures = colors.encode(motion.vectors, progress=node_progress())
        shown = preview(pictures, motion.fps, f"{motion.clip}. Full colour is {colors.scale:.3g} px a frame.")
        return io.NodeOutput(to_image(pictures), colors.scale, motion.fps, ui=shown)


class RGBToFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="RGBToFlow",
            display_name="RGB to Flow",
            category=FLOW_CATEGORY,
            description="Reads flow back from pictures. Use the code and scale that drew them.",
            inputs=[
                io.Image.Input("pictures", tooltip="One picture for each step from a frame to the next."),
                _CODE,
                _SCALE,
                number("fps", 24, 0.01, 1000, 1, "The flow's frames per second."),
                io.Boolean.Input(
                    "drop_first",
                    default=False,
                    tooltip="For pictures decoded from a motion model's latent, whose first one is padding.",
                ),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, pictures: torch.Tensor, code: CodeName, scale: float, fps: float, drop_first: bool
    ) -> io.NodeOutput:
        fields = from_image(pictures)[int(drop_first) :]
        if len(fields) == 0:
            raise DynaVidError("No picture is left after the first. Give more, or turn drop_first off.")
        clip = Clip(fields.shape[2], fields.shape[1], len(fields) + 1, fps)
        colors = _color_code(code, scale, clip)
        flow = Flow(colors.decode(fields, node_progress()), fps)
        # Drawn again from the vectors, so that the preview shows what was understood.
        redrawn = (colors.encode(field[None])[0] for field in flow.vectors)
        return io.NodeOutput(to_wire(flow), ui=preview(redrawn, fps, f"{clip}."))


NODES = [FlowToRGB, RGBToFlow]
