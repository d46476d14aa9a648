"""Mini's codec sees a picture, of video or of flow, as a figure in front of a background."""

import torch
from torch import nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d


def _convolutions(inputs: int, width: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, width, 3, stride, padding=1),
        nn.ReLU(),
        nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation),
        nn.ReLU(),
    )


class FigureFinder(nn.Module):
    """A small U-Net: pictures [N, 3, h, w] to the logit of the figure's share of each pixel, [N, 1, h, w]."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = _convolutions(6, 16)
        self.middle = _convolutions(16, 24, stride=2)
        self.coarse = _convolutions(24, 32, stride=2, dilation=2)
        self.to_middle = nn.Conv2d(32, 24, 1)
        self.to_fine = nn.Sequential(nn.Conv2d(24, 24, 3, padding=1), nn.ReLU(), nn.Conv2d(24, 16, 1))
        self.logit = nn.Sequential(nn.ReLU(), nn.Conv2d(16, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 1, 1))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        # A slow figure's flow differs from its background's by a few levels, so faint edges are amplified.
        edges = torch.asinh(150 * (pictures - avg_pool2d(_bordered(pictures), 3, 1))) / 2
        fine = self.fine(
            torch.cat([4 * pictures - 2, edges], 1).contiguous(memory_format=torch.channels_last)
        )
        middle = self.middle(fine)
        middle = middle + interpolate(self.to_middle(self.coarse(middle)), middle.shape[2:])
        return self.logit(fine + interpolate(self.to_fine(middle), fine.shape[2:]))


def background_of(pictures: torch.Tensor, figure: torch.Tensor) -> torch.Tensor:
    """The pictures with the figure painted over, from ever wider surroundings."""
    clear = (1 - 4 * max_pool2d(figure, 3, 1, 1)).clamp(0, 1).maximum((1 - 12 * figure).clamp(0, 1))
    levels = [torch.cat([pictures * clear, clear], 1)]
    while max(levels[-1].shape[2:]) > 1:
        levels.append(avg_pool2d(levels[-1], 2, ceil_mode=True))
    painted = pictures.mean((2, 3), keepdim=True)
    for level in reversed(levels):
        painted = level[:, :3] + (1 - level[:, 3:]) * interpolate(painted, level.shape[2:], mode="bilinear")
    return painted


def _bordered(pictures: torch.Tensor) -> torch.Tensor:
    return nn.functional.pad(pictures, (1, 1, 1, 1), mode="replicate")
