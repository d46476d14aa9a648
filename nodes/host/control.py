"""A branch and its control, attached to a MODEL so that any of ComfyUI's samplers follows them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from comfy.patcher_extension import WrappersMP

from dynavid_core.errors import DynaVidError
from dynavid_core.model.schedule import SHORTCUTS, HintMemory, Shortcuts

from .branch import LoadedBranch
from .sampling import pixel_size
from .steps import SIGMA_TOLERANCE, step_at

# In units of one [tokens, width] tensor: ComfyUI's estimate for a Wan model, and what a branch adds to it
# (its state, one hint and the embedded control).
_BASE_ACTIVATIONS = 18
_BRANCH_ACTIVATIONS = 3


@dataclass(frozen=True, eq=False)
class Control:
    branch: LoadedBranch
    signal: torch.Tensor
    """[1, C, t, h, w]: a normalised flow latent, or an encoded camera."""
    strength: float = 1.0
    cutoff: float = 0.0
    """The branch runs while sigma is at least this, and only between the two percentages."""
    start_percent: float = 0.0
    end_percent: float = 1.0


def attach_control(model: Any, control: Control, shortcuts: Shortcuts = SHORTCUTS["paper"]) -> Any:
    """A clone of the model that follows the control."""
    # Counted, not random: a new key would make torch.compile start again at every run.
    clone, key = model.clone(), f"dynavid_{len(model.additional_models)}"
    steering = _Steering(control, shortcuts)
    clone.set_additional_models(key, [control.branch.patcher])
    clone.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, key, steering.around_run)
    clone.add_wrapper_with_key(WrappersMP.APPLY_MODEL, key, steering.around_pass)
    return clone


class _Steering:
    """Decides what each pass needs. It runs outside the transformer, where nothing is compiled."""

    def __init__(self, control: Control, shortcuts: Shortcuts) -> None:
        self._control, self._shortcuts = control, shortcuts
        self._memory: dict[Hashable, HintMemory] = {}

    def around_run(
        self, executor: Any, noise: Any, latent: Any, sampler: Any, sigmas: Any, *args: Any, **kwargs: Any
    ) -> Any:
        model = executor.class_obj.model_patcher
        self._check_run(noise, sigmas.tolist(), model.get_model_object("model_sampling"))
        base = model.model
        # ComfyUI reads this factor both to make room before sampling and to size its batches.
        own_factor = base.memory_usage_factor
        base.memory_usage_factor *= 1 + (_BRANCH_ACTIVATIONS + self._kept_hints) / _BASE_ACTIVATIONS
        try:
            return executor(noise, latent, sampler, sigmas, *args, **kwargs)
        finally:
            base.memory_usage_factor = own_factor
            self._memory.clear()

    def around_pass(
        self,
        executor: Any,
        x: torch.Tensor,
        sigma: torch.Tensor,
        c_concat: Any,
        c_crossattn: Any,
        controlnet: Any,
        options: dict[str, Any],
        **conditions: Any,
    ) -> torch.Tensor:
        level = float(sigma.max())
        if self._is_on(level, executor.class_obj.model_sampling):
            options = _Injection(self._control, partial(self._hints, x, level, options)).install(options)
            # TorchCompileModel does not watch the options, so it would replay a graph that it compiled
            # without the branch. It does watch the keyword arguments.
            conditions["dynavid_control"] = True
        return executor(x, sigma, c_concat, c_crossattn, controlnet, options, **conditions)

    def _check_run(self, noise: torch.Tensor, levels: list[float], sampling: Any) -> None:
        if noise.shape[2:] != self._control.signal.shape[2:]:
            raise DynaVidError(
                f"The latent is {_size(noise)}, but the control is {_size(self._control.signal)}. "
                "Sample the latent from Apply DynaVid Branch, or give both the same size."
            )
        # Where two samplers share a schedule, the branch may well run in only one of them.
        whole_run = noise.any() and levels[-1] == 0
        if whole_run and not any(self._is_on(level, sampling) for level in levels[:-1]):
            raise DynaVidError(
                f"The branch would never run: none of these steps, from noise level {levels[0]:.2f} down, "
                "is in its range. Raise denoise or steps, widen its percentages, or turn use_cutoff off."
            )

    @property
    def _kept_hints(self) -> int:
        return len(self._control.branch.header.branch_spec.layers) if self._shortcuts.branch_every > 1 else 0

    def _is_on(self, level: float, sampling: Any) -> bool:
        control = self._control
        lowest = max(control.cutoff, sampling.percent_to_sigma(control.end_percent))
        highest = sampling.percent_to_sigma(control.start_percent)
        return lowest - SIGMA_TOLERANCE <= level <= highest + SIGMA_TOLERANCE

    def _hints(
        self, x: torch.Tensor, level: float, options: dict[str, Any], first_block: dict[str, Any]
    ) -> Iterable[torch.Tensor]:
        window = options.get("context_window")
        # Only the latest window's hints are kept: windows can move at every step, and a set is 1.7 GB.
        place = x.shape, window and tuple(window.index_list)
        if place not in self._memory:
            self._memory = {place: HintMemory(self._shortcuts)}
        step = step_at(level, options["sample_sigmas"])
        negative = 0 not in options["cond_or_uncond"]
        return self._memory[place].hints(step, negative, partial(self._compute, x, window, first_block))

    def _compute(self, x: torch.Tensor, window: Any, first_block: dict[str, Any]) -> Iterator[torch.Tensor]:
        signal = self._control.signal if window is None else window.get_tensor(self._control.signal)
        if signal.shape[2:] != x.shape[2:]:
            raise DynaVidError("A branch steers the whole picture. Use a mask in place of area conditioning.")
        conditions = {
            "e": first_block["vec"],
            "freqs": first_block["pe"],
            "context": first_block["txt"],
            "transformer_options": first_block["transformer_options"],
        }
        return self._control.branch.patcher.model.hints(
            first_block["img"],
            signal.to(x.device, torch.float32),
            lambda block, state: block(state, **conditions),
        )


class _Injection:
    """One pass's hooks on the base's blocks. Under torch.compile they stay eager, and the blocks compile."""

    def __init__(self, control: Control, hints: Callable[[dict[str, Any]], Iterable[torch.Tensor]]) -> None:
        self._layers = control.branch.header.branch_spec.layers
        self._strength = control.strength
        self._find_hints = hints

    def install(self, options: dict[str, Any]) -> dict[str, Any]:
        """A copy of the options with our hooks around any that are there."""
        replaced = options.get("patches_replace", {})
        hooks = dict(replaced.get("dit", {}))
        for layer in {0, *self._layers}:
            name = ("double_block", layer)
            hooks[name] = partial(self._run_block, layer, hooks.get(name))
        return options | {"patches_replace": replaced | {"dit": hooks}}

    @torch.compiler.disable(recursive=False)
    def _run_block(self, layer: int, inner: Any, inputs: dict[str, Any], extra: dict[str, Any]) -> Any:
        if layer == 0:
            self._start(inputs)
        output = inner(inputs, extra) if inner else extra["original_block"](inputs)
        return output | {"img": self._add_hint(output["img"])} if layer in self._layers else output

    @torch.compiler.disable
    def _start(self, inputs: dict[str, Any]) -> None:
        self._hints = iter(self._find_hints(inputs))

    @torch.compiler.disable
    def _add_hint(self, tokens: torch.Tensor) -> torch.Tensor:
        return torch.add(tokens, next(self._hints), alpha=self._strength)


def _size(latent: torch.Tensor) -> str:
    return "{}x{} with {} frames".format(*pixel_size(latent))
