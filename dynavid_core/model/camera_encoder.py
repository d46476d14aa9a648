"""Plücker rays packed onto the latent grid, after AC3D. The VAE plays no part."""

from typing import Any

import torch
from torch import nn
from torch.nn.functional import pixel_unshuffle

from ..camera.path import CameraPath
from ..camera.plucker import plucker_rays
from ..clip import SPACE_STRIDE, TIME_STRIDE, Clip
from ..progress import Progress, no_progress
from .spec import BranchSpec

# Rays at 1280x704 are 22 MB a frame.
_RAYS_PER_CHUNK = 8 * 1280 * 704


class CameraEncoder(nn.Module):
    """`ops` supplies the layer classes: `torch.nn`, or a host's casting twins of them."""

    def __init__(self, spec: BranchSpec, ops: Any = nn) -> None:
        super().__init__()
        self.ray_cell = spec.ray_cell
        channels = spec.control_channels

        def stage(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(ops.Conv2d(inputs, outputs, 1), ops.GroupNorm(2, outputs), nn.ReLU())

        self.first = stage(6 * spec.ray_cell**2, 2 * channels)
        self.second = stage(2 * channels, channels)

    def forward(self, rays: torch.Tensor) -> torch.Tensor:
        """Rays [T, 6, H, W] to features [T', C, h, w]. T is 4n+1 from frame 0, or 4n from frame 4k+1."""
        return _halve_time(self.second(_halve_time(self.first(pixel_unshuffle(rays, self.ray_cell)))))

    def encode_path(
        self,
        camera: CameraPath,
        clip: Clip,
        device: torch.device,
        dtype: torch.dtype,
        progress: Progress = no_progress,
    ) -> torch.Tensor:
        """The control [C, t, h, w] of a path that `signals.fit_camera` has fitted to `clip`."""
        width, height = (side * self.ray_cell // SPACE_STRIDE for side in (clip.width, clip.height))
        step = max(1, _RAYS_PER_CHUNK // (width * height * TIME_STRIDE)) * TIME_STRIDE
        chunks, start = [], 0
        for stop in range(1 + step, clip.frames + step, step):
            rays = plucker_rays(camera, width, height, slice(start, stop))
            chunks.append(self(torch.from_numpy(rays).to(device, dtype)))
            progress(min(stop, clip.frames), clip.frames)
            start = stop
        return torch.cat(chunks).transpose(0, 1)


def _halve_time(frames: torch.Tensor) -> torch.Tensor:
    """Average frames in pairs. An odd count keeps frame 0 alone, as the causal VAE does."""
    alone = len(frames) % 2
    return torch.cat([frames[:alone], (frames[alone::2] + frames[alone + 1 :: 2]) / 2])
