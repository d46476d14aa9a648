"""Wan Fun Camera's embedding: Plücker rays, with frames folded in fours."""

import numpy as np

from ..camera.measure import summarise
from ..camera.path import CameraPath
from ..camera.plucker import plucker_rays
from ..clip import TIME_STRIDE, Clip
from ..limits import MAX_CLIP_PIXELS, check_limit
from ..progress import Progress, no_progress

# The model's unit is arbitrary. With the subject this far away, a path of unknown unit travels 1.6,
# as its own presets roughly do, and a move written for the default subject keeps its metres.
SUBJECT_DISTANCE = 4.0
_LONGEST_PRESET = 3.0


def fitted_camera(camera: CameraPath, clip: Clip, travel: float = 1.0) -> CameraPath:
    """The whole move with one pose per frame, in the model's unit. `travel` scales translation."""
    return camera.resampled(clip.frames, clip.fps).scaled_to(SUBJECT_DISTANCE * travel)


def camera_embedding(path: CameraPath, clip: Clip, progress: Progress = no_progress) -> np.ndarray:
    """float32 [24, (T + 3) / 4, H, W]. Channel = 4 x ray component + place in the four.

    Frame 0 fills the first four alone. Time is outermost in memory, which is how the model reads it.
    """
    # Rays take three times the memory of flow.
    pixels = clip.width * clip.height * clip.frames
    check_limit("The embedding's pixel count", pixels, MAX_CLIP_PIXELS // 3, "Use a smaller or shorter clip.")
    groups = (clip.frames - 1) // TIME_STRIDE + 1
    folded = np.empty((groups, 6, TIME_STRIDE, clip.height, clip.width), np.float32)
    folded[0] = plucker_rays(path, clip.width, clip.height, slice(1)).swapaxes(0, 1)
    for place in range(TIME_STRIDE):
        poses = slice(1 + place, None, TIME_STRIDE)
        plucker_rays(path, clip.width, clip.height, poses, out=folded[1:, :, place])
        progress(place + 1, TIME_STRIDE)
    return folded.reshape(groups, -1, clip.height, clip.width).swapaxes(0, 1)


def describe_move(path: CameraPath) -> str:
    """A fitted camera, for the user."""
    if path.travel <= _LONGEST_PRESET:
        return summarise(path)
    return (
        f"{summarise(path)} That is {path.travel / _LONGEST_PRESET:.1f} times as far as the model's longest "
        "preset. If the picture falls apart, make the move smaller."
    )
