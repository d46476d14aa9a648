"""The processes that `accelerate launch` started, and a model spread over them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

import torch
from accelerate import PartialState
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from .tasks import Objective


class Cluster:
    def __init__(self) -> None:
        self._state = PartialState()
        self.device: torch.device = self._state.device
        self.rank: int = self._state.process_index
        self.size: int = self._state.num_processes

    def spread(self, objective: Objective) -> nn.Module:
        objective.to(self.device)
        return DistributedDataParallel(objective) if self.size > 1 else objective

    @contextmanager
    def accumulating(self, module: nn.Module, last: bool) -> Iterator[None]:
        with module.no_sync() if isinstance(module, DistributedDataParallel) and not last else nullcontext():
            yield

    def mean(self, value: torch.Tensor) -> float:
        if self.size > 1:
            torch.distributed.all_reduce(value)
        return value.item() / self.size

    def gather(self, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {name: tensor.detach().cpu() for name, tensor in tensors.items()}

    def place_like(self, whole: torch.Tensor, parameter: torch.Tensor) -> torch.Tensor:
        return whole.to(parameter, copy=True)

    def wait(self) -> None:
        self._state.wait_for_everyone()
