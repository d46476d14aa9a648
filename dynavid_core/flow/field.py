"""`Flow`, the value that every source of motion makes and every model consumes."""

from dataclasses import dataclass

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..frozen import frozen


@dataclass(frozen=True, eq=False)
class Flow:
    """Forward optical flow for a clip of T frames. Immutable.

    vectors: float32 [T-1, H, W, 2]. Field t holds (dx, dy) in pixels, y down, from frame t to frame
        t+1, on frame t's grid. Pixel (i, j) has its centre at (i + 0.5, j + 0.5). Always finite.
    valid: bool [T-1, H, W], False where the motion is unknown; the vector there is zero. None: all valid.
    depth: float32 [T, H, W], distance along the lens axis in any one unit, inf for sky. None: unknown.
    occluded: bool [T-1, H, W], True where frame t's surface is hidden or out of view in frame t+1.
        None: unknown.
    """

    vectors: np.ndarray
    fps: float = 24.0
    valid: np.ndarray | None = None
    depth: np.ndarray | None = None
    occluded: np.ndarray | None = None

    def __post_init__(self) -> None:
        shape = self.vectors.shape
        if len(shape) != 4 or shape[3] != 2 or shape[0] < 1:
            raise DynaVidError(
                f"Flow has shape {list(shape)}, not [frames - 1, height, width, 2]. "
                "Give at least two frames' worth of motion in that layout."
            )
        clip = self.clip
        layouts = {
            "vectors": (np.float32, shape),
            "valid": (np.bool_, shape[:3]),
            "depth": (np.float32, (clip.frames, clip.height, clip.width)),
            "occluded": (np.bool_, shape[:3]),
        }
        for name, (dtype, expected) in layouts.items():
            array = getattr(self, name)
            if array is None:
                continue
            if array.shape != expected:
                raise DynaVidError(f"The flow's {name} has shape {array.shape}. It must be {expected}.")
            object.__setattr__(self, name, frozen(array, dtype))
        if not all(np.isfinite(field).all() for field in self.vectors):
            raise DynaVidError("The flow holds NaN or infinite vectors. Zero them and mark them not valid.")

    @property
    def clip(self) -> Clip:
        fields, height, width, _ = self.vectors.shape
        return Clip(width, height, fields + 1, self.fps)
