"""Gradient checkpointing: each block keeps only its input, and runs again in the backward pass."""

from functools import partial
from typing import Any

from torch.utils.checkpoint import CheckpointPolicy, checkpoint, create_selective_checkpoint_contexts

from dynavid_core.headless.transformer import ControlledTransformer

from .config import TrainConfig


def checkpoint_blocks(model: ControlledTransformer, config: TrainConfig) -> None:
    if not config.gradient_checkpointing:
        return
    options = {"context_fn": partial(create_selective_checkpoint_contexts, _keep_self_attention)}
    # Around `forward`, not diffusers' way around `__call__`, so that the branch's hooks are not replayed.
    for block in model.blocks:
        block.forward = partial(
            checkpoint, block.forward, use_reentrant=False, **options if config.keep_attention else {}
        )


def _keep_self_attention(_context: object, operator: Any, *inputs: Any, **_: object) -> CheckpointPolicy:
    """At full size it is half of a block's arithmetic, and its result is no larger than the block's input."""
    # By name, because each device has kernels of its own. Attention to the text has fewer keys, and is cheap.
    is_kept = "scaled_dot_product" in str(operator) and inputs[0].shape == inputs[1].shape
    return CheckpointPolicy.MUST_SAVE if is_kept else CheckpointPolicy.PREFER_RECOMPUTE
