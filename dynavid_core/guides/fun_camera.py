"""Wan Fun Camera's embedding: Plücker rays, with frames folded in fours."""

import numpy as np

from ..camera.path import CameraPath
from ..camera.plucker import plucker_rays
from ..clip import TIME_STRIDE, Clip
from ..progress import Progress, no_progress

# The model's unit is arbitrary. With the subject this far away, a path of unknown unit travels 1.6,
# as its own presets roughly do, and a move written for the default subject keeps its metres.
SUBJECT_DISTANCE = 4.0


def camera_embedding(
    camera: CameraPath, clip: Clip, travel: float = 1.0, progress: Progress = no_progress
) -> np.ndarray:
    """float32 [24, (T + 3) / 4, H, W] for the whole move. Channel = 4 x ray component + place in the four.

    `travel` scales translation. Time is outermost in memory, which is how the model reads it.
    """
    path = camera.resampled(clip.frames, clip.fps).scaled_to(SUBJECT_DISTANCE * travel)
    groups = (clip.frames - 1) // TIME_STRIDE + 1
    folded = np.empty((groups, 6, TIME_STRIDE, clip.height, clip.width), np.float32)
    folded[0] = plucker_rays(path, clip.width, clip.height, slice(1)).swapaxes(0, 1)
    for place in range(TIME_STRIDE):
        poses = slice(1 + place, None, TIME_STRIDE)
        plucker_rays(path, clip.width, clip.height, poses, out=folded[1:, :, place])
        progress(place + 1, TIME_STRIDE)
    return folded.reshape(groups, -1, clip.height, clip.width).swapaxes(0, 1)
