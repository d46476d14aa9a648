"""One stage's run of ComfyUI's own sampler."""

from dataclasses import dataclass
from typing import Any

import comfy.model_management
import comfy.sample
import comfy.samplers
import comfy.utils
import latent_preview
import torch
from comfy.patcher_extension import WrappersMP

from dynavid_core.clip import SPACE_STRIDE, TIME_STRIDE, Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.schedule import Shortcuts

from .steps import step_at

SAMPLER_NAMES = comfy.samplers.KSampler.SAMPLERS
SCHEDULER_NAMES = comfy.samplers.KSampler.SCHEDULERS


@dataclass(frozen=True)
class Sampling:
    positive: list[Any]
    negative: list[Any]
    seed: int
    steps: int
    cfg: float
    sampler_name: str
    scheduler: str
    shortcuts: Shortcuts


def empty_latent(clip: Clip) -> torch.Tensor:
    return torch.zeros(1, *clip.latent_shape, device=comfy.model_management.intermediate_device())


def pixel_size(latent: torch.Tensor) -> tuple[int, int, int]:
    """The width, height and frames that a latent [B, C, t, h, w] decodes to."""
    frames, height, width = latent.shape[2:]
    return width * SPACE_STRIDE, height * SPACE_STRIDE, (frames - 1) * TIME_STRIDE + 1


def middle_frame(latent: torch.Tensor) -> torch.Tensor:
    """What previews show. ComfyUI's choice, frame 0, is blank padding in a flow latent."""
    return latent.narrow(2, latent.shape[2] // 2, 1)


def sample(
    model: Any, clip: Clip, sampling: Sampling, first_frame: torch.Tensor | None = None
) -> torch.Tensor:
    """The finished latent [1, C, t, h, w]. `first_frame` is a start image's latent, which is kept."""
    latent, mask = empty_latent(clip), None
    if first_frame is not None:
        latent[:, :, :1] = first_frame
        mask = torch.ones_like(latent[:, :1])
        mask[:, :, :1] = 0
    if sampling.shortcuts.share_branch or sampling.shortcuts.cfg_share < 1:
        model = model.clone()
        model.add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, "dynavid", _positive_first)
    # A single step is the same in every solver, and ComfyUI's UniPC fails on it.
    name = sampling.sampler_name if sampling.steps > 1 else "euler"
    sigmas = comfy.samplers.KSampler(model, sampling.steps, "cpu", name, sampling.scheduler).sigmas
    show = latent_preview.prepare_callback(model, len(sigmas) - 1)
    samples = _Guider(model, sampling, sigmas).sample(
        comfy.sample.prepare_noise(latent, sampling.seed),
        latent,
        comfy.samplers.sampler_object(name),
        sigmas,
        denoise_mask=mask,
        callback=lambda step, estimate, x, steps: show(step, middle_frame(estimate), x, steps),
        disable_pbar=not comfy.utils.PROGRESS_BAR_ENABLED,
        seed=sampling.seed,
    )
    if not torch.isfinite(samples).all():
        raise DynaVidError("Sampling produced NaN. Lower the strength or cfg, or load the model in bf16.")
    return samples.to(latent.device)


def _positive_first(executor: Any, model: Any, conds: list[Any], *args: Any) -> list[torch.Tensor]:
    """ComfyUI runs the negative pass first, which two things cannot bear.

    The negative pass is to take the positive's hints. And EasyCache watches the first pass that it
    sees, so it would stop skipping steps once the negative pass is dropped.
    """
    positive, negative = conds
    if negative is None:
        return executor(model, conds, *args)
    return [executor(model, [positive, None], *args)[0], executor(model, [None, negative], *args)[1]]


class _Guider(comfy.samplers.CFGGuider):
    """Stock guidance, which drops the negative pass in the steps where the shortcuts allow that."""

    def __init__(self, model: Any, sampling: Sampling, sigmas: torch.Tensor) -> None:
        super().__init__(model)
        self.set_conds(sampling.positive, sampling.negative)
        self.set_cfg(sampling.cfg)
        self._sampling, self._sigmas = sampling, sigmas

    def predict_noise(self, x: torch.Tensor, sigma: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        step = step_at(float(sigma.max()), self._sigmas)
        guided = self._sampling.shortcuts.uses_cfg(step, len(self._sigmas) - 1)
        self.set_cfg(self._sampling.cfg if guided else 1.0)
        return super().predict_noise(x, sigma, *args, **kwargs)
