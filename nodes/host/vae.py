"""Pictures through a stock VAE object. Latents here are as in a LATENT: not normalised."""

from typing import Any

import torch

from dynavid_core.clip import LATENT_CHANNELS, SPACE_STRIDE
from dynavid_core.errors import DynaVidError
from dynavid_core.model.spec import Header

_CODEC_NAMES = {"wan2.2": "the Wan2.2 VAE", "mini": "mini's VAE"}


def check_vae(vae: Any, header: Header) -> None:
    geometry = vae.latent_channels, vae.spacial_compression_decode()
    by_geometry = "wan2.2" if geometry == (LATENT_CHANNELS, SPACE_STRIDE) else None
    codec = getattr(vae, "dynavid_codec", by_geometry)
    if codec != header.codec:
        found = _CODEC_NAMES.get(codec or "", f"a {vae.latent_channels}-channel VAE")
        raise DynaVidError(f"This {header.name} needs {_CODEC_NAMES[header.codec]}, but was given {found}.")


def encode_pictures(vae: Any, pictures: torch.Tensor) -> torch.Tensor:
    """RGB [T, H, W, 3] in 0..1 to [1, C, t, h, w]."""
    return vae.encode(pictures[..., :3])


def decode_pictures(vae: Any, samples: torch.Tensor) -> torch.Tensor:
    """[1, C, t, h, w] to RGB [T, H, W, 3] in 0..1."""
    return vae.decode(samples)[0]
