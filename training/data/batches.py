"""A step's clips as tensors, with all their randomness drawn from each clip's own seed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch

from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.schedule import TIMESTEPS, shifted
from dynavid_core.model.signals import fit_camera, pad_text

from ..config import TrainConfig
from .plan import Draw, Step
from .store import Entry, Part, Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    clip: Clip
    first_frame: bool
    names: list[str]
    tensors: dict[str, torch.Tensor]
    """Stacked float32: the task's parts, `noise`, `sigma`, and `control_noise` where there is any."""
    cameras: list[CameraPath]

    def to(self, device: torch.device) -> "Batch":
        return replace(self, tensors={name: tensor.to(device) for name, tensor in self.tensors.items()})


def random_batch(config: TrainConfig, clip: Clip, parts: Sequence[Part]) -> Batch:
    """A micro-batch of the costliest kind that the config has, for counting and timing."""
    count, header = config.micro_batch, config.model
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(["noise", *parts], clip.latent_shape)
    shapes["text"] = (header.transformer.text_tokens, header.transformer.text_width)
    if config.control_noise:
        shapes["control_noise"] = _control_shape(config, clip)
    tensors = {name: torch.randn(count, *shape) for name, shape in shapes.items() if name != "camera"}
    cameras = [parse_move("orbit:30", clip.frames, clip.fps)] * count if "camera" in parts else []
    return Batch(clip, config.first_frame_share > 0, [], tensors | {"sigma": torch.rand(count)}, cameras)


def _control_shape(config: TrainConfig, clip: Clip) -> tuple[int, ...]:
    return config.model.branch_spec.control_channels, *clip.latent_shape[1:]


class BatchLoader:
    def __init__(self, config: TrainConfig, parts: Sequence[Part]) -> None:
        self._config, self._parts = config, parts
        self.bad_clips: set[str] = set()
        self._camera = lru_cache(maxsize=2**14)(self._fitted_camera)

    def load(self, step: Step, draws: Sequence[Draw]) -> Batch:
        names, rows, cameras = [], [], []
        for draw in draws:
            entry, tensors, camera = self._first_that_loads(draw, step.clip)
            names.append(entry.name)
            rows.append(self._with_noise(tensors, draw, step))
            cameras += [camera] if camera else []
        stacked = {name: torch.stack([row[name] for row in rows]) for name in rows[0]}
        return Batch(step.clip, step.first_frame, names, stacked, cameras)

    def _first_that_loads(
        self, draw: Draw, clip: Clip
    ) -> tuple[Entry, dict[str, torch.Tensor], CameraPath | None]:
        store, entries = draw.bucket.store, draw.bucket.entries
        for offset in range(len(entries)):
            entry = entries[(draw.row + offset) % len(entries)]
            try:
                tensors: dict[str, torch.Tensor] = {
                    part: self._tensor(store, entry, part, clip) for part in self._parts if part != "camera"
                }
                camera = self._camera(store, entry.parts["camera"], clip) if "camera" in self._parts else None
                return entry, tensors, camera
            except DynaVidError as error:
                if entry.name not in self.bad_clips:
                    self.bad_clips.add(entry.name)
                    log.warning("%s is replaced by the next clip: %s", entry.name, error)
                if len(self.bad_clips) > self._config.max_bad_clips:
                    break
        raise DynaVidError(
            f"{len(self.bad_clips)} clips did not load ({', '.join(sorted(self.bad_clips)[:5])}). "
            f"Run `dynavid-train cache` again to repair {store.folder}, then resume."
        )

    def _tensor(self, store: Store, entry: Entry, part: Part, clip: Clip) -> torch.Tensor:
        tensor = store.read(part, entry.parts[part]).get(part, torch.empty(0, 0)).float()
        spec = self._config.model.transformer
        shape = (len(tensor), spec.text_width) if part == "text" else clip.latent_shape
        if tensor.shape != shape:
            raise DynaVidError(f"its {part} is {list(tensor.shape)}, but the model takes {list(shape)}.")
        return pad_text(tensor, spec) if part == "text" else tensor

    def _fitted_camera(self, store: Store, key: str, clip: Clip) -> CameraPath:
        camera, header = store.read_camera(key), self._config.model
        if not self._config.normalise_poses:
            camera = replace(camera, subject_distance=header.subject_distance)
        return fit_camera(camera, header, clip)

    def _with_noise(
        self, tensors: dict[str, torch.Tensor], draw: Draw, step: Step
    ) -> dict[str, torch.Tensor]:
        config, clip, random = self._config, step.clip, np.random.default_rng(draw.seed)
        generator = torch.Generator().manual_seed(int(random.integers(2**63)))
        if config.noise_levels == "uniform":
            level = random.integers(1, TIMESTEPS + 1) / TIMESTEPS
        else:
            level = 1 / (1 + np.exp(random.normal()))
        drawn = {
            "sigma": torch.tensor(shifted(float(level), config.model.shift)),
            "noise": torch.randn(clip.latent_shape, generator=generator),
        }
        if random.random() < config.text_dropout:
            drawn["text"] = torch.zeros_like(tensors["text"])
        elif step.first_frame and random.random() < config.first_frame_text_swap:
            other = replace(draw, row=int(random.integers(len(draw.bucket.entries))))
            drawn["text"] = self._first_that_loads(other, clip)[1]["text"]
        if config.control_noise:
            shape = _control_shape(config, clip)
            drawn["control_noise"] = config.control_noise * torch.randn(shape, generator=generator)
        return tensors | drawn
