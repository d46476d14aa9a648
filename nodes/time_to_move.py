"""Motion for stock Wan2.2-5B, which needs no extra weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from comfy_api.latest import io

from dynavid_core.guides.framing import WAN_5B, describe_fit
from dynavid_core.guides.pinning import MINI_WINDOW, WAN_WINDOW, Window, cell_weights
from dynavid_core.model.pairing import check_kind
from dynavid_core.model.signals import video_clip
from dynavid_core.model.spec import Header

from .host.images import from_image, from_mask, to_image, to_mask
from .host.model import model_header
from .host.pinning import Pin, attach_pin, check_pinnable
from .host.preview import preview
from .host.progress import node_progress
from .host.vae import check_vae, encode_pictures
from .motion import MotionWire, as_flow
from .signals import size_inputs
from .sockets import GUIDE_CATEGORY, FlowIO

_STOCK_WAN = Header(kind="video")


def _noise_input(name: str, tooltip: str) -> io.Input:
    return io.Float.Input(name, default=0.0, min=0.0, max=0.999, step=0.001, tooltip=tooltip)


class TimeToMove(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FlowTimeToMove",
            display_name="Time-to-Move from Flow",
            category=GUIDE_CATEGORY,
            description="Makes stock Wan2.2-5B follow a flow in any sampler, by way of a warped still.",
            search_aliases=["ttm", "warp guide", "wan 5b motion control"],
            inputs=[
                io.Model.Input("model", tooltip="Stock Wan2.2-5B, or mini's video model."),
                io.Vae.Input("vae", tooltip="That model's VAE."),
                FlowIO.Input("flow", tooltip="Any size and rate. A fast figure needs one with depth."),
                io.Image.Input("start_image", tooltip="The video's first frame, framed as the flow's is."),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="The part of the start image that must follow the flow. Without it, all must.",
                ),
                _noise_input(
                    "start_noise",
                    "The noise level (sigma) that sampling starts at. Lower keeps more of the whole guide. "
                    f"0 is the model's default: {WAN_WINDOW.start} for Wan.",
                ),
                _noise_input(
                    "release_noise",
                    "The noise level (sigma) down to which the guide is held. Lower follows the motion more "
                    "closely, and keeps more of the warp's flaws. "
                    f"0 is the model's default: {WAN_WINDOW.release} for Wan.",
                ),
                *size_inputs("the flow's shape and duration, at the size and length that the model knows"),
            ],
            outputs=[
                io.Model.Output("model", tooltip="For the sampler, with the latent."),
                io.Latent.Output("latent"),
                io.Image.Output("guide", tooltip="The start image, pushed along the flow."),
                io.Mask.Output("guide_mask", tooltip="1 where the guide is held."),
                io.Float.Output("fps", tooltip="For Create Video."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        vae: Any,
        flow: MotionWire,
        start_image: torch.Tensor,
        start_noise: float,
        release_noise: float,
        width: int,
        height: int,
        frames: int,
        mask: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        from dynavid_core.guides.guide_video import warped_guide

        check_pinnable(model)
        header = model_header(model) or _STOCK_WAN
        check_kind(header, "video")
        check_vae(vae, header)
        if header is _STOCK_WAN:
            clip = WAN_5B.clip_for(flow.clip, width, height, frames)
        else:
            clip = video_clip(flow.clip, header, width, height, frames)
        usual = MINI_WINDOW if header.codec == "mini" else WAN_WINDOW
        window = usual.changed(start_noise, release_noise)

        still, region = from_image(start_image[:1])[0], None if mask is None else from_mask(mask)[0]
        guide, held = warped_guide(still, as_flow(flow), clip, region, node_progress())
        samples = encode_pictures(vae, to_image(guide)).float()
        free = torch.ones_like(samples[:, :1])
        free[:, :, 0] = 0
        return io.NodeOutput(
            attach_pin(model, Pin(samples, torch.from_numpy(cell_weights(held)), window)),
            {"samples": samples, "noise_mask": free},
            to_image(guide),
            to_mask(held),
            clip.fps,
            ui=preview(
                _dimmed(guide, held),
                clip.fps,
                f"{clip}. {describe_fit(flow.clip, clip)} {_hold(held, window)}",
            ),
        )


def _dimmed(guide: np.ndarray, held: np.ndarray) -> Iterator[np.ndarray]:
    return (picture * (0.3 + 0.7 * mask)[..., None] for picture, mask in zip(guide, held, strict=True))


def _hold(held: np.ndarray, window: Window) -> str:
    return (
        f"The guide holds {held.mean():.0%} of the video and {held[-1].mean():.0%} of its last frame, "
        f"from {window}. The model invents what is dimmed."
    )


NODES = [TimeToMove]
