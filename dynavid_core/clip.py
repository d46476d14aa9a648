"""Sizes and frame counts, and the one copy of the arithmetic between pixels and latents."""

import math
from dataclasses import dataclass

import numpy as np

from .errors import DynaVidError
from .limits import MAX_CLIP_PIXELS, MAX_FRAMES, MAX_SIDE, check_limit

LATENT_CHANNELS = 48
SPACE_STRIDE = 16
TIME_STRIDE = 4


@dataclass(frozen=True)
class Clip:
    """The shape of a video. Its `frames` frames carry `frames - 1` flow fields.

    Making one checks the limits, so a bare `Clip(...)` stands wherever a size is about to be allocated.
    """

    width: int
    height: int
    frames: int
    fps: float = 24.0

    def __post_init__(self) -> None:
        if min(self.width, self.height, self.frames) < 1 or not 0 < self.fps < math.inf:
            raise DynaVidError(f"A clip of {self} is not possible. Use a positive size, length and rate.")
        check_limit("The longer side", max(self.width, self.height), MAX_SIDE, "Use a smaller size.")
        check_limit("The frame count", self.frames, MAX_FRAMES, "Use a shorter clip.")
        pixels = self.width * self.height * self.frames
        check_limit("The clip's pixel count", pixels, MAX_CLIP_PIXELS, "Use a smaller or shorter clip.")

    def __str__(self) -> str:
        return f"{self.width}x{self.height}, {self.frames} frames at {self.fps:g} fps"

    @property
    def times(self) -> np.ndarray:
        """Each frame's time in seconds, from zero."""
        return np.arange(self.frames) / self.fps

    @property
    def latent_shape(self) -> tuple[int, int, int, int]:
        """(channels, time, height, width) under the Wan2.2 VAE."""
        latent_frames = (self.frames - 1) // TIME_STRIDE + 1
        return LATENT_CHANNELS, latent_frames, self.height // SPACE_STRIDE, self.width // SPACE_STRIDE

    def check_fits(self, side_multiple: int) -> None:
        """Refuse what a Wan model would fail on: sides off its grid, or a length that is not 4n+1."""
        for name, side in (("Width", self.width), ("Height", self.height)):
            if side % side_multiple:
                raise DynaVidError(
                    f"{name} {side} does not fit the model, which needs a multiple of {side_multiple}. "
                    f"Use {_neighbours(side, side_multiple, 0)}."
                )
        if self.frames % TIME_STRIDE != 1 or self.frames == 1:
            raise DynaVidError(
                f"Length {self.frames} does not fit the video VAE, which needs 4n+1 frames. "
                f"Use {_neighbours(self.frames, TIME_STRIDE, 1)}."
            )


def _neighbours(value: int, step: int, offset: int) -> str:
    below = (value - offset) // step * step + offset
    return " or ".join(str(n) for n in (below, below + step) if n > offset)


def frames_that_fit(frames: int) -> int:
    """The largest 4n+1 that is no more than `frames`."""
    return (frames - 1) // TIME_STRIDE * TIME_STRIDE + 1


def parse_size(text: str) -> tuple[int, int]:
    """(width, height) from text such as "1280x704"."""
    try:
        width, height = (
            int(side) for side in text.lower().replace("\N{MULTIPLICATION SIGN}", "x").split("x")
        )
    except ValueError:
        raise DynaVidError(f"Size {text!r} is not WIDTHxHEIGHT. Write it like 1280x704.") from None
    return width, height
