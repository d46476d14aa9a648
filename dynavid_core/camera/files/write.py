"""A `CameraPath` out, as our JSON or as RealEstate10K text."""

import json
from pathlib import Path

import numpy as np

from ...atomic import atomic_path
from ...errors import DynaVidError
from ..lens import WIDESCREEN
from ..path import CameraPath
from .documents import OWN_FORMAT, OWN_VERSION


def write_camera(path: Path | str, camera: CameraPath) -> None:
    """`.json` keeps everything. `.txt` is for CameraCtrl and VideoX-Fun, and has no subject distance."""
    path = Path(path)
    writers = {".json": _own_json, ".txt": _realestate_text}
    if path.suffix.lower() not in writers:
        raise DynaVidError(f"Cannot write a camera as {path.name}. End the name in .json or .txt.")
    with atomic_path(path) as partial:
        partial.write_text(writers[path.suffix.lower()](camera), encoding="utf-8", newline="\n")


def _own_json(camera: CameraPath) -> str:
    head = {"format": OWN_FORMAT, "version": OWN_VERSION, "subject_distance": camera.subject_distance}
    poses = ",\n".join(
        json.dumps({"time": time, "intrinsics": lens.tolist(), "world_from_camera": pose.tolist()})
        for time, lens, pose in zip(camera.times, camera.intrinsics, camera.world_from_camera, strict=True)
    )
    return f'{json.dumps(head)[:-1]}, "poses": [\n{poses}\n]}}\n'


def _realestate_text(camera: CameraPath) -> str:
    lenses = camera.intrinsics
    if np.array_equal(lenses[:, 0], lenses[:, 1]):
        # A lens in millimetres fits any picture, and this format's readers expect a widescreen one.
        lenses = lenses * [1, WIDESCREEN, 1, WIDESCREEN] - [0, 0, 0, (WIDESCREEN - 1) / 2]
    matrices = np.linalg.inv(camera.world_from_camera)[:, :3].reshape(-1, 12)
    rows = np.hstack([lenses, np.zeros((len(camera), 2)), matrices])
    lines = (
        f"{round(time * 1e6)} {' '.join(f'{value:.9f}' for value in row)}\n"
        for time, row in zip(camera.times - camera.times[0], rows, strict=True)
    )
    # Those readers skip the first line, whatever it holds.
    return "DynaVid camera\n" + "".join(lines)
