"""Mini's one departure from Wan: each token is told where it is.

RoPE gives only relative positions. A large model learns where the horizon and the centre are from
the picture's edges, but that would take a miniature most of its training.
"""

import math
from functools import lru_cache

import torch

from .spec import Header


def install_position_code(patch_embedding: torch.nn.Module, header: Header) -> None:
    """Add the code to the output of a base transformer's patch embedding, if its header asks for it."""
    if header.transformer.position_code:
        trained_frames = header.trained_clip.latent_shape[1]
        patch_embedding.register_forward_hook(
            lambda _module, _inputs, grid: grid + _code(*grid.shape[1:], trained_frames).to(grid)
        )


@lru_cache(maxsize=8)
def _code(width: int, frames: int, rows: int, columns: int, trained_frames: int) -> torch.Tensor:
    """[width, t, h, w]: plane waves over coordinates in 0..1, so that other sizes see the same layout."""
    time = (torch.arange(frames) + 0.5) / max(frames, trained_frames)
    down, across = ((torch.arange(count) + 0.5) / count for count in (rows, columns))
    coordinates = torch.stack(torch.meshgrid(time, down, across, indexing="ij"))
    # Multiples of irrational numbers spread the waves evenly, and alike on every machine.
    steps = torch.tensor([2.0, 3.0, 5.0, 7.0], dtype=torch.float64).sqrt()
    spread = ((torch.arange(1, width + 1)[:, None] * steps) % 1).float()
    centred = 2 * spread[:, :3] - 1
    cycles = centred * centred.abs() * torch.tensor([1.5, 2.5, 3.0])
    phase = torch.einsum("ca,athw->cthw", cycles, coordinates) + spread[:, 3, None, None, None]
    return torch.sin(2 * math.pi * phase) / 2
