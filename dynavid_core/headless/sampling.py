"""Sampling as a plain function that loads nothing."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from diffusers import UniPCMultistepScheduler

from ..model.schedule import TIMESTEPS, GuidanceMemory, HintMemory, Shortcuts
from ..model.signals import keep_first_frame
from ..progress import Progress, no_progress
from .transformer import ControlledTransformer


@dataclass(frozen=True)
class Conditions:
    """What steers one sampling run. Every tensor has a batch axis; text is padded by `pad_text`."""

    text: torch.Tensor
    negative_text: torch.Tensor
    cfg: float
    control: torch.Tensor | None = None
    control_cutoff: float = 0.0
    strength: float = 1.0
    first_latent: torch.Tensor | None = None


def paper_scheduler(shift: float, steps: int) -> Any:
    """UniPC as Wan2.2's scheduler config has it."""
    scheduler = UniPCMultistepScheduler(
        prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=shift
    )
    scheduler.set_timesteps(steps)
    return scheduler


def seeded_noise(shape: tuple[int, ...], seed: int) -> torch.Tensor:
    """Drawn on the CPU, as ComfyUI draws it, so that a seed means the same on every device."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@torch.no_grad()
def sample_latent(
    model: ControlledTransformer,
    noise: torch.Tensor,
    conditions: Conditions,
    scheduler: Any,
    shortcuts: Shortcuts = Shortcuts(),  # noqa: B008  (frozen)
    progress: Progress = no_progress,
) -> torch.Tensor:
    """Denoise [B, C, t, h, w] with a diffusers flow scheduler whose timesteps are set."""
    weight = model.base.patch_embedding.weight
    latents = noise.to(weight.device)
    texts = conditions.text.to(weight), conditions.negative_text.to(weight)
    control = None if conditions.control is None else conditions.control.to(weight)
    steps = len(scheduler.timesteps)
    memory, guidance = HintMemory(shortcuts), GuidanceMemory(shortcuts, steps)

    def velocity(step: int, negative: bool) -> torch.Tensor:
        timestep = scheduler.timesteps[step].item()
        inputs, timesteps = latents, latents.new_full((len(latents),), timestep)
        if conditions.first_latent is not None:
            inputs, timesteps = keep_first_frame(inputs, timesteps, conditions.first_latent)
        steering = control if timestep / TIMESTEPS >= conditions.control_cutoff else None
        hints = partial(memory.hints, step, negative)
        return model(
            inputs.to(weight), timesteps, texts[negative], steering, conditions.strength, hints
        ).float()

    for step, timestep in enumerate(scheduler.timesteps):
        guided = velocity(step, negative=False)
        if conditions.cfg != 1:
            negative = guidance.negative(step, guided, partial(velocity, step, negative=True))
            guided = torch.lerp(negative, guided, conditions.cfg)
        latents = scheduler.step(guided, timestep, latents, return_dict=False)[0]
        progress(step + 1, steps)
    if conditions.first_latent is not None:
        latents[:, :, :1] = conditions.first_latent
    return latents
