"""A run's result, as the files that ComfyUI and the headless pipeline load."""

from pathlib import Path

import torch

from dynavid_core.model.checkpoint import read_checkpoint, save_checkpoint
from dynavid_core.model.spec import Header

from .run_folder import weights_file


def export_checkpoint(source: Path, destination: Path, dtype: torch.dtype = torch.bfloat16) -> Header:
    """Write a run's latest weights, or a step's or a file's. In bfloat16 they keep their `weights_id`."""
    header, weights = read_checkpoint(weights_file(source))
    # A LoRA's alphas are scalars, and stay exact.
    return save_checkpoint(destination, {k: v.to(dtype) if v.ndim else v for k, v in weights.items()}, header)
