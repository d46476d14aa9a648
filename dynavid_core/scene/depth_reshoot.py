"""A shot's subject under another camera."""

import numpy as np

from ..camera.path import CameraPath
from ..flow.field import Flow
from ..flow.split import recombine, split
from ..progress import Progress, no_progress
from ..video import scale
from .depth import DepthMap, depth_map
from .depth_cutout import cutout_depth
from .depth_flow import still_flow

_SMALLEST_SUBJECT = 0.002


def reshoot(
    flow: Flow, camera: CameraPath | Flow, masks: np.ndarray | None = None, progress: Progress = no_progress
) -> Flow:
    """Keep the subject's own motion, and replace the camera's with a move or with another flow.

    A move sees the flow's first depth, or else the subject standing on level ground. `masks` are `split`'s.
    """
    old_camera, subject = split(flow, masks, progress)
    if isinstance(camera, CameraPath):
        scenery, distance = _without_subject(flow, subject)
        # Depth and occlusion are let go at once, since they would double the memory in use.
        camera = Flow(
            still_flow(scenery, camera, flow.clip, subject_distance=distance, progress=progress).vectors,
            flow.fps,
        )
    return recombine(subject, old_camera, camera, progress)


def _without_subject(flow: Flow, subject: Flow) -> tuple[DepthMap, float | None]:
    """The first frame's scenery, and how far away the subject stands in it."""
    import cv2

    clip = flow.clip
    assert subject.valid is not None
    # A subject that stands still at first shows only once it moves.
    marked = next((marked for marked in subject.valid if marked.mean() > _SMALLEST_SUBJECT), subject.valid[0])
    if flow.depth is None:
        nearness = scale(cutout_depth(marked, clip.width, clip.height).nearness, clip.width, clip.height)
    else:
        nearness = depth_map(flow.depth[0], "distance").nearness
    around = cv2.dilate(marked.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    if around.all() or not nearness[marked].any():
        return DepthMap(nearness), None
    own = nearness[marked & (nearness > 0)]
    return depth_map(np.where(around, np.nan, nearness), "disparity"), 1 / float(np.median(own))
