"""The one wire for motion. A node reads it with `as_flow(wire)` and returns `to_wire(flow)`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from dynavid_core.clip import Clip
from dynavid_core.flow.field import Flow
from dynavid_core.model.signals import pictures_to_flow
from dynavid_core.model.spec import Header

from .host.progress import node_progress
from .host.vae import decode_pictures


@dataclass(eq=False)
class LatentMotion:
    """Stage 1's result, which is decoded at most once, and only if a node needs the vectors."""

    samples: torch.Tensor
    """[1, 48, t, h, w], as in a LATENT."""
    vae: Any
    header: Header
    clip: Clip
    decoded: Flow | None = None


class MotionWire(NamedTuple):
    """A tuple, because ComfyUI's RAM-pressure cache weighs only the tensors in lists and tuples."""

    source: Flow | LatentMotion
    weights: list[torch.Tensor]
    """Tensors that report the size of what `source` holds, and take no memory themselves."""

    @property
    def clip(self) -> Clip:
        """The motion's size, length and rate, without decoding it."""
        return self.source.clip

    def __repr__(self) -> str:
        return f"Flow of {self.clip}"


def to_wire(motion: Flow | LatentMotion) -> MotionWire:
    return MotionWire(motion, [_weight(motion) if isinstance(motion, Flow) else motion.samples])


def as_flow(wire: MotionWire) -> Flow:
    source = wire.source
    if isinstance(source, Flow):
        return source
    if source.decoded is None:
        pictures = decode_pictures(source.vae, source.samples)
        source.decoded = pictures_to_flow(pictures, source.header, node_progress())
        wire.weights.append(_weight(source.decoded))
    return source.decoded


def _weight(flow: Flow) -> torch.Tensor:
    arrays = (flow.vectors, flow.valid, flow.depth, flow.occluded)
    return torch.zeros(1, dtype=torch.uint8).expand(sum(a.nbytes for a in arrays if a is not None))
