"""One stage's run of ComfyUI's own sampler."""

from dataclasses import dataclass
from typing import Any

import comfy.model_management
import comfy.sample
import comfy.samplers
import comfy.utils
import latent_preview
import torch

from dynavid_core.clip import SPACE_STRIDE, TIME_STRIDE, Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.schedule import GuidanceMemory, Shortcuts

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
    # A single step is the same in every solver, and ComfyUI's UniPC fails on it.
    name = sampling.sampler_name if sampling.steps > 1 else "euler"
    sigmas = comfy.samplers.KSampler(model, sampling.steps, "cpu", name, sampling.scheduler).sigmas
    show = latent_preview.prepare_callback(model, len(sigmas) - 1)
    if sampling.shortcuts.guidance_every > 1:
        model = _reusing_guidance(model, GuidanceMemory(sampling.shortcuts, len(sigmas) - 1), sigmas)
    guider = comfy.samplers.CFGGuider(model)
    guider.set_conds(sampling.positive, sampling.negative)
    guider.set_cfg(sampling.cfg)
    samples = guider.sample(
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


def _reusing_guidance(model: Any, memory: GuidanceMemory, sigmas: torch.Tensor) -> Any:
    """A clone that still hands both predictions to ComfyUI's CFG, so nodes that change CFG keep working."""
    inner = model.model_options.get("sampler_calc_cond_batch_function", _stock_passes)
    step = 0

    def passes(call: dict[str, Any]) -> list[torch.Tensor]:
        nonlocal step
        positive, negative = call["conds"]
        if negative is None:
            return inner(call)
        wanted, sigma = inner(call | {"conds": [positive, None]})[0], float(call["sigma"].max())
        # Against a positive pass that EasyCache only guessed, a new negative would magnify its error.
        cache = call["model_options"]["transformer_options"].get("easycache")
        if not getattr(cache, "skip_current_step", False):
            step = step_at(sigma, sigmas)
        # ComfyUI's passes give x - sigma * velocity, and x cancels in their difference.
        unwanted = memory.negative(
            step, wanted / sigma, lambda: inner(call | {"conds": [None, negative]})[1] / sigma
        )
        return [wanted, unwanted * sigma]

    clone = model.clone()
    clone.set_model_sampler_calc_cond_batch_function(passes)
    return clone


def _stock_passes(call: dict[str, Any]) -> list[torch.Tensor]:
    return comfy.samplers.calc_cond_batch(
        call["model"], call["conds"], call["input"], call["sigma"], call["model_options"]
    )
