"""A model spread over processes: copied to each (DDP), or sharded where the launch config asks (FSDP)."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FSDPModule, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.nn.parallel import DistributedDataParallel

from .processes import Processes
from .tasks import Objective


def wants_sharding() -> bool:
    return os.environ.get("ACCELERATE_USE_FSDP", "").lower() == "true"


class Cluster(Processes):
    def spread(self, objective: Objective) -> nn.Module:
        if self.size == 1:
            return objective.to(self.device)
        if wants_sharding():
            return self._shard(objective)
        return DistributedDataParallel(objective.to(self.device), gradient_as_bucket_view=True)

    def _shard(self, objective: Objective) -> nn.Module:
        """Only what learns is sharded. A frozen base is small beside it, and then costs no traffic."""
        mesh = init_device_mesh(self.device.type, (self.size,))
        frozen = {parameter for parameter in objective.parameters() if not parameter.requires_grad}
        # These hang on the branch's blocks but run outside them, so each must gather its own weights.
        projections = [
            m for name, m in objective.named_modules() if name.endswith(("before_proj", "after_proj"))
        ]
        for unit in (*projections, *objective.model.blocks, objective):
            if any(parameter.requires_grad for parameter in unit.parameters()):
                fully_shard(unit, mesh=mesh, ignored_params=frozen)
        for parameter in frozen:
            parameter.data = parameter.data.to(self.device)
        return objective

    def accumulating(self, module: nn.Module, last: bool) -> AbstractContextManager[object]:
        """FSDP reduces every micro-batch, because otherwise each process would hold whole gradients."""
        return module.no_sync() if isinstance(module, DistributedDataParallel) and not last else nullcontext()

    def gather(self, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """Whole, on the first process's CPU. Every process must call it."""
        wholes = ((name, whole(tensor.detach())) for name, tensor in tensors.items())
        return {name: tensor.cpu() for name, tensor in wholes if self.rank == 0}


def whole(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def place_like(tensor: torch.Tensor, parameter: torch.Tensor) -> torch.Tensor:
    """A copy of a whole tensor on a parameter's device, or this process's shard of it."""
    copy = tensor.to(parameter.device, copy=True)
    if isinstance(parameter, DTensor):
        return distribute_tensor(copy, parameter.device_mesh, parameter.placements, src_data_rank=None)
    return copy


@contextmanager
def unsharded(module: nn.Module) -> Iterator[None]:
    """Lets the module's parts be called directly. Its blocks still gather their weights one at a time."""
    if isinstance(module, FSDPModule):
        module.unshard()
    try:
        yield
    finally:
        if isinstance(module, FSDPModule):
            module.reshard()
