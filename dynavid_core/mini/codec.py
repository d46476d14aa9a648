"""Mini's stand-in for the Wan2.2 VAE, with the same geometry: 48 channels, 16x in space, 4x in time.

The encoder is linear in each 16x16x4 cell, which keeps latents simple enough for a tiny transformer.
The decoder adds a small network to the linear inverse, to bring back the edges.
"""

from pathlib import Path

import torch
from einops import rearrange
from safetensors.torch import load_file
from torch import nn

from ..clip import LATENT_CHANNELS, SPACE_STRIDE, TIME_STRIDE
from ..model.checkpoint import load_strictly

CODEC_FILE = "codec.safetensors"
CELL_VALUES = TIME_STRIDE * SPACE_STRIDE**2 * 3

_CELL_WIDTH = 192
_DETAIL_WIDTH = 32
_DETAIL_STRIDE = 4
_DETAIL_GRID = SPACE_STRIDE // _DETAIL_STRIDE


def to_cells(pictures: torch.Tensor) -> torch.Tensor:
    """RGB [4n+1, H, W, 3] to [n+1, h, w, CELL_VALUES]. Frame 0 fills a cell alone, as in Wan's VAE."""
    padded = torch.cat([pictures[:1].expand(TIME_STRIDE - 1, -1, -1, -1), pictures])
    return rearrange(
        padded, "(t f) (h y) (w x) c -> t h w (f y x c)", f=TIME_STRIDE, y=SPACE_STRIDE, x=SPACE_STRIDE
    )


def from_cells(cells: torch.Tensor) -> torch.Tensor:
    """[t, h, w, CELL_VALUES] to RGB [4t, H, W, 3]."""
    return rearrange(cells, "t h w (f y x c) -> (t f) (h y) (w x) c", f=TIME_STRIDE, y=SPACE_STRIDE, c=3)


class _Residual(nn.Sequential):
    def __init__(self, width: int, second_kernel: int) -> None:
        super().__init__(
            nn.Conv2d(width, width, 3, padding="same"),
            nn.ReLU(),
            nn.Conv2d(width, width, second_kernel, padding="same"),
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + super().forward(features)


class MiniCodec(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(CELL_VALUES, LATENT_CHANNELS)
        self.unproject = nn.Linear(LATENT_CHANNELS, CELL_VALUES)
        self.cells = nn.Sequential(
            nn.Conv2d(LATENT_CHANNELS, _CELL_WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(_CELL_WIDTH, TIME_STRIDE * _DETAIL_GRID**2 * _DETAIL_WIDTH // 2, 1),
        )
        self.detail = nn.Sequential(
            nn.Conv2d(_DETAIL_WIDTH // 2 + 3, _DETAIL_WIDTH, 3, padding=1),
            _Residual(_DETAIL_WIDTH, 3),
            _Residual(_DETAIL_WIDTH, 3),
            nn.ReLU(),
            nn.Conv2d(_DETAIL_WIDTH, 3 * _DETAIL_STRIDE**2, 1),
        )

    @classmethod
    def load(cls, path: Path) -> "MiniCodec":
        with torch.device("meta"):
            codec = cls()
        load_strictly(codec, {key: value.float() for key, value in load_file(path).items()}, path.name)
        return codec.eval().requires_grad_(False)

    def forward(self, latent_frames: torch.Tensor) -> torch.Tensor:
        """Latent frames [t, h, w, 48], each decoded alone, to unclamped RGB [4t, H, W, 3]."""
        linear = from_cells(self.unproject(latent_frames))
        coarse = nn.functional.avg_pool2d(linear.permute(0, 3, 1, 2), _DETAIL_STRIDE)
        context = self.cells(latent_frames.permute(0, 3, 1, 2))
        context = rearrange(
            context, "t (f y x c) h w -> (t f) c (h y) (w x)", f=TIME_STRIDE, y=_DETAIL_GRID, x=_DETAIL_GRID
        )
        detail = self.detail(torch.cat([context, 4 * coarse - 2], dim=1))
        return linear + rearrange(detail, "t (y x c) h w -> t (h y) (w x) c", y=_DETAIL_STRIDE, c=3)

    def encode(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.project(to_cells(pictures.to(self.project.weight))).permute(3, 0, 1, 2)

    def decode(self, latent: torch.Tensor) -> torch.Tensor:
        frames = latent.to(self.project.weight).permute(1, 2, 3, 0)
        return torch.cat([self(frame) for frame in frames.split(1)])[TIME_STRIDE - 1 :].clamp_(0, 1)

    def preview_colors(self) -> tuple[list[list[float]], list[float]]:
        """Factors [48][3] and a bias [3] that take a latent to its cells' mean RGB in -1..1."""
        factors = self.unproject.weight.view(-1, 3, LATENT_CHANNELS).mean(0).T
        return (2 * factors).tolist(), (2 * self.unproject.bias.view(-1, 3).mean(0) - 1).tolist()
