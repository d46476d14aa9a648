"""The processes that `accelerate launch` started, or this one alone."""

import os
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

T = TypeVar("T")

# One process may finish its share of a dataset hours before another. The launcher ends all if one dies.
_PATIENCE = timedelta(days=1)


class Processes:
    def __init__(self) -> None:
        on_cpu = (
            os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true" or not torch.accelerator.is_available()
        )
        self._state = PartialState(cpu=on_cpu, timeout=_PATIENCE)
        self.device = torch.device("cpu") if on_cpu else self._state.device
        self.rank: int = self._state.process_index
        self.size: int = self._state.num_processes

    def share(self, work: Sequence[T]) -> Sequence[T]:
        return work[self.rank :: self.size]

    def block(self, work: Sequence[T]) -> Sequence[T]:
        """A share that keeps neighbours together."""
        return work[len(work) * self.rank // self.size : len(work) * (self.rank + 1) // self.size]

    def gather_lists(self, own: list[T]) -> list[T]:
        """Every process's, joined in order of rank."""
        return gather_object(own)

    def mean(self, value: torch.Tensor) -> float:
        if self.size > 1:
            torch.distributed.all_reduce(value)
        return value.item() / self.size

    def wait(self) -> None:
        self._state.wait_for_everyone()
