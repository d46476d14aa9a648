"""The videos in a folder, each with its caption, poses and flow files, and a reason for every other file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from dynavid_core.camera.files import is_camera_file
from dynavid_core.errors import DynaVidError
from dynavid_core.tables import read_utf8
from dynavid_core.video import VIDEO_SUFFIXES

from .captions import TABLE_SUFFIXES, CaptionTables
from .flow_files import find_flow
from .manifest import FlowSource, Skip
from .survey import Video

_SIDECARS = (".txt", ".caption", ".poses.txt", ".npz")
# RealEstate10K's files are named like captions, and no caption holds a row of 19 numbers.
_POSE_ROW = re.compile(r"^(?:[-+.\deE]+[ \t]+){18}[-+.\deE]+[ \t]*$", re.MULTILINE)


@dataclass
class Found:
    videos: list[tuple[Video, str]] = field(default_factory=list)
    """Each with its own caption, which may be empty if there is a default."""
    skips: list[Skip] = field(default_factory=list)


def discover(
    folder: Path, dataset: Path, flow: FlowSource, tables: list[Path], has_default_caption: bool
) -> Found:
    """With the `files` estimator, `flow.path` is the folder of flow files."""
    files = sorted(_files_in(folder, {dataset, flow.path}))
    videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
    reasons = dict.fromkeys(files, "Not a video, and no video's caption or poses.")
    captions = CaptionTables(videos)
    for table in dict.fromkeys([*tables, *(path for path in files if path.suffix.lower() in TABLE_SUFFIXES)]):
        if (fault := captions.add(table)) is None:
            reasons.pop(table, None)
        elif table in tables:
            raise DynaVidError(f"{table.name} {fault}.")
        else:
            reasons[table] = f"It {fault}."

    found, by_name = Found(), {(path.parent, path.name.lower()): path for path in files}
    for path in videos:
        names = [(path.parent, (stem + end).lower()) for stem in (path.stem, path.name) for end in _SIDECARS]
        sidecars = [by_name[name] for name in names if name in by_name]
        sidecars = [sidecar for sidecar in sidecars if sidecar.suffix != ".npz" or is_camera_file(sidecar)]
        for used in (path, *sidecars):
            reasons.pop(used, None)
        try:
            if _printable(str(path)) != str(path):
                raise DynaVidError("Its path is not valid Unicode. Rename it.")
            caption, poses = _read_sidecars(sidecars)
            caption = caption or captions.caption(path)
            if not caption and not has_default_caption:
                raise DynaVidError(
                    f"No caption. Add {path.stem}.txt or a row in a table, or use --default-caption."
                )
            found.videos.append((_video(path, path.relative_to(folder), flow, poses), caption))
        except (DynaVidError, OSError) as error:
            reasons[path] = str(error)
    found.skips = [
        Skip(name=_printable(path.relative_to(folder).as_posix()), reason=why)
        for path, why in sorted(reasons.items())
    ]
    found.skips.sort(key=lambda skip: not skip.name.lower().endswith(VIDEO_SUFFIXES))
    return found


def _printable(name: str) -> str:
    """An archive from another system can leave names that no manifest can hold."""
    return name.encode(errors="replace").decode()


def _files_in(folder: Path, left_out: set[Path | None]) -> list[Path]:
    """Follows links to folders, as footage is often gathered by them, but enters each folder once."""
    left_out.add(folder.resolve())
    files = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            files.append(path)
        elif path.resolve() not in left_out:
            files += _files_in(path, left_out)
    return files


def _read_sidecars(sidecars: list[Path]) -> tuple[str, Path | None]:
    caption, poses = "", None
    for sidecar in sidecars:
        is_poses = sidecar.name.lower().endswith((".npz", ".poses.txt"))
        if is_poses or _POSE_ROW.search(text := read_utf8(sidecar)):
            poses = poses or sidecar
        else:
            caption = caption or " ".join(text.split())
    return caption, poses


def _video(path: Path, relative: Path, flow: FlowSource, poses: Path | None) -> Video:
    if flow.estimator != "files" or flow.path is None:
        return Video(relative.as_posix(), path, flow, poses=poses)
    stem = flow.path / relative.with_suffix("")
    if (forward := find_flow(stem)) is None:
        raise DynaVidError(
            f"No flow. Add {stem}.npy, or a folder of that name with a file for each pair of frames."
        )
    backward = find_flow(stem.with_name(f"{stem.name}.backward"))
    return Video(relative.as_posix(), path, FlowSource(estimator="files", path=forward), backward, poses)
