"""Pictures through a stock VAE object. Latents here are as in a LATENT: not normalised."""

from typing import Any

import torch


def encode_pictures(vae: Any, pictures: torch.Tensor) -> torch.Tensor:
    """RGB [T, H, W, 3] in 0..1 to [1, C, t, h, w]."""
    return vae.encode(pictures[..., :3])


def decode_pictures(vae: Any, samples: torch.Tensor) -> torch.Tensor:
    """[1, C, t, h, w] to RGB [T, H, W, 3] in 0..1."""
    return vae.decode(samples)[0]
