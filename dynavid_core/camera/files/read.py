"""Any camera file in, a `CameraPath` out. The format is told from the content."""

import csv
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import DynaVidError
from ..lens import DEFAULT_LENS_MM, lens_intrinsics
from ..measure import with_subject
from ..path import CameraPath
from .archive import read_archive
from .colmap import is_images_text, model_files, read_colmap
from .columns import ROTATION_ORDERS, read_columns
from .documents import read_document
from .poses import ASSUMED_FPS, Track
from .table import parse_table, read_text

SUFFIXES = (".txt", ".json", ".chan", ".npz", ".bin", ".csv", ".tsv", ".tum")

# What well-formed text or zip data raises when a field in it has the wrong type or shape.
_MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError, EOFError),
    *(zipfile.BadZipFile, zlib.error, csv.Error),
)


@dataclass(frozen=True)
class CameraFile:
    """A camera and what its file said. `timed` is False if its times rest on an assumed frame rate."""

    camera: CameraPath
    format: str
    timed: bool
    notes: tuple[str, ...] = ()


def read_camera(path: Path | str, *, name: str = "", rotation_order: str = ROTATION_ORDERS[0]) -> CameraPath:
    """The file's own poses, in its own unit. `name` picks a camera other than the first."""
    return read_camera_file(path, name=name, rotation_order=rotation_order).camera


def read_camera_file(
    path: Path | str, *, name: str = "", rotation_order: str = ROTATION_ORDERS[0]
) -> CameraFile:
    cameras = read_cameras(Path(path), rotation_order)
    if name and name not in cameras:
        choices = f"Choose one of {', '.join(cameras)}" if "" not in cameras else "It holds one: give no name"
        raise DynaVidError(f"{Path(path).name} has no camera {name!r}. {choices}.")
    name = name or next(iter(cameras))
    if len(cameras) == 1:
        return cameras[name]
    note = f"This is {name}, one of {', '.join(cameras)}."
    return replace(cameras[name], notes=(note, *cameras[name].notes))


def read_cameras(path: Path, rotation_order: str = ROTATION_ORDERS[0]) -> dict[str, CameraFile]:
    """Every camera in a file, by name. A format that holds only one names it ""."""
    try:
        with np.errstate(all="ignore"):
            return {name: _finish(track) for name, track in _tracks(path, rotation_order.upper()).items()}
    except DynaVidError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.strerror or error}. Check the path."
    except KeyError as error:
        problem = f"An entry lacks {error}. Export the camera again."
    except _MALFORMED as error:
        problem = f"It is damaged ({error!s:.120}). Export the camera again."
    raise DynaVidError(f"Cannot read a camera from {path.name}. {' '.join(problem.split())}")


def files_read(path: Path) -> list[Path]:
    """Every file that reading this one may open."""
    return list(dict.fromkeys([path, *model_files(path)]))


def _tracks(path: Path, rotation_order: str) -> dict[str, Track]:
    suffix, model = path.suffix.lower(), model_files(path)
    if path.is_dir() and not model:
        raise DynaVidError("It is a folder with no COLMAP model in it. Name a file.")
    if path.is_dir() or suffix == ".bin":
        if not model and path.stem.lower() in ("cameras", "points3d"):
            raise DynaVidError(
                "COLMAP keeps its poses in images.bin. Give that file, with this one beside it."
            )
        return {"": read_colmap(*(model or [path]))}
    if suffix == ".npz":
        return {"": read_archive(path)}
    text = read_text(path)
    if suffix == ".json" or text.lstrip().startswith("{"):
        return read_document(text)
    if is_images_text(text):
        return {"": read_colmap(*(model if path in model else [path]))}
    if text.lstrip().startswith(("# Camera list with", "# 3D point list with")) or "PINHOLE" in text[:500]:
        if not model:
            raise DynaVidError(
                "COLMAP keeps its poses in images.txt. Give that file, with this one beside it."
            )
        return {"": read_colmap(*model)}
    return {"": read_columns(parse_table(text), suffix, rotation_order)}


def _finish(track: Track) -> CameraFile:
    count, notes = len(track.world_from_camera), track.notes
    intrinsics, times = track.intrinsics, track.seconds
    if intrinsics is None:
        intrinsics = lens_intrinsics(np.full(count, DEFAULT_LENS_MM))
        notes = [*notes, f"It states no lens, so {DEFAULT_LENS_MM:g} mm stands in."]
    if times is None:
        numbers = np.arange(count) if track.frame_numbers is None else track.frame_numbers
        times = (numbers - numbers[0]) / ASSUMED_FPS
    camera = CameraPath(track.world_from_camera, intrinsics, times, track.subject_distance)
    return CameraFile(
        with_subject(camera, track.in_metres), track.format, track.seconds is not None, tuple(notes)
    )
