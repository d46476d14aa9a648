"""Checks and control signals that the stage nodes share with Apply DynaVid Branch."""

from typing import Any

import torch
from comfy_api.latest import io

from dynavid_core.clip import Clip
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
    return [
        io.Int.Input("width", default=0, min=0, max=MAX_SIDE, step=16, tooltip=tooltip),
        io.Int.Input("height", default=0, min=0, max=MAX_SIDE, step=16, tooltip=tooltip),
        io.Int.Input(
            "frames", default=0, min=0, max=MAX_FRAMES, tooltip=f"4n+1, such as 17 or 121. {tooltip}"
        ),
    ]


def strength_input(name: str) -> io.Input:
    tooltip = "Scales the branch's output. 1 is what it was trained at; at 0 it does not run."
    return io.Float.Input(name, default=1.0, min=0.0, max=10.0, step=0.05, tooltip=tooltip)


def check_branch(model: Any, branch: LoadedBranch, kind: Kind) -> None:
    check_kind(branch.header, kind)
    check_branch_base(branch.header, model_header(model))
    check_architecture(model, branch.header)


def clip_for_flow(wire: MotionWire, header: Header, width: int, height: int, frames: int) -> Clip:
    """The video that a flow guides. A generated flow keeps the size that stage 1 was asked for."""
    own = wire.clip
    if isinstance(wire.source, LatentMotion) and own.fps == header.fps:
        width, height = width or own.width, height or own.height
    return video_clip(own, header, width, height, frames)


def flow_signal(model: Any, vae: Any, wire: MotionWire, header: Header, clip: Clip) -> torch.Tensor:
    """The flow branch's control: a normalised latent [1, 48, t, h, w]."""
    samples = _reusable_latent(wire, header, clip)
    if samples is None:
        from dynavid_core.flow.edit import conform

        pictures = flow_pictures(conform(as_flow(wire), clip, node_progress()), header, node_progress())
        samples = encode_pictures(vae, pictures)
    return model.model.process_latent_in(samples.float())


def describe_flow(wire: MotionWire, header: Header, clip: Clip) -> str:
    """What `flow_signal` makes of the flow, for the user."""
    own = wire.clip
    if _reusable_latent(wire, header, clip) is not None:
        return "The flow is stage 1's latent, used as it is."
    changes = []
    if (own.width, own.height) != (clip.width, clip.height):
        same_shape = own.width * clip.height == own.height * clip.width
        changes.append(f"{'scaled' if same_shape else 'scaled and cropped'} from {own.width}x{own.height}")
    if own.fps != clip.fps:
        changes.append(f"retimed from {own.fps:g} fps")
    if own.times[-1] - clip.times[-1] > 0.99 / clip.fps:
        changes.append(f"cut to the first {clip.times[-1]:.2f} s of {own.times[-1]:.2f} s")
    return f"The flow was {', '.join(changes) or 'encoded as it is'}."


def _reusable_latent(wire: MotionWire, header: Header, clip: Clip) -> torch.Tensor | None:
    source = wire.source
    if not isinstance(source, LatentMotion) or source.samples.shape[1:] != clip.latent_shape:
        return None
    same_meaning = source.header.latent_meaning(clip.width) == header.latent_meaning(clip.width)
    return source.samples if same_meaning else None
