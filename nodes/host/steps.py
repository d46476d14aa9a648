"""ComfyUI tells a model only its noise level, and the shortcuts are counted in steps."""

import torch

# Sigmas pass through float32, and some samplers derive them again from logarithms.
SIGMA_TOLERANCE = 1e-6


def step_at(sigma: float, sigmas: torch.Tensor) -> int:
    """The step that a noise level belongs to. A sampler's levels between two steps count as the earlier."""
    return max(0, int((sigmas[:-1] >= sigma - SIGMA_TOLERANCE).sum()) - 1)
