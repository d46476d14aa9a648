"""Mini's codec and latent caches, made from its own shots."""

from pathlib import Path

import torch

from dynavid_core.flow.edit import conform
from dynavid_core.mini.codec import MiniCodec
from dynavid_core.mini.text import MiniTextEncoder
from dynavid_core.model.schedule import Shortcuts
from dynavid_core.model.signals import flow_pictures
from dynavid_core.model.spec import Header
from dynavid_core.progress import Progress, no_progress

from ..data.store import CacheWriter
from .footage import film
from .scenes import CLIP, random_shot


def codec_clips(header: Header, shots: int) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """uint8 clips for the codec, two of video to each of flow, and each one's figure mask."""
    clips, figures = [], []
    for seed in range(shots):
        footage = film(random_shot(seed, improvised=seed % 3 == 0), smooth_edges=True)
        for pictures in (footage.frames, flow_pictures(footage.flow, header))[: 1 + seed % 2]:
            clips.append((pictures * 255).round().byte())
            figures.append(torch.from_numpy(footage.figure))
    return clips, figures


def write_cache(
    folder: Path,
    header: Header,
    codec: MiniCodec,
    shots: int,
    improvised: bool,
    progress: Progress = no_progress,
) -> None:
    """Improvised shots serve stage 2 alone, so they need no camera and no half-size flow."""
    text_encoder = MiniTextEncoder()
    half = Shortcuts(half_size_motion=True).motion_clip(CLIP, header)
    with CacheWriter(folder, header) as cache:
        for seed in range(shots):
            shot = random_shot(seed, improvised)
            footage, name, text = film(shot), f"shot {seed}", text_encoder.encode(shot.caption)
            video, flow = (
                codec.encode(p).half() for p in (footage.frames, flow_pictures(footage.flow, header))
            )
            camera = None if improvised else shot.camera
            cache.add(name, CLIP, text=text, video=video, flow=flow, camera=camera, prompt=shot.caption)
            if not improvised:
                small = codec.encode(flow_pictures(conform(footage.flow, half), header)).half()
                cache.add(name, half, text=text, flow=small, camera=camera, prompt=shot.caption)
            progress(seed + 1, shots)
