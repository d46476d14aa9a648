"""diffusers' Wan transformer with our branch on it, for sampling and for training."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from diffusers import WanTransformer3DModel
from diffusers.models.transformers.transformer_wan import WanTransformerBlock
from torch import nn

from ..clip import LATENT_CHANNELS
from ..model.branch import ControlBranch
from ..model.checkpoint import load_strictly, read_checkpoint
from ..model.key_names import to_diffusers, to_wan
from ..model.position_code import install_position_code
from ..model.spec import NORM_EPS, Header, TransformerSpec

HintSource = Callable[[Callable[[], Iterable[torch.Tensor]]], Iterable[torch.Tensor]]
"""Given the way to compute a pass's hints, returns those to use: `HintMemory.hints`, with its step bound."""


def diffusers_config(spec: TransformerSpec) -> dict[str, Any]:
    return {
        "patch_size": (1, spec.patch, spec.patch),
        "num_attention_heads": spec.heads,
        "attention_head_dim": spec.width // spec.heads,
        "in_channels": LATENT_CHANNELS,
        "out_channels": LATENT_CHANNELS,
        "text_dim": spec.text_width,
        "freq_dim": spec.frequency_width,
        "ffn_dim": spec.ffn_width,
        "num_layers": spec.layers,
        "eps": NORM_EPS,
    }


def build_transformer(header: Header) -> WanTransformer3DModel:
    """The header's base transformer, with fresh weights."""
    transformer = WanTransformer3DModel(**diffusers_config(header.transformer))
    install_position_code(transformer.patch_embedding, header)
    return transformer


def build_branch(header: Header) -> ControlBranch:
    """The header's branch, with the constructors' random weights."""
    spec = header.transformer
    block = partial(
        WanTransformerBlock, spec.width, spec.ffn_width, spec.heads, cross_attn_norm=True, eps=NORM_EPS
    )
    return ControlBranch(header, block)


def load_module(path: Path, dtype: torch.dtype = torch.float32) -> tuple[Header, Any]:
    """A checkpoint's header, and its transformer or branch on the CPU."""
    header, weights = read_checkpoint(path)
    with init_empty_weights(include_buffers=False):
        module = build_branch(header) if header.branch else build_transformer(header)
    # diffusers keeps norms, modulation and the time embedder in float32.
    precise = WanTransformer3DModel._keep_in_fp32_modules
    renamed = {to_diffusers(key): tensor for key, tensor in weights.items()}
    cast = {
        k: v.to(torch.float32 if any(name in k for name in precise) else dtype) for k, v in renamed.items()
    }
    load_strictly(module, cast, path.name)
    return header, module.eval()


def wan_weights(module: nn.Module) -> dict[str, torch.Tensor]:
    """A transformer's or branch's weights, named for `save_checkpoint`."""
    return {to_wan(key): tensor for key, tensor in module.state_dict().items()}


class ControlledTransformer(nn.Module):
    """A base and, optionally, its branch. The base runs its own forward pass; hooks add the hints."""

    def __init__(self, base: WanTransformer3DModel, branch: ControlBranch | None = None) -> None:
        super().__init__()
        self.base = base
        self.branch = branch

    @property
    def blocks(self) -> list[Any]:
        return [*self.base.blocks, *(self.branch.vace_blocks if self.branch else ())]

    def forward(
        self,
        latents: torch.Tensor,
        timesteps: torch.Tensor,
        text: torch.Tensor,
        control: torch.Tensor | None = None,
        strength: float = 1.0,
        hint_source: HintSource = lambda compute: compute(),
    ) -> torch.Tensor:
        """The velocity for latents [B, C, t, h, w]. Timesteps are [B], or [B, t] with a start image."""
        if timesteps.ndim == 2:
            tokens_per_frame = latents[0, 0, 0].numel() // self.base.config.patch_size[1] ** 2
            timesteps = timesteps.repeat_interleave(tokens_per_frame, dim=1)
        hooks = [] if control is None or strength == 0 else self._hook(control, strength, hint_source)
        try:
            return self.base(latents, timesteps, text, return_dict=False)[0]
        finally:
            for hook in hooks:
                hook.remove()

    def _hook(self, control: torch.Tensor, strength: float, hint_source: HintSource) -> list[Any]:
        branch = self.branch
        assert branch is not None, "a control needs a branch"
        hints: Iterator[torch.Tensor]

        def start(_block: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
            nonlocal hints
            tokens, *conditions = inputs
            run_block = lambda block, state: block(state, *conditions)  # noqa: E731
            hints = iter(hint_source(partial(branch.hints, tokens, control, run_block)))

        def add_hint(_block: nn.Module, _inputs: object, tokens: torch.Tensor) -> torch.Tensor:
            return torch.add(tokens, next(hints), alpha=strength)

        blocks = self.base.blocks
        injections = [
            blocks[layer].register_forward_hook(add_hint) for layer in branch.header.branch_spec.layers
        ]
        return [blocks[0].register_forward_pre_hook(start), *injections]
