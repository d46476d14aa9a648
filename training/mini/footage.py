"""Mini's shots rendered to what its codec takes."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from dynavid_core.clip import Clip
from dynavid_core.flow.field import Flow
from dynavid_core.pictures import scale
from dynavid_core.scene.render import render

from .scenes import CLIP, Shot


@dataclass(frozen=True)
class Footage:
    """frames: RGB [T, H, W, 3] in 0..1. figure: bool [T, H, W]."""

    frames: torch.Tensor
    flow: Flow
    figure: np.ndarray


def film(shot: Shot, smooth_edges: bool = False) -> Footage:
    """`smooth_edges` supersamples the frames. The encoder averages jagged edges away without it."""
    passes = render(shot.scene, shot.camera, CLIP, ("flow", "mask", "preview"))
    frames = passes["preview"]
    if smooth_edges:
        doubled = replace(CLIP, width=2 * CLIP.width, height=2 * CLIP.height)
        large = render(shot.scene, shot.camera, doubled, ("preview",))["preview"]
        frames = np.stack([scale(frame, CLIP.width, CLIP.height) for frame in large])
    return Footage(torch.from_numpy(frames).float().div_(255), passes.as_flow(CLIP.fps), passes["mask"])


def flow_of(shot: Shot, clip: Clip = CLIP) -> Flow:
    return render(shot.scene, shot.camera, clip, ("flow",)).as_flow(clip.fps)
