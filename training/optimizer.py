"""The optimisers of a run, its learning-rate schedule, and their state as plain tensors."""

import math
from collections.abc import Mapping

import torch
from torch import nn

from .cluster import place_like, whole
from .config import OptimizerConfig


def rate_factor(config: OptimizerConfig, step: int, steps: int) -> float:
    """The share of the peak learning rate at a step, counted from 0."""
    warmup = config.warmup_steps
    if step + 1 < warmup:
        return (step + 1) / warmup if config.warmup == "linear" else math.log(step + 1) / math.log(warmup)
    start = max(warmup, steps * (1 - config.decay_share))
    fallen = max(0.0, step - start) / max(1.0, steps * max(1.0, config.decay_share) - start)
    return {"constant": 1.0, "linear": 1 - fallen, "cosine": (1 + math.cos(math.pi * fallen)) / 2}[
        config.schedule
    ]


def uses_muon(config: OptimizerConfig, name: str, parameter: torch.Tensor) -> bool:
    return config.name == "muon" and "blocks." in name and parameter.ndim == 2


class Optimizer:
    def __init__(self, config: OptimizerConfig, parameters: dict[str, nn.Parameter]) -> None:
        self._config, self._parameters = config, parameters
        matrices = {name: p for name, p in parameters.items() if uses_muon(config, name, p)}
        rest = {name: p for name, p in parameters.items() if name not in matrices}
        rate, decay = config.learning_rate, config.weight_decay
        self._owners: dict[str, torch.optim.Optimizer] = {}
        if matrices:
            muon = torch.optim.Muon(list(matrices.values()), rate, decay, adjust_lr_fn="match_rms_adamw")
            self._owners |= dict.fromkeys(matrices, muon)
        if rest:
            adamw = torch.optim.AdamW(rest.values(), rate, config.betas, weight_decay=decay, fused=True)
            self._owners |= dict.fromkeys(rest, adamw)

    def clip_gradients(self) -> float:
        """Returns their norm before clipping."""
        return whole(nn.utils.clip_grad_norm_(self._parameters.values(), self._config.clip_norm)).item()

    def step(self, rate: float) -> None:
        for optimizer in dict.fromkeys(self._owners.values()):
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
            optimizer.zero_grad()

    def state(self) -> dict[str, torch.Tensor]:
        return {
            f"{name}/{slot}": value
            for name, parameter in self._parameters.items()
            for slot, value in self._owners[name].state[parameter].items()
        }

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        for key, value in state.items():
            name, slot = key.split("/")
            parameter = self._parameters[name]
            placed = place_like(value, parameter) if value.ndim else value.to(parameter.device, copy=True)
            self._owners[name].state[parameter][slot] = placed
