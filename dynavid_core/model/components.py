"""The frozen parts around a transformer, as the headless pipeline and the trainer use them."""

from typing import Protocol

import torch

# Wan's standard negative prompt, which the paper uses in both stages.
WAN_NEGATIVE_PROMPT = (
    "色调艳丽 过曝 静态 细节模糊不清 字幕 风格 作品 "
    "画作 画面 静止 整体发灰 最差质量 低质量 JPEG压缩残留 "
    "丑陋的 残缺的 多余的手指 画得不好的手部 画得不好的脸部 畸形的 毁容的 "
    "形态畸形的肢体 手指融合 静止不动的画面 杂乱的背景 三条腿 背景人很多 倒着走"
).replace(" ", "\N{FULLWIDTH COMMA}")


class Codec(Protocol):
    """A video VAE with Wan2.2's geometry. Latents are normalised, as the transformer takes them."""

    def encode(self, pictures: torch.Tensor) -> torch.Tensor:
        """RGB [4n+1, H, W, 3] in 0..1 to a float32 latent [48, n+1, H/16, W/16]."""

    def decode(self, latent: torch.Tensor) -> torch.Tensor:
        """The inverse of `encode`, clamped to 0..1."""


class TextEncoder(Protocol):
    negative_prompt: str

    def encode(self, prompt: str) -> torch.Tensor:
        """float32 [tokens, width], unpadded."""
