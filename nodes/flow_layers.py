"""Flows put together, and taken apart."""

import torch
from comfy_api.latest import io

from dynavid_core.camera.path import CameraPath
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.combine import concatenate, layer
from dynavid_core.flow.split import split, subject_masks
from dynavid_core.scene.depth_reshoot import reshoot

from .flow_common import flow_result
from .host.images import from_mask, to_mask
from .host.preview import preview
from .host.progress import node_progress
from .motion import MotionWire, as_flow, to_wire
from .sockets import FLOW_CATEGORY, CameraIO, FlowIO

_SHOT = FlowIO.Input("flow", tooltip="A shot's motion.")
_SUBJECT_MASK = io.Mask.Input(
    "mask",
    optional=True,
    tooltip="The subject: one mask, or one for each frame. Without it, what moves unlike the background.",
)


class CombineFlows(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="CombineFlows",
            display_name="Combine Flows",
            category=FLOW_CATEGORY,
            description="Layers one motion over another, adds them, or plays one after the other.",
            search_aliases=["layer flow", "concatenate flow", "composite flow", "add flow"],
            inputs=[
                FlowIO.Input("first", tooltip="Gives the result its size and rate."),
                FlowIO.Input("second", tooltip="Is resized and retimed to match."),
                io.Combo.Input(
                    "mode",
                    options=["over", "add", "after"],
                    tooltip="over: the second replaces the first where it moves. add: their sum. "
                    "after: the second starts on the first one's last frame.",
                ),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="Where the second applies: one mask, or one for each frame.",
                ),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, first: MotionWire, second: MotionWire, mode: str, mask: torch.Tensor | None = None
    ) -> io.NodeOutput:
        if mode == "after":
            if mask is not None:
                raise DynaVidError("A mask has no meaning for `after`. Disconnect it, or use over or add.")
            return flow_result(concatenate(as_flow(first), as_flow(second), node_progress()))
        masks = None if mask is None else from_mask(mask)
        return flow_result(
            layer(as_flow(first), as_flow(second), masks, add=mode == "add", progress=node_progress())
        )


class SplitFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SplitFlow",
            display_name="Split Camera and Subject",
            category=FLOW_CATEGORY,
            description="Takes a shot's motion apart into its camera's and its subject's, "
            "which add up to it.",
            search_aliases=["stabilize", "remove camera motion", "motion mask"],
            inputs=[_SHOT, _SUBJECT_MASK],
            outputs=[
                FlowIO.Output("camera", tooltip="The shot as if the subject stood still."),
                FlowIO.Output("subject", tooltip="What the subject adds. It is known only on the subject."),
                io.Mask.Output("mask", tooltip="The subject in each frame."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, flow: MotionWire, mask: torch.Tensor | None = None) -> io.NodeOutput:
        camera, subject = split(as_flow(flow), None if mask is None else from_mask(mask), node_progress())
        masks = subject_masks(subject)
        shown = preview(text=f"The subject is {masks.mean():.0%} of the picture on average.")
        return io.NodeOutput(to_wire(camera), to_wire(subject), to_mask(masks), ui=shown)


class ReplaceFlowCamera(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ReplaceFlowCamera",
            display_name="Replace Camera in Flow",
            category=FLOW_CATEGORY,
            description="Keeps a shot's subject and gives it another camera move.",
            search_aliases=["recamera", "reshoot", "recombine flow"],
            inputs=[
                _SHOT,
                io.MultiType.Input(
                    "camera", [CameraIO, FlowIO], tooltip="A camera move, or a flow to use as the background."
                ),
                _SUBJECT_MASK,
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, flow: MotionWire, camera: CameraPath | MotionWire, mask: torch.Tensor | None = None
    ) -> io.NodeOutput:
        move = camera if isinstance(camera, CameraPath) else as_flow(camera)
        return flow_result(
            reshoot(as_flow(flow), move, None if mask is None else from_mask(mask), node_progress())
        )


NODES = [CombineFlows, SplitFlow, ReplaceFlowCamera]
