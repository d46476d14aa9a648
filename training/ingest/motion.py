"""The flow estimators, and the figures by which clips are kept."""

import pickle
from functools import lru_cache

import numpy as np
import torch

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.chain import pixel_grid, pulled_back
from dynavid_core.flow.estimate import Dis, Estimator, Raft

from .manifest import FlowSource


@lru_cache(maxsize=1)
def load_estimator(source: FlowSource, device: torch.device) -> Estimator:
    if source.estimator == "dis":
        return Dis()
    from safetensors import SafetensorError
    from safetensors.torch import load_file
    from torchvision.models import optical_flow

    try:
        if source.path is None:
            weights = optical_flow.Raft_Large_Weights.DEFAULT.get_state_dict(
                check_hash=True, weights_only=True
            )
        elif source.path.suffix == ".safetensors":
            weights = load_file(source.path)
        else:
            weights = torch.load(source.path, "cpu", weights_only=True)
        # Only the large network upsamples with a learnt mask.
        is_large = any(key.startswith("mask_predictor") for key in weights)
        model = optical_flow.raft_large() if is_large else optical_flow.raft_small()
        model.load_state_dict(weights)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError, SafetensorError) as error:
        raise DynaVidError(
            f"RAFT's weights did not load ({error!s:.100}). Give a file of torchvision's with "
            "--raft-weights, or use --estimator dis, which needs none."
        ) from None
    return Raft(model.to(device).eval())


def cycle_discrepancy(forward: np.ndarray, backward: np.ndarray) -> float:
    """The mean of |F(p) + B(p + F(p))| in pixels, over the points that stay in view."""
    height, width, _ = forward.shape
    ends = pixel_grid(width, height) + forward
    inside = (ends >= -0.5).all(axis=2) & (ends[..., 0] < width - 0.5) & (ends[..., 1] < height - 0.5)
    errors = lengths(forward + pulled_back(backward, forward))
    return float((errors[inside] if inside.any() else errors).mean())


def lengths(field: np.ndarray) -> np.ndarray:
    return np.hypot(field[..., 0], field[..., 1])
