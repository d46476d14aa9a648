"""Both stages in pieces, for graphs that use a sampler of their own."""

from typing import Any

from comfy_api.latest import io

from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import LATENT_CHANNELS
from dynavid_core.errors import DynaVidError
from dynavid_core.model.pairing import check_motion_model
from dynavid_core.model.signals import fit_camera

from .host.branch import LoadedBranch
from .host.control import Control, attach_control
from .host.model import model_header, with_shift
from .host.preview import preview
from .host.sampling import empty_latent, pixel_size
from .host.vae import check_vae
from .motion import LatentMotion, MotionWire, to_wire
from .signals import (
    check_branch,
    clip_for_flow,
    describe_flow,
    flow_signal,
    size_inputs,
    strength_input,
    vae_input,
)
from .sockets import GENERATE_CATEGORY, BranchIO, CameraIO, FlowIO


class ApplyBranch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidApplyBranch",
            display_name="Apply DynaVid Branch",
            category=GENERATE_CATEGORY,
            description="Makes a model follow a flow or a camera in any stock sampler.",
            inputs=[
                io.Model.Input("model", tooltip="The model that the branch was trained on."),
                BranchIO.Input("branch", tooltip="A flow branch or a camera branch."),
                vae_input(),
                FlowIO.Input("flow", optional=True, tooltip="For a flow branch."),
                CameraIO.Input("camera", optional=True, tooltip="For a camera branch."),
                *size_inputs("the flow or the checkpoint"),
                strength_input("strength"),
                io.Float.Input(
                    "start_percent",
                    default=0.0,
                    min=0.0,
                    max=1.0,
                    step=0.01,
                    tooltip="The share of sampling, from 0 to 1, at which the branch starts.",
                ),
                io.Float.Input(
                    "end_percent",
                    default=1.0,
                    min=0.0,
                    max=1.0,
                    step=0.01,
                    tooltip="The share of sampling, from 0 to 1, after which the branch stops.",
                ),
                io.Boolean.Input(
                    "use_cutoff",
                    default=True,
                    tooltip="Also stop at the checkpoint's own cut-off, as the stage nodes do.",
                ),
            ],
            outputs=[
                io.Model.Output("model"),
                io.Latent.Output("latent", tooltip="Empty, and of the control's size."),
                io.Int.Output("width"),
                io.Int.Output("height"),
                io.Int.Output("frames"),
                io.Float.Output("fps"),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        branch: LoadedBranch,
        vae: Any,
        width: int,
        height: int,
        frames: int,
        strength: float,
        start_percent: float,
        end_percent: float,
        use_cutoff: bool,
        flow: MotionWire | None = None,
        camera: CameraPath | None = None,
    ) -> io.NodeOutput:
        header = branch.header
        if (flow is None) == (camera is None):
            raise DynaVidError(
                "Connect one control: a flow for a flow branch, or a camera for a camera branch."
            )
        check_branch(model, branch, "camera_branch" if flow is None else "flow_branch")
        check_vae(vae, header)
        model = with_shift(model, header.shift)
        cutoff = header.control_cutoff if use_cutoff else 0.0
        if (
            start_percent >= end_percent
            or model.get_model_object("model_sampling").percent_to_sigma(start_percent) < cutoff
        ):
            raise DynaVidError(
                f"The branch would never run: start_percent {start_percent:g} is past "
                "end_percent or the checkpoint's cut-off. Start earlier, or end later."
            )
        size = width, height, frames
        clip = header.clip(*size) if flow is None else clip_for_flow(flow, header, *size)
        if strength:
            if flow is not None:
                signal = flow_signal(model, vae, flow, header, clip)
            elif camera is not None:
                signal = branch.encode_camera(fit_camera(camera, header, clip), clip)
            model = attach_control(
                model, Control(branch, signal, strength, cutoff, start_percent, end_percent)
            )
        shown = preview(text=f"{clip}.\n{'' if flow is None else describe_flow(flow, header, clip)}")
        latent = {"samples": empty_latent(clip)}
        return io.NodeOutput(model, latent, clip.width, clip.height, clip.frames, clip.fps, ui=shown)


class LatentToFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidLatentToFlow",
            display_name="Latent to Flow",
            category=GENERATE_CATEGORY,
            description="Makes a flow of what a stock sampler drew from a motion model.",
            inputs=[
                io.Latent.Input("latent", tooltip="One finished clip from the sampler."),
                io.Model.Input(
                    "model", tooltip="The motion model, which knows the colour code and the rate."
                ),
                vae_input(),
            ],
            outputs=[FlowIO.Output("flow")],
        )

    @classmethod
    def execute(cls, latent: dict[str, Any], model: Any, vae: Any) -> io.NodeOutput:
        header, samples = check_motion_model(model_header(model)), latent["samples"]
        check_vae(vae, header)
        if samples.ndim != 5 or samples.shape[:2] != (1, LATENT_CHANNELS):
            raise DynaVidError(
                f"The latent has shape {list(samples.shape)}, not [1, {LATENT_CHANNELS}, t, h, w]. "
                "Give one clip that the motion model sampled; Latent From Batch picks one of several."
            )
        return io.NodeOutput(to_wire(LatentMotion(samples, vae, header, header.clip(*pixel_size(samples)))))


NODES = [ApplyBranch, LatentToFlow]
