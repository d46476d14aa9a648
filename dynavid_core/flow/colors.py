"""Flow as pictures that a video VAE can carry, and back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ..errors import DynaVidError
from ..parallel import for_each_frame
from ..progress import Progress, no_progress

CodeName = Literal["wide", "paper", "linear"]
CODE_NAMES: tuple[CodeName, ...] = get_args(CodeName)

# The paper's 99th percentile of speed, in pixels per frame at 1280x704 and 24 fps.
PAPER_SCALE = 29.5
PAPER_WIDTH = 1280
# VideoJAM's full brightness, as a share of the picture's diagonal.
LINEAR_SHARE = 0.15

_SAMPLES_PER_FIELD = 20_000
# Keeps a still clip's scale positive, and its rounding noise pale.
_SMALLEST_SCALE = 0.1


@dataclass(frozen=True)
class ColorCode:
    """Hue is direction in all three codes; `scale` is a speed in pixels per frame.

    paper: saturation is sqrt(speed / scale), so still is white and speeds above `scale` are clipped.
    wide: the same up to `scale`; beyond it the colour darkens, which reaches 16 times `scale`.
    linear: VideoJAM's. Brightness is speed / scale, so still is black.
    """

    name: CodeName = "wide"
    scale: float = PAPER_SCALE

    def __post_init__(self) -> None:
        if self.name not in CODE_NAMES:
            raise DynaVidError(f"Colour code {self.name!r} is unknown. Use one of {', '.join(CODE_NAMES)}.")
        if not 0 < self.scale < math.inf:
            raise DynaVidError(f"Flow scale {self.scale} is not a speed. Use a number above 0.")

    @classmethod
    def for_size(cls, name: CodeName, width: int, height: int) -> "ColorCode":
        """The code with its published scale, carried to this size."""
        if name == "linear":
            return cls(name, LINEAR_SHARE * math.hypot(width, height))
        return cls(name, PAPER_SCALE * width / PAPER_WIDTH)

    def encode(
        self, vectors: np.ndarray, out: np.ndarray | None = None, progress: Progress = no_progress
    ) -> np.ndarray:
        """Vectors [N, H, W, 2] to float32 RGB [N, H, W, 3] in 0..1. `out` must be contiguous."""
        from . import color_kernels

        pictures = np.empty((*vectors.shape[:3], 3), np.float32) if out is None else out
        encode = color_kernels.encode_linear if self.name == "linear" else color_kernels.encode_root

        def encode_frame(index: int) -> None:
            field = np.ascontiguousarray(vectors[index], np.float32)
            encode(field.ravel(), pictures[index].ravel(), np.float32(self.scale), self._darkest)

        for_each_frame(encode_frame, len(vectors), progress)
        return pictures

    def decode(self, pictures: np.ndarray, progress: Progress = no_progress) -> np.ndarray:
        """RGB [N, H, W, 3] in 0..1 (values outside are clamped) to float32 vectors [N, H, W, 2]."""
        from . import color_kernels

        vectors = np.empty((*pictures.shape[:3], 2), np.float32)

        def decode_frame(index: int) -> None:
            picture = np.ascontiguousarray(pictures[index, ..., :3], np.float32)
            color_kernels.decode(
                picture.ravel(), vectors[index].ravel(), np.float32(self.scale), self._darkest,
                self.name == "linear",
            )  # fmt: skip

        for_each_frame(decode_frame, len(pictures), progress)
        return vectors

    @property
    def _darkest(self) -> np.float32:
        return np.float32(0.25 if self.name == "wide" else 1.0)


def estimate_scale(fields: Iterable[np.ndarray]) -> float:
    """The 99th percentile of speed over [..., 2] fields, from a fixed random sample of each large one."""
    random = np.random.default_rng(0)
    speeds = []
    for field in fields:
        vectors = field.reshape(-1, 2)
        if len(vectors) > _SAMPLES_PER_FIELD:
            vectors = vectors[random.integers(len(vectors), size=_SAMPLES_PER_FIELD)]
        speeds.append(np.hypot(vectors[:, 0], vectors[:, 1]))
    return max(float(np.percentile(np.concatenate(speeds), 99)), _SMALLEST_SCALE)
