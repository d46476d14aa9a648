"""The size at which a public model makes a shot, and pictures cropped to line up with its motion."""

import math

import numpy as np

from ..clip import Clip
from ..video import cover, cover_box

# 16:9, 832x480 and 1280x704 are all one shape to an artist, and a model is at its best at its own.
_SAME_SHAPE = 1.06


def fitted_size(
    aspect: float, trained: Clip, multiple: int, width: int = 0, height: int = 0
) -> tuple[int, int]:
    """(width, height) for a shot of this width / height. Each 0 is chosen here.

    One given side sets the other. With neither, the shot takes the area that the model was trained at.
    """

    def on_grid(side: float) -> int:
        return max(1, round(side / multiple)) * multiple

    if width or height:
        return width or on_grid(height * aspect), height or on_grid(width / aspect)
    for size in ((trained.width, trained.height), (trained.height, trained.width)):
        if 1 / _SAME_SHAPE < aspect * size[1] / size[0] < _SAME_SHAPE:
            return size
    area = trained.width * trained.height
    return on_grid(math.sqrt(area * aspect)), on_grid(math.sqrt(area / aspect))


def aligned(picture: np.ndarray, motion: Clip, clip: Clip) -> np.ndarray:
    """[H, W] or [H, W, C] at the clip's size. It covers the motion first, and is then cropped as that is."""
    left, top, width, height = cover_box(picture.shape[1], picture.shape[0], motion.width, motion.height)
    return cover(picture[top : top + height, left : left + width], clip.width, clip.height)
