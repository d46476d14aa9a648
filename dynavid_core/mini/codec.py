"""Mini's stand-in for the Wan2.2 VAE, with the same geometry: 48 channels, 16x in space, 4x in time.

A large VAE learns latents in which shape and colour lie apart. A few million parameters cannot untangle
them, so here they are kept apart by design: each cell holds its background, its figure's outline in each
of its four frames, and its figure's colour. The decoder's network brings back the edges.
"""

from pathlib import Path

import torch
from einops import rearrange
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import avg_pool2d, interpolate, pixel_shuffle

from ..clip import LATENT_CHANNELS, SPACE_STRIDE, TIME_STRIDE
from ..model.checkpoint import load_strictly
from .layers import FigureFinder, background_of

CODEC_FILE = "codec.safetensors"
# All but the decoder's last step works on pictures this many times smaller.
SHRINK = 4
BACKGROUND_CHANNELS, _OUTLINE_CHANNELS, _COLOUR_CHANNELS = _CHANNELS = 18, 24, 6

_SIDE = SPACE_STRIDE // SHRINK
_CELL_VALUES = TIME_STRIDE * _SIDE**2 * 3
# The (y, x) frequencies of an outline's cosines. The finer ones are fainter, and get more gain.
_WAVES = [(y, x) for y in range(3) for x in range(3 - y)]
_OUTLINE_GAINS = [1.6 + 1.4 * (y + x) for y, x in _WAVES] * TIME_STRIDE
_COLOUR_GAIN = 9.0
_CELL_WIDTH, _CONTEXT_WIDTH, _DETAIL_WIDTH = 160, 12, 32


def shrunk(pictures: torch.Tensor) -> torch.Tensor:
    """[N, H, W, C] to [N, C, H / SHRINK, W / SHRINK]."""
    return avg_pool2d(pictures.permute(0, 3, 1, 2), SHRINK)


def to_cells(planes: torch.Tensor) -> torch.Tensor:
    return rearrange(planes, "(t f) c (h y) (w x) -> t h w (f y x c)", f=TIME_STRIDE, y=_SIDE, x=_SIDE)


def _from_cells(cells: torch.Tensor) -> torch.Tensor:
    return rearrange(cells, "t h w (f y x c) -> (t f) c (h y) (w x)", f=TIME_STRIDE, y=_SIDE, x=_SIDE)


def _outline_basis() -> torch.Tensor:
    """Orthonormal rows: the six smoothest cosines over a cell, in each of its frames."""
    waves = torch.cos(torch.arange(3)[:, None] * (torch.arange(_SIDE) + 0.5) * torch.pi / _SIDE)
    shapes = torch.stack([waves[y].outer(waves[x]).flatten() for y, x in _WAVES])
    return torch.block_diag(*[nn.functional.normalize(shapes)] * TIME_STRIDE)


def _colour_basis() -> torch.Tensor:
    """Orthonormal rows over a cell's frames: their mean and their trend."""
    return nn.functional.normalize(torch.stack([torch.ones(TIME_STRIDE), torch.linspace(-1, 1, TIME_STRIDE)]))


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1)
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + super().forward(features)


class MiniCodec(nn.Module):
    outline_basis: torch.Tensor
    colour_basis: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("outline_basis", _outline_basis(), persistent=False)
        self.register_buffer("colour_basis", _colour_basis(), persistent=False)
        self.finder = FigureFinder()
        self.project = nn.Linear(_CELL_VALUES, BACKGROUND_CHANNELS)
        self.unproject = nn.Linear(BACKGROUND_CHANNELS, _CELL_VALUES)
        self.cells = nn.Sequential(
            nn.Conv2d(LATENT_CHANNELS, _CELL_WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(_CELL_WIDTH, TIME_STRIDE * _SIDE**2 * _CONTEXT_WIDTH, 1),
        )
        self.detail = nn.Sequential(
            nn.Conv2d(_CONTEXT_WIDTH + 7, _DETAIL_WIDTH, 3, padding=1),
            _Residual(_DETAIL_WIDTH),
            _Residual(_DETAIL_WIDTH),
            nn.ReLU(),
            nn.Conv2d(_DETAIL_WIDTH, 4 * SHRINK**2 + 3, 1),
        )

    @classmethod
    def load(cls, path: Path) -> "MiniCodec":
        # Building the layers draws random numbers, which is no business of a seeded caller's.
        with torch.random.fork_rng(devices=[]):
            codec = cls()
        load_strictly(codec, {key: value.float() for key, value in load_file(path).items()}, path.name)
        return codec.eval().requires_grad_(False)

    def split(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The backgrounds and the figure's coverage of `shrunk` pictures."""
        figure = self.finder(pictures).sigmoid()
        return background_of(pictures, figure), figure

    def encode(self, pictures: torch.Tensor) -> torch.Tensor:
        cells = pictures[:1], *pictures[1:].split(TIME_STRIDE)
        return torch.cat([self._encode_frames(frames) for frames in cells if len(frames)]).permute(3, 0, 1, 2)

    def forward(self, latent_frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Latent frames [t, h, w, 48], each alone, to unclamped RGB [4t, 3, H, W] and its figure's logits."""
        with torch.autocast(latent_frames.device.type, enabled=False):
            background, figure, colour = self._layers(latent_frames)
        context = _from_cells(self.cells(latent_frames.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        planes = torch.cat([context, 4 * background - 2, 3 * figure, 2 * colour - 1], 1)
        detail = self.detail(planes.contiguous(memory_format=torch.channels_last))
        sharp = pixel_shuffle(detail[:, 3:], SHRINK)
        smooth = interpolate(
            torch.cat([background, figure, colour + detail[:, :3]], 1), scale_factor=SHRINK, mode="bilinear"
        )
        logits = 10 * (smooth[:, 3:4] - 0.5 + sharp[:, 3:])
        return torch.lerp(smooth[:, :3] + sharp[:, :3], smooth[:, 4:], logits.sigmoid()), logits

    def decode(self, latent: torch.Tensor) -> torch.Tensor:
        frames = latent.to(self.project.weight).permute(1, 2, 3, 0)
        pictures = frames.new_empty(
            len(frames) * TIME_STRIDE, *(n * SPACE_STRIDE for n in frames.shape[1:3]), 3
        )
        for frame, place in zip(frames.split(1), pictures.split(TIME_STRIDE), strict=True):
            place.copy_(self(frame)[0].permute(0, 2, 3, 1))
        return pictures[TIME_STRIDE - 1 :].clamp_(0, 1)

    def preview_colors(self) -> tuple[list[list[float]], list[float]]:
        """Factors [48][3] and a bias [3] that take a latent to its cells' mean RGB in -1..1."""
        factors = torch.zeros(LATENT_CHANNELS, 3)
        factors[:BACKGROUND_CHANNELS] = self.unproject.weight.view(-1, 3, BACKGROUND_CHANNELS).mean(0).T
        factors[-_COLOUR_CHANNELS::2] = torch.eye(3) / _COLOUR_GAIN
        return (2 * factors).tolist(), (2 * self.unproject.bias.view(-1, 3).mean(0) - 1).tolist()

    def _encode_frames(self, pictures: torch.Tensor) -> torch.Tensor:
        """Four pictures, or the first alone, to one latent frame [1, h, w, 48]."""
        small = shrunk(pictures.to(self.project.weight))
        background, figure = (layer.expand(TIME_STRIDE, -1, -1, -1) for layer in self.split(small))
        contrast = avg_pool2d(small - background, _SIDE).permute(2, 3, 1, 0)[None]
        parts = (
            self.project(to_cells(background)),
            to_cells(figure) @ self.outline_basis.T * small.new_tensor(_OUTLINE_GAINS),
            (contrast @ self.colour_basis.T).flatten(3) * _COLOUR_GAIN / 2,
        )
        return torch.cat(parts, 3)

    def _layers(self, latent_frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The encoder undone as far as arithmetic can: background, coverage, and the figure's colour."""
        coded_background, outline, coded_colour = latent_frames.split(_CHANNELS, 3)
        background = _from_cells(self.unproject(coded_background))
        figure = _from_cells(outline / outline.new_tensor(_OUTLINE_GAINS) @ self.outline_basis)
        contrast = coded_colour.unflatten(3, (3, 2)) @ self.colour_basis * 2 / _COLOUR_GAIN
        cells = torch.cat([rearrange(contrast, "t h w c f -> (t f) c h w"), avg_pool2d(figure, _SIDE)], 1)
        spread = interpolate(cells, scale_factor=_SIDE, mode="bilinear")
        return background, figure, (background + spread[:, :3] / spread[:, 3:].clamp(min=0.08)).clamp(0, 1)
