"""Checks and control signals that the stage nodes share with Apply DynaVid Branch."""

from typing import Any

import torch
from comfy_api.latest import io

from dynavid_core.clip import Clip
from dynavid_core.guides.framing import describe_fit
from dynavid_core.limits import MAX_FRAMES, MAX_SIDE
from dynavid_core.model.pairing import check_branch_base, check_kind
from dynavid_core.model.signals import flow_pictures, video_clip
from dynavid_core.model.spec import Header, Kind

from .host.branch import LoadedBranch
from .host.model import check_architecture, model_header
from .host.progress import node_progress
from .host.vae import encode_pictures
from .motion import LatentMotion, MotionWire, as_flow


def size_inputs(zero_means: str) -> list[io.Input]:
    tooltip = f"0 takes it from {zero_means}."
    side = f"In pixels, a multiple of 32. {tooltip}"
    return [
        io.Int.Input("width", default=0, min=0, max=MAX_SIDE, step=32, tooltip=side),
        io.Int.Input("height", default=0, min=0, max=MAX_SIDE, step=32, tooltip=side),
        io.Int.Input(
            "frames", default=0, min=0, max=MAX_FRAMES, tooltip=f"4n+1, such as 17 or 121. {tooltip}"
        ),
    ]


def vae_input() -> io.Input:
    return io.Vae.Input("vae", tooltip="The Wan2.2 VAE, or mini's own.")


def strength_input(name: str) -> io.Input:
    tooltip = "Scales the branch's output. 1 is what it was trained at; at 0 it does not run."
    return io.Float.Input(name, default=1.0, min=0.0, max=10.0, step=0.05, tooltip=tooltip)


def check_branch(model: Any, branch: LoadedBranch, kind: Kind) -> None:
    check_kind(branch.header, kind)
    check_branch_base(branch.header, model_header(model))
    check_architecture(model, branch.header)


def clip_for_flow(wire: MotionWire, header: Header, width: int, height: int, frames: int) -> Clip:
    """The video that a flow guides. A generated flow keeps the size and length that stage 1 was asked for."""
    own = wire.clip
    if isinstance(wire.source, LatentMotion) and own.fps == header.fps:
        width, height, frames = width or own.width, height or own.height, frames or own.frames
    return video_clip(own, header, width, height, frames)


def flow_signal(model: Any, vae: Any, wire: MotionWire, header: Header, clip: Clip) -> torch.Tensor:
    """The flow branch's control: a normalised latent [1, 48, t, h, w]."""
    samples = _reusable_latent(wire, header, clip)
    if samples is None:
        samples = encode_pictures(vae, flow_pictures(as_flow(wire), header, clip, node_progress()))
    return model.model.process_latent_in(samples.float())


def describe_flow(wire: MotionWire, header: Header, clip: Clip) -> str:
    """What `flow_signal` makes of the flow, for the user."""
    if _reusable_latent(wire, header, clip) is not None and wire.clip == clip:
        return "The flow is stage 1's latent, used as it is."
    return describe_fit(wire.clip, clip)


def _reusable_latent(wire: MotionWire, header: Header, clip: Clip) -> torch.Tensor | None:
    source = wire.source
    if not isinstance(source, LatentMotion):
        return None
    # The VAE is causal, so the start of a latent is the latent of the start.
    samples = source.samples[:, :, : clip.latent_shape[1]]
    same_meaning = source.header.latent_meaning(clip.width) == header.latent_meaning(clip.width)
    return samples if same_meaning and samples.shape[1:] == clip.latent_shape else None
