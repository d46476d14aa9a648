"""Attention as plain matrix products, which halves a compiled CPU training step at mini's 240 tokens.

PyTorch's fused CPU kernel has a slow backward pass, and diffusers' strided RoPE does not vectorise.
The arithmetic is `WanAttnProcessor`'s, so the weights run on the stock classes.
"""

from typing import Any

import torch

from dynavid_core.headless.transformer import ControlledTransformer


def use_short_attention(model: ControlledTransformer) -> None:
    for block in model.blocks:
        for attention in (block.attn1, block.attn2):
            attention.processor = _ShortAttention()


class _ShortAttention:
    def __call__(
        self,
        attention: Any,
        tokens: torch.Tensor,
        text: torch.Tensor | None,
        _mask: None,
        rope: tuple[torch.Tensor, torch.Tensor] | None,
    ) -> torch.Tensor:
        source = tokens if text is None else text
        projected = (
            attention.norm_q(attention.to_q(tokens)),
            attention.norm_k(attention.to_k(source)),
            attention.to_v(source),
        )
        query, key, value = (part.unflatten(2, (attention.heads, -1)).transpose(1, 2) for part in projected)
        width = value.shape[-1]
        if rope is not None:
            cos, sin = (part.transpose(1, 2) for part in rope)
            quarter_turn = torch.kron(torch.eye(width // 2), torch.tensor([[0.0, 1], [-1, 0]])).to(value)
            query, key = ((part * cos + part @ quarter_turn * sin).to(value) for part in (query, key))
        weights = (query * width**-0.5 @ key.transpose(2, 3)).softmax(-1)
        return attention.to_out[0]((weights.to(value) @ value).transpose(1, 2).flatten(2))
