"""Whether a file is a camera, and what is in it."""

import zipfile
from pathlib import Path
from typing import Any

from ..measure import describe
from .archive import holds_camera
from .colmap import model_files
from .read import SUFFIXES, CameraFile, read_cameras

_REFUSED_WITH_ADVICE = (".asci", ".ascii")


def is_camera_file(path: Path) -> bool:
    """Whether the camera readers are the ones to describe this file or folder, or to say why they cannot."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".bin":
        return bool(model_files(path)) or path.name.lower() == "cameras.bin"
    if suffix == ".npz":
        try:
            return holds_camera(path)
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
            return False
    return suffix in SUFFIXES + _REFUSED_WITH_ADVICE


def describe_camera_file(path: Path) -> dict[str, Any]:
    """`measure.describe` of the file's first camera, and of each under `per_camera` if it has several."""
    cameras = {name: describe_camera(file) for name, file in read_cameras(path).items()}
    first = next(iter(cameras.values()))
    return first if len(cameras) == 1 else first | {"cameras": len(cameras), "per_camera": cameras}


def describe_camera(file: CameraFile) -> dict[str, Any]:
    untimed = {} if file.timed else {"fps": None, "duration_s": None}
    facts = describe(file.camera) | untimed
    return {"kind": "camera", "format": file.format, **facts, "notes": list(file.notes)}
