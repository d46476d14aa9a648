"""Numbered files, one per frame: a folder of them, or a name with #### or %04d where the number goes."""

import re
import shutil
import uuid
from collections.abc import Callable, Collection
from pathlib import Path

from .errors import DynaVidError
from .limits import MAX_FRAMES, check_limit
from .parallel import for_each_frame
from .progress import Progress, no_progress

_PLACEHOLDER = re.compile(r"(.*?)(#+|%0?\d?d)([^#%]*)")
_LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)")


def is_pattern(path: Path) -> bool:
    return not path.exists() and _PLACEHOLDER.fullmatch(path.name) is not None


def _split(path: Path) -> tuple[tuple[str, str], int] | None:
    """The text on either side of the frame number, and that number."""
    found = _LAST_NUMBER.fullmatch(path.stem)
    return None if found is None else ((found[1], found[3] + path.suffix), int(found[2]))


def _runs(folder: Path) -> dict[tuple[str, str], list[tuple[int, Path]]]:
    runs: dict[tuple[str, str], list[tuple[int, Path]]] = {}
    for path in folder.iterdir():
        # Hidden files include the "._" twins that macOS leaves on shared drives.
        if not path.name.startswith(".") and (parts := _split(path)):
            runs.setdefault(parts[0], []).append((parts[1], path))
    return runs


def _in_order(run: list[tuple[int, Path]]) -> list[Path]:
    check_limit("The sequence's file count", len(run), MAX_FRAMES, "Use a shorter sequence.")
    numbers, paths = zip(*sorted(run), strict=True)
    for index in range(1, len(paths)):
        if numbers[index] != numbers[index - 1] + 1:
            raise DynaVidError(
                f"The sequence goes from {paths[index - 1].name} to {paths[index].name}. "
                "Add the missing frames, or number the files in steps of 1."
            )
    return list(paths)


def numbered_like(file: Path) -> list[Path]:
    """The files beside this one whose names differ from it only in their number, and this one."""
    parts = _split(file)
    return [file] if parts is None else [path for _, path in _runs(file.parent).get(parts[0], [(0, file)])]


def files_from(first: Path) -> list[Path]:
    """This file, and those beside it that continue its numbering."""
    parts = _split(first)
    run = [] if parts is None else _runs(first.parent).get(parts[0], [])
    return _in_order([entry for entry in run if entry[0] >= parts[1]]) if run and parts else [first]


def files_of(path: Path, suffixes: Collection[str]) -> list[Path]:
    """What a file, a pattern or a folder names, in frame order. A folder must hold only one sequence."""
    if path.is_dir():
        runs = {key: run for key, run in _runs(path).items() if run[0][1].suffix.lower() in suffixes}
    elif is_pattern(path) and (found := _PLACEHOLDER.fullmatch(path.name)):
        runs = {key: run for key, run in _runs(path.parent).items() if key == (found[1], found[3])}
    elif path.is_file():
        return [path]
    else:
        raise DynaVidError(f"{path} does not exist. Check the name.")
    if not runs:
        raise DynaVidError(f"{path} has no numbered files that end in {', '.join(suffixes)}. Check the name.")
    if len(runs) > 1:
        names = ", ".join(f"{before}####{after}" for before, after in sorted(runs)[:5])
        raise DynaVidError(f"{path} holds several sequences ({names}). Name one of them in that form.")
    return _in_order(*runs.values())


def write_sequence(
    pattern: Path, count: int, write: Callable[[Path, int], object], progress: Progress = no_progress
) -> list[Path]:
    """Call write(path, index) for files numbered from 0. None appears until all are written.

    A name with no placeholder gains one before its suffix.
    """
    found = _PLACEHOLDER.fullmatch(pattern.name)
    before, mark, after = found.groups() if found else (f"{pattern.stem}.", "####", pattern.suffix)
    numbers = [mark % index if "%" in mark else str(index).zfill(len(mark)) for index in range(count)]
    paths = [pattern.with_name(before + number + after) for number in numbers]
    pattern.parent.mkdir(parents=True, exist_ok=True)
    stale = sorted({path for _, path in _runs(pattern.parent).get((before, after), [])} - set(paths))
    if stale:
        raise DynaVidError(
            f"{stale[0]} is left from another sequence, and would be read as part of this one. "
            "Remove the old files, or write somewhere else."
        )
    staging = pattern.with_name(f".partial-{uuid.uuid4().hex[:12]}")
    staging.mkdir()
    try:
        for_each_frame(lambda index: write(staging / paths[index].name, index), count, progress)
        for path in paths:
            (staging / path.name).replace(path)
    finally:
        shutil.rmtree(staging)
    return paths
