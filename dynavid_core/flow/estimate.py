"""Flow estimated from frames."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol, get_args

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..parallel import for_each_frame
from ..pictures import scale, to_uint8
from ..progress import Progress, no_progress
from .edit import scale_field
from .field import Flow

Quality = Literal["medium", "fast"]
QUALITIES: tuple[Quality, ...] = get_args(Quality)

# Below this RAFT's pyramid collapses to NaN, and DIS has too few patches.
_SMALLEST_SIDE = 128
# RAFT's cost volume grows with the square of the area, and is 1.1 GB here.
_LARGEST_RAFT_AREA = 1280 * 720


class Estimator(Protocol):
    """Two [H, W, 3] frames, uint8 or float in 0..1, to float32 [H, W, 2] pixels on the first's grid."""

    concurrent: ClassVar[bool]
    """Whether pairs should run on several threads at once."""

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Dis:
    """OpenCV's Dense Inverse Search, which needs no weights."""

    quality: Quality = "medium"
    concurrent: ClassVar[bool] = True
    _per_thread: threading.local = field(default_factory=threading.local, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.quality not in QUALITIES:
            raise DynaVidError(f"Quality {self.quality!r} is unknown. Use {' or '.join(QUALITIES)}.")

    def __call__(self, first: np.ndarray, second: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """A preset solves at a half or a quarter of the size. Shrinking and enlarging here, and not
        inside OpenCV, gives the same vectors, and lets them go straight into a contiguous `out`.
        """
        import cv2

        if not hasattr(self._per_thread, "solver"):
            solver = cv2.DISOpticalFlow.create(getattr(cv2, f"DISOPTICAL_FLOW_PRESET_{self.quality.upper()}"))
            self._per_thread.solver, self._per_thread.step = solver, 2 ** solver.getFinestScale()
            solver.setFinestScale(0)
        height, width = first.shape[:2]
        size, step = _working_size(width, height, math.inf), self._per_thread.step
        greys = (scale(cv2.cvtColor(to_uint8(frame), cv2.COLOR_RGB2GRAY), *size) for frame in (first, second))
        coarse = self._per_thread.solver.calc(
            *(scale(grey, size[0] // step, size[1] // step) for grey in greys), None
        )
        pixels = cv2.multiply(coarse, (step * width / size[0], step * height / size[1], 0, 0))
        return cv2.resize(pixels, (width, height), out)


@dataclass(frozen=True)
class Raft:
    """A torchvision-style network: two [1, 3, H, W] in -1..1 to a list of ever finer [1, 2, H, W]."""

    model: Any
    concurrent: ClassVar[bool] = False

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        import torch

        height, width = first.shape[:2]
        work_width, work_height = _working_size(width, height, _LARGEST_RAFT_AREA)
        padding = ((0, -work_height % 8), (0, -work_width % 8), (0, 0))
        pair = [np.pad(scale(to_uint8(f), work_width, work_height), padding, "edge") for f in (first, second)]
        with torch.inference_mode():
            inputs = torch.from_numpy(np.stack(pair)).to(next(self.model.parameters())).permute(0, 3, 1, 2)
            finest = self.model(*(inputs / 127.5 - 1).contiguous().split(1))[-1]
            vectors = finest[0, :, :work_height, :work_width].permute(1, 2, 0).float().contiguous().cpu()
        if not vectors.isfinite().all():
            raise DynaVidError(
                "RAFT gave NaN or infinity. Check its weights and run it in float32, or use DIS."
            )
        return scale_field(vectors.numpy(), width, height)


def _working_size(width: int, height: int, largest_area: float) -> tuple[int, int]:
    factor = min(1.0, math.sqrt(largest_area / (width * height)))
    return max(round(width * factor), _SMALLEST_SIDE), max(round(height * factor), _SMALLEST_SIDE)


def estimate_flow(
    frames: Sequence[np.ndarray] | np.ndarray,
    fps: float = 24.0,
    estimator: Estimator | None = None,
    progress: Progress = no_progress,
) -> Flow:
    """The motion of [T, H, W, 3] frames, uint8 or float in 0..1. The default estimator is `Dis()`."""
    if len(frames) < 2:
        raise DynaVidError(
            f"Motion needs at least 2 frames, and there are {len(frames)}. Give a longer clip."
        )
    clip = Clip(frames[0].shape[1], frames[0].shape[0], len(frames), fps)
    vectors = np.empty((clip.frames - 1, clip.height, clip.width, 2), np.float32)
    estimate_into(vectors, frames, estimator or Dis(), progress)
    return Flow(vectors, fps)


def estimate_into(
    vectors: np.ndarray, frames: Sequence[np.ndarray] | np.ndarray, estimate: Estimator, progress: Progress
) -> None:
    def fill(t: int) -> None:
        pair = frames[t][..., :3], frames[t + 1][..., :3]
        if isinstance(estimate, Dis):
            estimate(*pair, out=vectors[t])
        else:
            vectors[t] = estimate(*pair)

    if estimate.concurrent:
        for_each_frame(fill, len(vectors), progress)
    else:
        for t in range(len(vectors)):
            fill(t)
            progress(t + 1, len(vectors))
