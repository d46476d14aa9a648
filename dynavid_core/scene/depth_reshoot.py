"""A shot's subject under another camera."""

from dataclasses import replace

import numpy as np

from ..camera.path import CameraPath
from ..flow.field import Flow
from ..flow.split import find_subject, recombine
from ..pictures import scale, size_within
from ..progress import Progress, no_progress
from .depth import DepthMap, depth_map
from .depth_cutout import cutout_depth
from .depth_flow import still_flow

_SMALLEST_SUBJECT = 0.002
# The scenery is a guess, so it is drawn no larger than this.
_SCENERY_SIDE = 640


def reshoot(
    flow: Flow, camera: CameraPath | Flow, masks: np.ndarray | None = None, progress: Progress = no_progress
) -> Flow:
    """Keep the subject's own motion, and replace the camera's with a move or with another flow.

    A move sees the flow's first depth, or else the subject standing on level ground. `masks` are `split`'s.
    """
    subject = find_subject(flow, masks, progress)
    if isinstance(camera, CameraPath):
        scenery, distance = _without_subject(flow, subject.marked)
        width, height = size_within(flow.clip.width, flow.clip.height, _SCENERY_SIDE)
        clip = replace(flow.clip, width=width, height=height)
        camera = Flow(
            still_flow(scenery, camera, clip, subject_distance=distance, progress=progress).vectors, clip.fps
        )
    return recombine(flow, subject, camera, progress)


def _without_subject(flow: Flow, subject: np.ndarray) -> tuple[DepthMap, float | None]:
    """The first frame's scenery, and how far away the subject stands in it."""
    import cv2

    clip = flow.clip
    # A subject that stands still at first shows only once it moves.
    marked = next((marked for marked in subject if marked.mean() > _SMALLEST_SUBJECT), subject[0])
    if flow.depth is None:
        nearness = scale(cutout_depth(marked, clip.width, clip.height).nearness, clip.width, clip.height)
    else:
        nearness = depth_map(flow.depth[0], "distance").nearness
    around = cv2.dilate(marked.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    if around.all() or not nearness[marked].any():
        return DepthMap(nearness), None
    own = nearness[marked & (nearness > 0)]
    return depth_map(np.where(around, np.nan, nearness), "disparity"), 1 / float(np.median(own))
