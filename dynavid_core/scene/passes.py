"""`Passes`: what the renderer can draw."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..clip import Clip
from ..flow.field import Flow

# Each pass's type and channels.
LAYOUTS: dict[str, tuple] = {
    "flow": (np.float32, 2),
    "valid": (np.bool_,),
    "backward": (np.float32, 2),
    "depth": (np.float32,),
    "occluded": (np.bool_,),
    "objects": (np.int32,),
    "mask": (np.bool_,),
    "preview": (np.uint8, 3),
}
ALL_PASSES = tuple(LAYOUTS)
FLOW_PASSES = ("flow", "depth", "occluded")
FORWARD = ("flow", "valid", "occluded")


@dataclass
class Passes:
    """One frame's passes, or a clip's with time as the first axis. None where not asked for.

    flow, backward: float32 [H, W, 2], to the next and to the previous frame. The last frame has no
        `flow`, `valid` or `occluded`, and the first no `backward`.
    valid: comes with `flow`; False where the surface passes behind the lens.
    depth: float32, along the lens axis, inf for the sky.
    objects: int32, 1 + the shape's index in the scene; 0 for the ground and the sky.
    mask: bool, the scene's subjects. preview: uint8 [H, W, 3].
    """

    flow: np.ndarray | None = None
    valid: np.ndarray | None = None
    backward: np.ndarray | None = None
    depth: np.ndarray | None = None
    occluded: np.ndarray | None = None
    objects: np.ndarray | None = None
    mask: np.ndarray | None = None
    preview: np.ndarray | None = None

    def __getitem__(self, name: str) -> np.ndarray:
        """A pass that must be there."""
        array = getattr(self, name)
        if array is None:
            raise KeyError(name)
        return array

    def at(self, frame: int) -> "Passes":
        """Views of one frame of a clip's passes."""
        views = Passes()
        for name, array in vars(self).items():
            index = frame - (name == "backward")
            if array is not None and 0 <= index < len(array):
                setattr(views, name, array[index])
        return views

    def as_flow(self, fps: float) -> Flow:
        valid = None if self["valid"].all() else self.valid
        return Flow(self["flow"], fps, valid, self.depth, self.occluded)


def blank_clip(names: Collection[str], clip: Clip) -> Passes:
    counts = {name: clip.frames - (name in (*FORWARD, "backward")) for name in names}
    return Passes(**{name: _blank(name, count, clip) for name, count in counts.items()})


def blank_frame(names: Collection[str], clip: Clip, index: int) -> Passes:
    absent = FORWARD * (index == clip.frames - 1) + ("backward",) * (index == 0)
    return Passes(**{name: _blank(name, 1, clip)[0] for name in names if name not in absent})


def _blank(name: str, count: int, clip: Clip) -> np.ndarray:
    dtype, *channels = LAYOUTS[name]
    return np.empty((count, clip.height, clip.width, *channels), dtype)
