"""The VACE-style control branch. This is its only wiring: each host supplies just its block class."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

from .camera_encoder import CameraEncoder
from .spec import Header

RunBlock = Callable[[nn.Module, torch.Tensor], torch.Tensor]
"""Calls a block on tokens, with the base's text, time modulation and RoPE."""


class ControlBranch(nn.Module):
    """`make_block` builds one block of the base's design; `ops` supplies the other layer classes."""

    def __init__(self, header: Header, make_block: Callable[[], nn.Module], ops: Any = nn) -> None:
        super().__init__()
        self.header = header
        spec, width, side = header.branch_spec, header.transformer.width, header.transformer.patch
        self.vace_patch_embedding = ops.Conv3d(spec.control_channels, width, (1, side, side), (1, side, side))
        self.vace_blocks: Any = nn.ModuleList(make_block() for _ in spec.layers)
        # Hung on the blocks, so that the parameter names are Wan-VACE's.
        self.vace_blocks[0].before_proj = ops.Linear(width, width)
        for block in self.vace_blocks:
            block.after_proj = ops.Linear(width, width)
        self.camera_encoder = CameraEncoder(spec, ops) if header.kind == "camera_branch" else None

    def hints(
        self, tokens: torch.Tensor, control: torch.Tensor, run_block: RunBlock
    ) -> Iterator[torch.Tensor]:
        """What to add to the base's tokens after each of `header.branch.layers`, in order.

        `tokens` [B, N, width] enter the base's first block; `control` is [B or 1, C, t, h, w].
        Each hint is computed when it is asked for, so only one need be alive at a time.
        """
        embedded = self.vace_patch_embedding(control).flatten(2).transpose(1, 2)
        state = self.vace_blocks[0].before_proj(embedded.to(tokens.dtype)) + tokens
        del embedded, tokens
        for block in self.vace_blocks:
            state = run_block(block, state)
            yield block.after_proj(state)
