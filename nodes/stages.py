"""DynaVid's two stages: a prompt and a camera to flow, and flow to video."""

from typing import Any

import torch
from comfy_api.latest import io

from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.pairing import check_motion_model
from dynavid_core.model.schedule import SHORTCUTS, SPEED_NAMES, Speed
from dynavid_core.model.signals import fit_camera
from dynavid_core.model.spec import Header

from .host.branch import LoadedBranch
from .host.control import Control, attach_control
from .host.images import from_image, to_image
from .host.mini import describe_mini_prompt
from .host.model import check_architecture, check_conditioning, model_header, with_shift
from .host.preview import preview
from .host.sampling import SAMPLER_NAMES, SCHEDULER_NAMES, Sampling, sample
from .host.vae import check_vae, decode_pictures, encode_pictures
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


def _stock_inputs(model_tooltip: str) -> list[io.Input]:
    return [
        io.Model.Input("model", tooltip=model_tooltip),
        io.Conditioning.Input("positive", tooltip="The prompt. Give both stages the same one."),
        io.Conditioning.Input("negative", tooltip="What to steer away from. It is unused at a cfg of 1."),
        vae_input(),
    ]


def _sampling_inputs() -> list[io.Input]:
    own = "0 takes it from the checkpoint."
    return [
        io.Int.Input(
            "seed",
            default=42,
            min=0,
            max=2**64 - 1,
            control_after_generate=True,
            tooltip="Chooses the noise. The paper gives both stages the same seed.",
        ),
        io.Int.Input("steps", default=0, min=0, max=1000, tooltip=f"Sampling steps. {own}"),
        io.Float.Input(
            "cfg", default=0.0, min=0.0, max=100.0, step=0.1, tooltip=f"Prompt guidance; 1 is none. {own}"
        ),
        io.Combo.Input(
            "speed",
            options=list(SPEED_NAMES),
            tooltip="paper: the published recipe. fast: the same steps, reusing work between them.",
        ),
        io.Combo.Input(
            "sampler_name",
            options=SAMPLER_NAMES,
            default="uni_pc",
            advanced=True,
            tooltip="The solver, as in KSampler. The paper uses UniPC.",
        ),
        io.Combo.Input(
            "scheduler",
            options=SCHEDULER_NAMES,
            default="simple",
            advanced=True,
            tooltip="The spacing of the noise levels, as in KSampler.",
        ),
    ]


def _sampling(header: Header, steps: int, cfg: float, speed: Speed, **others: Any) -> Sampling:
    """The inputs that both stages share, with each 0 filled in from the checkpoint."""
    sampling = Sampling(
        steps=steps or header.steps, cfg=cfg or header.cfg, shortcuts=SHORTCUTS[speed], **others
    )
    check_conditioning(sampling.positive + sampling.negative, header)
    return sampling


def _report(model: Any, clip: Clip, sampling: Sampling, notes: list[str]) -> dict[str, Any]:
    shift = model.get_model_object("model_sampling").shift
    steps = f"{sampling.steps} step{'s' * (sampling.steps != 1)}"
    lines = [f"{clip}.", f"{steps}, cfg {sampling.cfg:g}, shift {shift:g}.", *notes]
    return preview(text="\n".join(lines))


class MotionGen(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidMotionGen",
            display_name="DynaVid Motion Generator",
            category=GENERATE_CATEGORY,
            description="Stage 1: invents motion, as optical flow, from a prompt and optionally a camera.",
            search_aliases=["text to flow", "stage 1"],
            inputs=[
                *_stock_inputs("A DynaVid motion model, or Wan2.2-5B with a DynaVid motion LoRA."),
                CameraIO.Input("camera", optional=True, tooltip="Its whole move is spread over the clip."),
                BranchIO.Input("camera_branch", optional=True, tooltip="Needed with a camera."),
                *size_inputs("the checkpoint"),
                strength_input("camera_strength"),
                *_sampling_inputs(),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        vae: Any,
        width: int,
        height: int,
        frames: int,
        camera_strength: float,
        camera: CameraPath | None = None,
        camera_branch: LoadedBranch | None = None,
        **shared: Any,
    ) -> io.NodeOutput:
        header = check_motion_model(model_header(model))
        check_architecture(model, header)
        if camera_branch is not None:
            check_branch(model, camera_branch, "camera_branch")
        if camera is not None:
            if camera_branch is None:
                raise DynaVidError("A camera needs its branch. Connect camera_branch, or remove the camera.")
            header = camera_branch.header
        check_vae(vae, header)
        sampling = _sampling(header, **shared)
        clip = header.clip(width, height, frames)

        model = with_shift(model, header.shift)
        notes = []
        if camera is not None and camera_branch is not None and camera_strength:
            signal = camera_branch.encode_camera(fit_camera(camera, header, clip), clip)
            control = Control(camera_branch, signal, camera_strength, header.control_cutoff)
            model = attach_control(model, control, sampling.shortcuts)
        elif camera_branch is not None:
            notes.append("No camera is in effect, so the model chose its own.")
        notes += describe_mini_prompt(sampling.positive, ["action"])
        motion = LatentMotion(sample(model, clip, sampling), vae, header, clip)
        return io.NodeOutput(to_wire(motion), ui=_report(model, clip, sampling, notes))


class FlowGuidedVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FlowGuidedVideo",
            display_name="Flow-Guided Video",
            category=GENERATE_CATEGORY,
            description="Stage 2: makes a video that moves as the flow does, and looks as the prompt says.",
            search_aliases=["flow to video", "stage 2", "dynavid"],
            inputs=[
                *_stock_inputs("Stock Wan2.2-5B, or mini's video model."),
                FlowIO.Input("flow", tooltip="Any flow. It is scaled, cropped and retimed to the video."),
                BranchIO.Input("flow_branch", tooltip="The flow branch that was trained on this model."),
                io.Image.Input(
                    "start_image", optional=True, tooltip="One picture, cropped to be the first frame."
                ),
                *size_inputs("the flow, up to what the checkpoint was trained at"),
                strength_input("flow_strength"),
                *_sampling_inputs(),
            ],
            outputs=[io.Image.Output("frames"), io.Latent.Output("latent"), io.Float.Output("fps")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        vae: Any,
        flow: MotionWire,
        flow_branch: LoadedBranch,
        width: int,
        height: int,
        frames: int,
        flow_strength: float,
        start_image: torch.Tensor | None = None,
        **shared: Any,
    ) -> io.NodeOutput:
        header = flow_branch.header
        check_branch(model, flow_branch, "flow_branch")
        check_vae(vae, header)
        sampling = _sampling(header, **shared)
        clip = clip_for_flow(flow, header, width, height, frames)

        model = with_shift(model, header.shift)
        notes = [describe_flow(flow, header, clip) if flow_strength else "The flow is off, at strength 0."]
        if flow_strength:
            signal = flow_signal(model, vae, flow, header, clip)
            control = Control(flow_branch, signal, flow_strength, header.control_cutoff)
            model = attach_control(model, control, sampling.shortcuts)
        first_frame = None if start_image is None else _encode_start(vae, start_image, clip)
        if start_image is not None and len(start_image) > 1:
            notes.append(f"The first of {len(start_image)} start images was used.")
        notes += describe_mini_prompt(sampling.positive, ["colour", "setting"] if start_image is None else [])
        samples = sample(model, clip, sampling, first_frame)
        shown = _report(model, clip, sampling, notes)
        return io.NodeOutput(decode_pictures(vae, samples), {"samples": samples}, clip.fps, ui=shown)


def _encode_start(vae: Any, image: torch.Tensor, clip: Clip) -> torch.Tensor:
    from dynavid_core.pictures import cover

    return encode_pictures(vae, to_image(cover(from_image(image[:1]), clip.width, clip.height)))


NODES = [MotionGen, FlowGuidedVideo]
