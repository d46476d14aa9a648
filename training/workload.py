"""What a piece of PyTorch work costs: its peak of tensor memory, and its arithmetic."""

import math
import weakref
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_aten = torch.ops.aten


class Workload(TorchDispatchMode):
    """Watches every operator, so it works on fake tensors too. Tensors made before it are not counted."""

    def __init__(self) -> None:
        super().__init__()
        self.flop = self.peak_bytes = self._live_bytes = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        inputs = _storages((args, kwargs))
        for key, storage in _storages(result).items():
            if key not in inputs:
                self._grow(storage.nbytes())
                weakref.finalize(storage, self._grow, -storage.nbytes())
        self.flop += _flop(func.overloadpacket, args, result)
        return result

    def _grow(self, size: int) -> None:
        self._live_bytes += size
        self.peak_bytes = max(self.peak_bytes, self._live_bytes)


def _storages(tree: Any) -> dict[int, torch.UntypedStorage]:
    storages = [leaf.untyped_storage() for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
    return {id(storage): storage for storage in storages}


def _flop(operator: Any, args: Any, result: Any) -> int:
    """Matrix products and attention, which are all but a few thousandths of a Wan model's arithmetic."""
    if operator in (_aten.mm, _aten.bmm, _aten.addmm):
        return 2 * result.numel() * args[-1].shape[-2]
    if operator is _aten._scaled_dot_product_flash_attention_for_cpu:
        return 2 * _attention_product(*args[:2])
    if operator is _aten._scaled_dot_product_flash_attention_for_cpu_backward:
        # Four gradients, and the scores once more.
        return 5 * _attention_product(*args[1:3])
    return 0


def _attention_product(query: torch.Tensor, key: torch.Tensor) -> int:
    return 2 * math.prod(query.shape) * key.shape[-2]
