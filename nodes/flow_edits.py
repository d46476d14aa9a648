"""Changes to one flow: its frame, its timing and its vectors."""

import torch
from comfy_api.latest import io

from dynavid_core.flow import adjust, edit
from dynavid_core.limits import MAX_FRAMES, MAX_SIDE

from .flow_common import flow_result, number
from .host.images import from_mask
from .host.progress import node_progress
from .motion import MotionWire, as_flow
from .sockets import FLOW_CATEGORY, FlowIO

_FLOW = FlowIO.Input("flow", tooltip="The motion to change.")


def _pixels(name: str, tooltip: str) -> io.Int.Input:
    return io.Int.Input(name, default=0, min=0, max=MAX_SIDE, tooltip=tooltip)


class ReframeFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        size = "In pixels. 0 keeps the shape, or the size if both are 0."
        return io.Schema(
            node_id="ReframeFlow",
            display_name="Reframe Flow",
            category=FLOW_CATEGORY,
            description="Crops, resizes and mirrors motion, in that order. "
            "The vectors scale with the picture.",
            search_aliases=["resize flow", "crop flow", "mirror flow", "flip flow"],
            inputs=[
                _FLOW,
                _pixels("width", size),
                _pixels("height", size),
                io.Combo.Input(
                    "fit",
                    options=["cover", "stretch"],
                    tooltip="To another shape: keep the middle, or distort.",
                ),
                io.Combo.Input(
                    "mirror",
                    options=["none", "horizontal", "vertical", "both"],
                    tooltip="Which way to flip it.",
                ),
                *(
                    _pixels(f"crop_{side}", f"Pixels to cut from the {side}, before resizing.")
                    for side in ("left", "top", "right", "bottom")
                ),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        flow: MotionWire,
        width: int,
        height: int,
        fit: str,
        mirror: str,
        crop_left: int,
        crop_top: int,
        crop_right: int,
        crop_bottom: int,
    ) -> io.NodeOutput:
        clip = flow.clip
        box = crop_left, crop_top, clip.width - crop_left - crop_right, clip.height - crop_top - crop_bottom
        framed = edit.reframe(
            as_flow(flow),
            box,
            (width, height),
            stretch=fit == "stretch",
            flip=(mirror in ("horizontal", "both"), mirror in ("vertical", "both")),
            progress=node_progress(),
        )
        return flow_result(framed)


class RetimeFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="RetimeFlow",
            display_name="Retime Flow",
            category=FLOW_CATEGORY,
            description="Trims motion, and changes its speed or frame rate by following each "
            "point through it.",
            search_aliases=["trim flow", "slow motion", "speed up", "frame rate"],
            inputs=[
                _FLOW,
                io.Int.Input("start", default=0, min=0, max=MAX_FRAMES, tooltip="Frames to skip."),
                io.Int.Input(
                    "length",
                    default=0,
                    min=0,
                    max=MAX_FRAMES,
                    tooltip="Frames of the result. 0 is all there is.",
                ),
                number("fps", 0, 0, 1000, 1, "Frames a second of the result. 0 keeps the rate."),
                number(
                    "speed", 1, 0, 1000, 0.05, "Times as fast. 0 fits all of the motion into `length` frames."
                ),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, flow: MotionWire, start: int, length: int, fps: float, speed: float) -> io.NodeOutput:
        rest, fps = edit.trim(as_flow(flow), start=start), fps or flow.clip.fps
        if speed == 0:
            return flow_result(edit.stretch_time(rest, length or rest.clip.frames, fps, node_progress()))
        return flow_result(edit.retime(rest, fps, length or None, speed, node_progress()))


class AdjustFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="AdjustFlow",
            display_name="Adjust Flow",
            category=FLOW_CATEGORY,
            description="Smooths, scales and masks motion, and adds noise, in that order.",
            search_aliases=["flow gain", "smooth flow", "mask flow", "flow noise"],
            inputs=[
                _FLOW,
                number("gain", 1, -adjust.MAX_GAIN, adjust.MAX_GAIN, 0.05, "Multiplies every vector."),
                number(
                    "smooth_pixels",
                    0,
                    0,
                    adjust.MAX_SMOOTHING,
                    0.5,
                    "A Gaussian blur's standard deviation, in pixels.",
                ),
                number("smooth_frames", 0, 0, adjust.MAX_SMOOTHING, 0.5, "The same through time, in frames."),
                io.Boolean.Input("add_noise", default=False, tooltip="To test how much a model forgives."),
                number(
                    "snr_db",
                    20,
                    adjust.MIN_SNR_DB,
                    adjust.MAX_SNR_DB,
                    1,
                    "The motion's power over the noise's, in decibels.",
                ),
                io.Int.Input(
                    "noise_id",
                    default=0,
                    min=0,
                    max=2**31,
                    tooltip="The seed of the noise. The same number gives the same noise.",
                ),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="Where the motion is kept: one mask, or one for each frame.",
                ),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        flow: MotionWire,
        gain: float,
        smooth_pixels: float,
        smooth_frames: float,
        add_noise: bool,
        snr_db: float,
        noise_id: int,
        mask: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        adjusted = adjust.adjust(
            as_flow(flow),
            gain=gain,
            smooth_pixels=smooth_pixels,
            smooth_frames=smooth_frames,
            masks=None if mask is None else from_mask(mask),
            snr_db=snr_db if add_noise else None,
            seed=noise_id,
            progress=node_progress(),
        )
        return flow_result(adjusted)


NODES = [ReframeFlow, RetimeFlow, AdjustFlow]
