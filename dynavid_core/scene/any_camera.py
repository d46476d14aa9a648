"""A camera from any file, glTF included, or from what a user types: a file's name or a move."""

import os
from pathlib import Path
from typing import Any

from ..camera.files import (
    ROTATION_ORDERS,
    SUFFIXES,
    CameraFile,
    describe_camera,
    describe_camera_file,
    files_read,
    read_camera_file,
)
from ..camera.measure import with_subject
from ..camera.moves import parse_move
from ..camera.path import CameraPath
from ..errors import DynaVidError
from .gltf import GLTF_SUFFIXES, companion_files, read_gltf_camera

CAMERA_SUFFIXES = SUFFIXES + GLTF_SUFFIXES

_STILL_CAMERA = (
    "It does not move. If a constraint or a path moves it in Blender, export with Animation Mode: Scene."
)


def read_any_camera(path: Path | str, name: str = "", rotation_order: str = ROTATION_ORDERS[0]) -> CameraPath:
    """The file's own poses, in its own unit. `name` picks one of several cameras."""
    return read_any_camera_file(path, name, rotation_order).camera


def read_any_camera_file(
    path: Path | str, name: str = "", rotation_order: str = ROTATION_ORDERS[0]
) -> CameraFile:
    if _is_gltf(path):
        camera = read_gltf_camera(Path(path), name)
        notes = (_STILL_CAMERA,) * (len(camera) == 1)
        return CameraFile(with_subject(camera, in_metres=True), "glTF", timed=True, notes=notes)
    return read_camera_file(path, name=name, rotation_order=rotation_order)


def describe_any_camera(path: Path) -> dict[str, Any]:
    """What `dynavid inspect` says of a camera file, with the file's own poses and unit."""
    return describe_camera(read_any_camera_file(path)) if _is_gltf(path) else describe_camera_file(path)


def camera_companions(path: Path) -> list[Path]:
    """The files that reading this camera may open."""
    return companion_files(path) if _is_gltf(path) else files_read(path)


def load_any_camera(file_or_move: str, frames: int, fps: float) -> CameraPath:
    """One pose per frame. After a file's name, #cam03 picks a camera and #XYZ a .chan's rotation order."""
    file, _, choice = file_or_move.rpartition("#")
    # Unlike Path.exists, this answers False for a move that is too long to be a file's name.
    exists = os.path.exists
    if exists(file_or_move):
        return read_any_camera(file_or_move).resampled(frames, fps)
    if exists(file):
        option = "rotation_order" if choice.upper() in ROTATION_ORDERS else "name"
        return read_any_camera(file, **{option: choice}).resampled(frames, fps)
    wanted = file or file_or_move
    if wanted.lower().endswith(CAMERA_SUFFIXES) or {"/", "\\"} & set(wanted):
        raise DynaVidError(f"There is no camera file {wanted}. Check its path, or give a move like orbit:90.")
    return parse_move(file_or_move, frames, fps)


def _is_gltf(path: Path | str) -> bool:
    return Path(path).suffix.lower() in GLTF_SUFFIXES
