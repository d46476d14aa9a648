"""What a node shows: `io.NodeOutput(value, ui=preview(frames, fps, text="..."))`.

Set `has_intermediate_output=True` in the schema of a node that is not an output node, so that its
preview comes back when its result is cached.
"""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import folder_paths
import numpy as np
from comfy_api.latest import ui

from .files import saved_result

_LONGEST_SIDE = 640


def preview(
    frames: Iterable[np.ndarray] | None = None, fps: float = 24.0, text: str = "", files: Iterable[Path] = ()
) -> dict[str, Any]:
    """A playing video, plain text, or both.

    `frames` are [H, W, 3], uint8 or float in 0..1, and may come from a generator; large ones are
    shrunk. `files` are saved outputs, which the history then lists under "files".
    """
    shown: dict[str, Any] = {"text": (text,), "files": [saved_result(path) for path in files]}
    if frames is not None:
        from dynavid_core.video import write_video

        path = Path(folder_paths.get_temp_directory()) / f"dynavid_{uuid.uuid4().hex}.mp4"
        write_video(path, map(_shrink, frames), fps)
        shown |= ui.PreviewVideo([saved_result(path)]).as_dict()
    return shown


def _shrink(frame: np.ndarray) -> np.ndarray:
    import cv2

    height, width = frame.shape[:2]
    # Area averaging is fastest by a whole factor.
    factor = -(-max(width, height) // _LONGEST_SIDE)
    if factor == 1:
        return frame
    size = (max(1, width // factor), max(1, height // factor))
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
