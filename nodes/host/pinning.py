"""Time-to-Move inside ComfyUI's sampling.

The held steps run first, and the user's sampler then gets an ordinary noisy latent and the rest of
its schedule. It never sees the guide, so its history, noise and scaling cannot be upset by it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import comfy.model_base
import comfy.samplers
import torch
from comfy.patcher_extension import WrappersMP

from dynavid_core.errors import DynaVidError
from dynavid_core.guides.pinning import Window, held_steps

from .notice import notify

_KEY = "dynavid_time_to_move"

Callback = Callable[[int, torch.Tensor, torch.Tensor, int], object]


@dataclass(frozen=True, eq=False)
class Pin:
    """guide: [1, C, t, h, w], as in a LATENT. weights: [t, h, w] in 0..1."""

    guide: torch.Tensor
    weights: torch.Tensor
    window: Window


def check_pinnable(model: Any) -> None:
    if not isinstance(model.model, comfy.model_base.WAN22):
        raise DynaVidError(
            f"Time-to-Move needs Wan2.2-5B or mini's video model, but was given {type(model.model).__name__}."
        )
    if model.get_wrappers(WrappersMP.OUTER_SAMPLE, _KEY):
        raise DynaVidError("This model already follows a guide. Combine the two motions, and use one node.")


def attach_pin(model: Any, pin: Pin) -> Any:
    """A clone that follows the guide in any sampler."""

    def sample(
        executor: Any, noise: Any, latent: Any, sampler: Any, sigmas: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if latent.shape[1:] != pin.guide.shape[1:]:
            raise DynaVidError(
                f"The sampler's latent has shape {list(latent.shape[1:])}, but the guide has "
                f"{list(pin.guide.shape[1:])}. Connect Time-to-Move's latent to the sampler."
            )
        levels, resumed = sigmas.tolist(), not noise.any()
        fitted = pin.window.fit(levels, resumed)
        if pin.window.skipped_by(levels):
            notify(
                f"This schedule skips Time-to-Move's window ({pin.window}), so a step was added inside it. "
                "More steps, a higher shift or a lower release_noise will hold the motion better."
            )
        held = _HeldSampler(sampler, pin, fitted, resumed)
        return executor(noise, latent, held, sigmas.new_tensor(fitted), *args, **kwargs)

    clone = model.clone()
    clone.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, _KEY, sample)
    return clone


class _HeldSampler(comfy.samplers.Sampler):
    def __init__(self, sampler: Any, pin: Pin, levels: list[float], resumed: bool) -> None:
        self._sampler, self._pin, self._levels, self._resumed = sampler, pin, levels, resumed

    def sample(
        self,
        guider: Any,
        sigmas: torch.Tensor,
        extra_args: dict[str, Any],
        callback: Callback | None,
        noise: torch.Tensor,
        latent: torch.Tensor,
        denoise_mask: torch.Tensor | None = None,
        disable_pbar: bool = False,
    ) -> torch.Tensor:
        pin, levels, steps = self._pin, self._levels, len(self._levels) - 1
        guide = guider.inner_model.process_latent_in(pin.guide.to(noise)).expand_as(noise)
        free = 1.0 if denoise_mask is None else denoise_mask
        if not self._resumed:
            latent = latent.lerp(guide, free)
        held = sum(level > pin.window.release for level in levels[:-1])
        if cache := extra_args["model_options"]["transformer_options"].get("easycache"):
            cache.start_t = min(cache.start_t, pin.window.release)

        def report(step: int, clean: torch.Tensor, noisy: torch.Tensor) -> None:
            if callback is not None:
                callback(step, clean, noisy, steps)

        model = comfy.samplers.KSamplerX0Inpaint(guider, sigmas)
        model.latent_image, model.noise = latent, noise

        def estimate(noisy: torch.Tensor, level: float) -> torch.Tensor:
            sigma = noisy.new_full((len(noisy),), level)
            return model(noisy, sigma, **extra_args | {"denoise_mask": denoise_mask})

        weights = pin.weights.to(noise) * free
        noisy = held_steps(
            estimate, latent.lerp(noise, levels[0]), levels[: held + 1], guide, weights, report
        )
        if held == steps:
            samples = noisy / (1 - levels[-1])
        else:
            # A single step is the same in every solver, and ComfyUI's UniPC fails on it.
            sampler = self._sampler if steps - held > 1 else comfy.samplers.sampler_object("euler")
            samples = sampler.sample(
                guider,
                sigmas[held:].clone(),
                extra_args,
                lambda step, clean, noisy, _: report(held + step, clean, noisy),
                # The noise that the sampler will mix with `latent` to arrive at `noisy`.
                latent + (noisy - latent) / levels[held],
                latent,
                denoise_mask,
                disable_pbar,
            )
        # The start frame stays clean, as a second sampler needs it if this one stops early.
        return latent.lerp(samples.to(latent), free)
