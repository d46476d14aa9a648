"""Mini's codec and latent caches, made from its own shots."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import torch

from dynavid_core.clip import Clip
from dynavid_core.flow.field import Flow
from dynavid_core.mini.codec import MiniCodec
from dynavid_core.mini.text import embed
from dynavid_core.model.signals import flow_pictures
from dynavid_core.model.spec import Header

from ..data.store import CacheWriter
from .fit_codec import Example
from .footage import film, flow_of
from .scenes import CLIP, Shot, random_shot


def codec_examples(header: Header, shots: int) -> list[Example]:
    """Every shot's flow, and every second shot's video."""
    examples = []
    for seed in range(shots):
        footage = film(random_shot(seed, slow=seed % 3 > 0), smooth_edges=seed % 2 == 0)
        figure = torch.from_numpy(footage.figure)
        # Picture k of a flow shows the figure where frame k - 1 has it.
        moving = torch.cat([torch.zeros_like(figure[:1]), figure[:-1]])
        both = [(flow_pictures(footage.flow, header), moving), (footage.frames, figure)]
        examples += [
            Example((pictures * 255).round().byte(), mask) for pictures, mask in both[: 2 - seed % 2]
        ]
    return examples


def write_cache(
    folder: Path,
    header: Header,
    codec: MiniCodec,
    shots: Iterable[Shot],
    with_video: bool,
) -> None:
    """For stage 2, video and flow. For stage 1, cameras and flow at two sizes."""

    def encoded(flow: Flow, clip: Clip) -> torch.Tensor:
        return codec.encode(flow_pictures(flow, header, clip)).half()

    half = header.clip(CLIP.width // 2, CLIP.height // 2)
    with CacheWriter(folder, header) as cache:
        for number, shot in enumerate(shots):
            add = partial(cache.add, f"shot {number}", text=embed(shot.words), prompt=shot.caption)
            if with_video:
                footage = film(shot)
                add(CLIP, flow=encoded(footage.flow, CLIP), video=codec.encode(footage.frames).half())
            else:
                flow = flow_of(shot)
                for clip in (CLIP, half):
                    add(clip, flow=encoded(flow, clip), camera=shot.camera)
