"""COLMAP's sparse models, as text or binary. Only the images and their cameras are read."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import DynaVidError
from ...limits import MAX_POSES, check_limit
from ..lens import fractional_intrinsics
from .poses import Track, check_pose_count, natural_order, number_frames, poses_from_quaternions
from .table import read_text

# By model id: the name, the number of parameters, and how many of them are focal lengths.
_MODELS = [
    ("SIMPLE_PINHOLE", 3, 1),
    ("PINHOLE", 4, 2),
    ("SIMPLE_RADIAL", 4, 1),
    ("RADIAL", 5, 1),
    ("OPENCV", 8, 2),
    ("OPENCV_FISHEYE", 8, 2),
    ("FULL_OPENCV", 12, 2),
    ("FOV", 5, 2),
    ("SIMPLE_RADIAL_FISHEYE", 4, 1),
    ("RADIAL_FISHEYE", 5, 1),
    ("THIN_PRISM_FISHEYE", 12, 2),
    ("RAD_TAN_THIN_PRISM_FISHEYE", 16, 2),
    ("SIMPLE_DIVISION", 4, 1),
    ("DIVISION", 5, 2),
    ("SIMPLE_FISHEYE", 3, 1),
    ("FISHEYE", 4, 2),
    ("EUCM", 6, 2),
]
_MODEL_FILE = re.compile(r"(.*)(images|cameras|points3D)(.*)\.(txt|bin)", re.IGNORECASE)
_NUMBER = r"[-+]?[0-9][0-9.]*(?:[eE][-+]?[0-9]+)?"
_POSE_LINE = re.compile(rf"[0-9]+((?:[\s,;]+{_NUMBER}){{7}})[\s,;]+([0-9]+)[\s,;]+(\S.*)")
_POINTS_LINE = re.compile(r"[-+0-9.eE\s,;]*")
_MAX_NAME_BYTES = 4096


@dataclass(frozen=True)
class _Image:
    name: str
    wxyz_and_offset: tuple[float, ...]
    camera: int


@dataclass(frozen=True)
class _Lens:
    intrinsics: np.ndarray
    distorted: bool


def model_files(path: Path) -> list[Path]:
    """The images file and, if it is there, the cameras file of a model, given its folder or any file."""
    if path.is_dir():
        places = (
            path / sub / f"images.{ext}" for sub in (".", "0", "sparse", "sparse/0") for ext in ("bin", "txt")
        )
        return next((model_files(place) for place in places if place.is_file()), [])
    if not (match := _MODEL_FILE.fullmatch(path.name)):
        return []
    images, cameras = (
        path.with_name(f"{match[1]}{part}{match[3]}.{match[4]}") for part in ("images", "cameras")
    )
    images = path if match[2].lower() == "images" else images
    return [file for file in (images, cameras) if file.is_file()] if images.is_file() else []


def is_images_text(text: str) -> bool:
    first = re.search(r"^[ \t]*([^#\s].*)", text[:100_000], re.MULTILINE)
    return "# Image list with" in text[:200] or bool(first and _image_from_line(first[1].strip()))


def read_colmap(images_file: Path, cameras_file: Path | None = None) -> Track:
    binary = images_file.suffix.lower() == ".bin"
    try:
        images = _binary_images(images_file) if binary else _text_images(read_text(images_file))
        lenses = (_binary_lenses if binary else _text_lenses)(cameras_file) if cameras_file else None
    except struct.error:
        raise DynaVidError("The COLMAP model ends early. Copy or export it again.") from None
    check_pose_count(len(images))
    # Ids are the order of registration, not of the frames.
    images = [images[index] for index in natural_order([image.name for image in images])]
    numbers = np.array([image.wxyz_and_offset for image in images])
    track = Track("COLMAP", poses_from_quaternions(numbers[:, [1, 2, 3, 0]], numbers[:, 4:], inverted=True))
    number_frames(track, [image.name for image in images])
    if lenses is None:
        track.notes.append(f"Its lens is in cameras{images_file.suffix}, which is not beside it.")
        return track
    if missing := {image.camera for image in images} - lenses.keys():
        raise DynaVidError(f"Camera {min(missing)} is not in the cameras file. Use both files of one model.")
    track.intrinsics = np.array([lenses[image.camera].intrinsics for image in images])
    if any(lens.distorted for lens in lenses.values()):
        track.notes.append("Its lens distortion is left out.")
    return track


def _image_from_line(line: str) -> _Image | None:
    match = _POSE_LINE.fullmatch(line)
    # A row of 2D points is all numbers too, but an image's name is at most one.
    if not match or (_POINTS_LINE.fullmatch(match[3]) and re.search(r"[\s,;]", match[3])):
        return None
    return _Image(match[3], tuple(map(float, re.findall(_NUMBER, match[1]))), int(match[2]))


def _text_images(text: str) -> list[_Image]:
    """Pose lines are known by their form, since editors add and drop the empty lines of points."""
    images = []
    points_may_follow = False
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip(" \t,;")
        if not line or line.startswith("#"):
            continue
        if image := _image_from_line(line):
            images.append(image)
        elif not (points_may_follow and _POINTS_LINE.fullmatch(line)):
            raise DynaVidError(
                f"Line {number} is not IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME, nor the points of the "
                "image above it. Mend it, or export the model again."
            )
        points_may_follow = image is not None
    return images


def _binary_images(path: Path) -> list[_Image]:
    images = []
    size = path.stat().st_size
    with path.open("rb") as file:
        (count,) = struct.unpack("<Q", file.read(8))
        check_limit("Its image count", count, MAX_POSES, "Give the images.bin of a COLMAP model.")
        offset = 8
        for _ in range(count):
            file.seek(offset)
            record = file.read(64 + _MAX_NAME_BYTES)
            _, *pose, camera = struct.unpack_from("<I7dI", record)
            name = record[64:].partition(b"\0")[0]
            (points,) = struct.unpack_from("<Q", record, 65 + len(name))
            offset += 73 + len(name) + 24 * points
            if offset > size:
                raise struct.error
            images.append(_Image(name.decode(errors="replace"), tuple(pose), camera))
    if offset != size:
        raise DynaVidError("It is not laid out like the images.bin of a COLMAP model. Give that file.")
    return images


def _text_lenses(path: Path) -> dict[int, _Lens]:
    lenses = {}
    for line in read_text(path).split("\n"):
        if cells := re.sub(r"[,;]", " ", line.partition("#")[0]).split():
            if len(cells) < 7:
                raise DynaVidError(f"{path.name} has a line that is not CAMERA_ID MODEL WIDTH HEIGHT PARAMS.")
            model = _model(cells[1], [name for name, _, _ in _MODELS])
            width, height, *parameters = map(float, cells[2:])
            lenses[int(cells[0])] = _lens(model, width, height, parameters)
    return lenses


def _binary_lenses(path: Path) -> dict[int, _Lens]:
    lenses = {}
    with path.open("rb") as file:
        (count,) = struct.unpack("<Q", file.read(8))
        check_limit("Its camera count", count, MAX_POSES, "Give the cameras.bin of a COLMAP model.")
        for _ in range(count):
            camera, model_id, width, height = struct.unpack("<IiQQ", file.read(24))
            model = _model(model_id, list(range(len(_MODELS))))
            parameters = struct.unpack(f"<{model[1]}d", file.read(8 * model[1]))
            lenses[camera] = _lens(model, width, height, list(parameters))
    return lenses


def _model(key: object, keys: list) -> tuple[str, int, int]:
    if key not in keys:
        raise DynaVidError(f"Camera model {key!r:.40} is not known. Run COLMAP's image_undistorter first.")
    return _MODELS[keys.index(key)]


def _lens(model: tuple[str, int, int], width: float, height: float, parameters: list[float]) -> _Lens:
    name, count, focals = model
    if len(parameters) != count:
        raise DynaVidError(f"A {name} camera has {count} parameters, not {len(parameters)}. Export it again.")
    pixels = np.array([parameters[0], *parameters[focals - 1 : focals + 2]])
    return _Lens(fractional_intrinsics(pixels, (width, height)), any(parameters[focals + 2 :]))
