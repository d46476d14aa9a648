"""Wan2.1-VACE's control video and mask."""

import numpy as np

from ..clip import Clip
from ..flow.edit import conform
from ..flow.field import Flow
from ..parallel import for_each_frame
from ..progress import Progress, no_progress
from .framing import aligned
from .vace_colors import vace_frame


def vace_control(
    flow: Flow, clip: Clip, start_frame: np.ndarray | None = None, progress: Progress = no_progress
) -> tuple[np.ndarray, np.ndarray]:
    """(float32 RGB [T, H, W, 3] in 0..1, float32 mask [T, H, W], which is 0 where VACE keeps the picture).

    A start frame takes the place of control frame 0, which only repeats frame 1.
    """
    fitted = conform(flow, clip, progress)
    video = np.empty((clip.frames, clip.height, clip.width, 3), np.float32)
    masks = np.ones(video.shape[:3], np.float32)
    for_each_frame(
        lambda t: np.divide(vace_frame(fitted, t), np.float32(255), out=video[t]), clip.frames, progress
    )
    if start_frame is not None:
        video[0], masks[0] = aligned(start_frame, flow.clip, clip), 0
    return video, masks
