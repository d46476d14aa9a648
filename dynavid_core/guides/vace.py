"""Wan2.1-VACE's control video and mask."""

import math

import numpy as np

from ..clip import Clip
from ..flow.edit import cover, resample, trim
from ..flow.field import Flow
from ..parallel import for_each_frame
from ..progress import Progress, no_progress
from .framing import aligned, source_moments
from .vace_colors import vace_picture

# The flow is scaled and retimed this many fields at a time, so that no second copy of it is held.
_CHUNK = 8


def vace_control(
    flow: Flow, clip: Clip, start_frame: np.ndarray | None = None, progress: Progress = no_progress
) -> tuple[np.ndarray, np.ndarray]:
    """(float32 RGB [T, H, W, 3] in 0..1, float32 mask [T, H, W], which is 0 where VACE keeps the picture).

    Control frame k shows the flow into frame k. Frame 0 is the start frame, or else repeats frame 1.
    """
    video = np.empty((clip.frames, clip.height, clip.width, 3), np.float32)
    masks = np.ones(video.shape[:3], np.float32)
    moments = source_moments(flow.clip, clip)
    for first in range(0, clip.frames - 1, _CHUNK):
        fields = _fields_between(flow, moments[first : first + _CHUNK + 1], clip)
        _paint(fields, video[first + 1 :])
        progress(first + len(fields), clip.frames - 1)
    if start_frame is None:
        video[0] = video[1]
    else:
        video[0], masks[0] = aligned(start_frame, flow.clip, clip), 0
    return video, masks


def _fields_between(flow: Flow, moments: np.ndarray, clip: Clip) -> np.ndarray:
    start = math.floor(moments[0])
    part = trim(flow, math.ceil(moments[-1]) - start + 1, start)
    # Chaining costs by the pixel, so it runs at the smaller of the two sizes.
    if clip.width * clip.height < flow.vectors[0, ..., 0].size:
        part = cover(part, clip.width, clip.height)
    return cover(resample(part, moments - start, clip.fps), clip.width, clip.height).vectors


def _paint(fields: np.ndarray, out: np.ndarray) -> None:
    for_each_frame(lambda t: np.divide(vace_picture(fields[t]), np.float32(255), out=out[t]), len(fields))
