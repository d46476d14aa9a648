"""The size, length and rate at which a public model makes a shot, and pictures that line up with it."""

import math
from dataclasses import dataclass

import numpy as np

from ..clip import Clip, frames_that_fit
from ..errors import DynaVidError

# 16:9, 832x480 and 1280x704 are all one shape to an artist, and a model is at its best at its own.
_SAME_SHAPE = 1.06
_FEWEST_FRAMES = 5


@dataclass(frozen=True)
class PublicModel:
    """A model's rules for a shot. A width, height or frame count of 0 is left to these rules."""

    name: str
    trained: Clip
    side_multiple: int

    def clip(self, aspect: float, width: int = 0, height: int = 0, frames: int = 0) -> Clip:
        """A shot of this width / height. One given side sets the other; with none, the area is as trained."""
        if not (width or height):
            width, height = self._natural_size(aspect)
        size = width or self._on_grid(height * aspect), height or self._on_grid(width / aspect)
        clip = Clip(*size, frames or self.trained.frames, self.trained.fps)
        clip.check_fits(self.side_multiple)
        return clip

    def clip_for(self, motion: Clip, width: int = 0, height: int = 0, frames: int = 0) -> Clip:
        """The shot that plays a motion at its true speed, for no longer than the model was trained at."""
        fps = self.trained.fps
        # Rates such as 30000/1001 are stored rounded.
        available = math.floor((motion.frames - 1 + 1e-3) * fps / motion.fps) + 1
        if available < (needed := max(frames, _FEWEST_FRAMES)):
            raise DynaVidError(
                f"The motion lasts {motion.times[-1]:.2f} s, which is {available} frames at {self.name}'s "
                f"{fps:g} fps, but the video needs {needed}. Use a longer or slower motion, or fewer frames."
            )
        frames = frames or min(frames_that_fit(available), self.trained.frames)
        return self.clip(motion.width / motion.height, width, height, frames)

    def _natural_size(self, aspect: float) -> tuple[int, int]:
        wide = self.trained.width, self.trained.height
        for width, height in (wide, wide[::-1]):
            if 1 / _SAME_SHAPE < aspect * height / width < _SAME_SHAPE:
                return width, height
        area = math.prod(wide)
        return self._on_grid(math.sqrt(area * aspect)), self._on_grid(math.sqrt(area / aspect))

    def _on_grid(self, side: float) -> int:
        return max(1, round(side / self.side_multiple)) * self.side_multiple


VACE = PublicModel("VACE", Clip(832, 480, 81, 16.0), 16)
WAN_MOVE = PublicModel("Wan-Move", VACE.trained, 16)
FUN_CAMERA = PublicModel("Fun Camera", VACE.trained, 16)
WAN_5B = PublicModel("Wan2.2-5B", Clip(1280, 704, 121, 24.0), 32)


def source_moments(motion: Clip, clip: Clip) -> np.ndarray:
    """The motion's fractional frame number at each frame of the clip."""
    return np.minimum(np.round(clip.times * motion.fps, 6), motion.frames - 1)


def aligned(picture: np.ndarray, motion: Clip, clip: Clip) -> np.ndarray:
    """[H, W] or [H, W, C] at the clip's size. It covers the motion first, and is then cropped as that is."""
    from ..pictures import cover, cover_box

    left, top, width, height = cover_box(picture.shape[1], picture.shape[0], motion.width, motion.height)
    return cover(picture[top : top + height, left : left + width], clip.width, clip.height)


def aligned_region(mask: np.ndarray, motion: Clip, clip: Clip) -> np.ndarray:
    """`aligned` for a mask in 0..1, which must select something."""
    region = aligned(mask, motion, clip)
    if region.max() < 0.5:
        raise DynaVidError("The mask is empty within the video's frame. Paint the subject, or disconnect it.")
    return region


def describe_fit(motion: Clip, clip: Clip) -> str:
    """What becomes of a motion on its way to a clip, for the user."""
    changes = []
    if (motion.width, motion.height) != (clip.width, clip.height):
        same_shape = motion.width * clip.height == motion.height * clip.width
        changes.append(f"scaled {'' if same_shape else 'and cropped '}from {motion.width}x{motion.height}")
    if motion.fps != clip.fps:
        changes.append(f"retimed from {motion.fps:g} fps")
    if motion.times[-1] - clip.times[-1] > 0.99 / clip.fps:
        changes.append(f"cut to the first {clip.times[-1]:.2f} s of {motion.times[-1]:.2f} s")
    return f"The flow was {', '.join(changes) or 'used as it is'}."
