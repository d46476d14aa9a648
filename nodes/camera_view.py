"""What the camera nodes send to their 3D view."""

from typing import Any

import numpy as np
from comfy_api.latest import io

from dynavid_core.camera.path import CameraPath

from .host.preview import preview

_VIEW_POSES = 121


def camera_view(staged: CameraPath, text: str) -> dict[str, Any]:
    """What web/camera/viewer.js draws. A pose is right, down, forward, position, then (fx, fy)."""
    path = staged.resampled(_VIEW_POSES, 1)
    axes = path.world_from_camera[:, :3].transpose(0, 2, 1).reshape(-1, 12)
    return {"poses": np.hstack([axes, path.intrinsics[:, :2]]).round(4).tolist(), "text": text}


def with_view(camera: CameraPath, staged: CameraPath, text: str) -> io.NodeOutput:
    return io.NodeOutput(camera, ui=preview(text=text) | {"camera_view": [camera_view(staged, text)]})
