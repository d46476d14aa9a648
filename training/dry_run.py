"""What a config needs, from running its real training step on tensors that have shapes but no data."""

import warnings
from dataclasses import dataclass

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.position_code import _code as position_code

from .config import TrainConfig
from .data.batches import random_batch
from .data.plan import Plan
from .models import empty_trainee, resolve_header
from .optimizer import uses_muon
from .recompute import checkpoint_blocks
from .run_folder import saved_steps
from .tasks import TASKS, Objective, autocast
from .workload import Workload

_GIB = 2**30
# The CUDA context, kernels' workspaces and the allocator's gaps, which no trace of tensors shows.
_RESERVE_BYTES, _RESERVE_SHARE = _GIB, 0.1


@dataclass(frozen=True)
class Needs:
    """Sizes are in bytes, before any sharding."""

    parameters: int
    learning: int
    frozen_bytes: int
    optimizer_bytes: int
    block_bytes: int
    """The weights of the largest block that learn."""
    activation_bytes: int
    flop_per_step: float

    @property
    def checkpoint_bytes(self) -> int:
        return 4 * self.learning + self.optimizer_bytes

    def learning_bytes(self, shards: int) -> float:
        """Weights, gradients and optimiser state. FSDP also holds two whole blocks, and their gradients."""
        return (8 * self.learning + self.optimizer_bytes) / shards + (
            4 * self.block_bytes if shards > 1 else 0
        )

    def gpu_bytes(self, shards: int = 1) -> float:
        tensors = self.frozen_bytes + self.learning_bytes(shards) + self.activation_bytes
        return tensors + _RESERVE_SHARE * self.activation_bytes + _RESERVE_BYTES


def count_needs(config: TrainConfig) -> Needs:
    trainee = empty_trainee(config)
    model, learning = trainee.model, trainee.learning_parameters()
    slots = {name: 1 if uses_muon(config.optimizer, name, p) else 2 for name, p in learning.items()}
    sizes = {
        "parameters": sum(p.numel() for p in model.parameters()),
        "learning": sum(p.numel() for p in learning.values()),
        "frozen_bytes": sum(p.nbytes for p in model.parameters() if not p.requires_grad),
        "optimizer_bytes": sum(slots[name] * p.nbytes for name, p in learning.items()),
        "block_bytes": max(sum(p.nbytes for p in b.parameters() if p.requires_grad) for b in model.blocks),
    }
    checkpoint_blocks(model, config)
    objective = Objective(model, TASKS[config.model.kind])
    passes = _trace(config, objective)
    flop = sum(passes[clip].flop * weight for clip, weight in config.clips.items()) / sum(
        config.clips.values()
    )
    return Needs(
        **sizes,
        activation_bytes=max(work.peak_bytes for work in passes.values()),
        flop_per_step=flop * config.passes_per_step(1),
    )


def _trace(config: TrainConfig, objective: Objective) -> dict[Clip, Workload]:
    passes = {}
    with FakeTensorMode(allow_non_fake_inputs=True), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in objective.modules():
            for name, buffer in module.named_buffers(recurse=False):
                setattr(module, name, torch.empty(buffer.shape, dtype=buffer.dtype))
            for name, old in module.named_parameters(recurse=False):
                new = torch.nn.Parameter(torch.empty(old.shape, dtype=old.dtype), old.requires_grad)
                # Already there, as they are from a step's second pass on.
                new.grad = torch.empty_like(new) if new.requires_grad else None
                setattr(module, name, new)
        for clip in config.clips:
            with Workload() as passes[clip]:
                with autocast(config, torch.device("cpu")):
                    loss = objective(random_batch(config, clip, objective.task.parts))
                loss.backward()
    # It would otherwise keep a fake tensor for real runs.
    position_code.cache_clear()
    return passes


def describe_run(config: TrainConfig, gpus: int, sharded: bool, tflops: float) -> str:
    passes, shards = config.passes_per_step(gpus), gpus if sharded else 1
    needs, done = count_needs(config), max(saved_steps(config.output), default=0)
    seconds = needs.flop_per_step / (gpus * tflops * 1e12)
    learning = needs.learning_bytes(shards)
    # Each process loads the whole model, and the first gathers each checkpoint.
    host = gpus * (needs.frozen_bytes + 4 * needs.learning) + needs.checkpoint_bytes
    rows = {
        "Model": f"{config.model.name}: {needs.parameters:,} parameters, of which {needs.learning:,} learn",
        "Clips": "; ".join(f"{clip}" for clip in config.clips),
        "Steps": f"{config.steps:,} of {config.batch_size} clips, {done:,} done. Each is {passes} pass(es) "
        f"of {config.micro_batch} on each of {gpus} GPU(s), {'sharded' if shards > 1 else 'not sharded'}",
        "GPU memory": f"{_gib(needs.gpu_bytes(shards))} each: frozen weights {_gib(needs.frozen_bytes)}, "
        f"learning weights with gradients and optimiser {_gib(learning)}, activations "
        f"{_gib(needs.activation_bytes)}, and a reserve",
        "Time": f"{seconds:.3g} s a step and {seconds * max(0, config.steps - done) / 3600:.3g} h to go, "
        f"from {needs.flop_per_step / 1e15:.3g} PFLOP a step at {tflops:g} TFLOP/s a GPU",
        "Host memory": f"up to {_gib(host)} with every GPU in one machine",
        "Disk": f"{_gib(needs.checkpoint_bytes)} a checkpoint, and {config.keep_checkpoints + 1} at a time",
        "Start": _start(config),
        "Data": _data(config),
    }
    lines = [f"{name:<13}{text}" for name, text in rows.items()]
    return "\n".join([*lines, "Memory and time are calculated, not measured."])


def _start(config: TrainConfig) -> str:
    try:
        resolve_header(config)
    except DynaVidError as error:
        return f"NOT READY. {error}"
    base = config.model.base_model if config.base == "stock" else config.base
    return f"base {base}" + (f", branch_start {config.branch_start}" if config.model.branch else "")


def _data(config: TrainConfig) -> str:
    try:
        return Plan(config, TASKS[config.model.kind].parts).describe()
    except DynaVidError as error:
        return f"NOT READY. {error}"


def _gib(size: float) -> str:
    return f"{size / _GIB:.1f} GiB"
