"""VBench: its temporal flickering, computed here, and its learned measures, read from its own results."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from operator import eq
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from dynavid_core.errors import DynaVidError

from .folders import files_in

# Each measure's full marks. VBench divides MUSIQ by 100 in its average, but not in its list of videos.
DIMENSIONS = {"aesthetic_quality": 1, "imaging_quality": 100, "motion_smoothness": 1}
RESULTS_SUFFIX = "eval_results.json"


def temporal_flickering(frames: Iterable[np.ndarray]) -> float:
    """1 - the mean absolute difference between neighbouring uint8 frames / 255. Any motion lowers it."""
    differences = [cv2.norm(a, b, cv2.NORM_L1) / a.size for a, b in pairwise(frames)]
    return 1 - float(np.mean(differences)) / 255


class _Entry(BaseModel):
    video_path: str
    video_results: FiniteFloat


class _Results(BaseModel):
    """Each is (the average, the list of videos). Other dimensions are ignored."""

    aesthetic_quality: tuple[float, list[_Entry]] | None = None
    imaging_quality: tuple[float, list[_Entry]] | None = None
    motion_smoothness: tuple[float, list[_Entry]] | None = None


def results_in(path: Path) -> list[Path]:
    """The file itself, or a folder's result files. VBench names them by date, so the newest comes last."""
    return (
        [f for f in files_in(path, [".json"]) if f.name.endswith(RESULTS_SUFFIX)] if path.is_dir() else [path]
    )


def read_results(files: Sequence[Path], videos: Sequence[Path]) -> dict[Path, dict[str, float]]:
    """The measures of each of `videos` that the files list. A later file overrides an earlier one.

    VBench may have run on another machine, so a path is matched by its end: its name and at least one
    folder, or its name alone if the results lie beside the video.
    """
    by_name = defaultdict(list)
    for video in videos:
        by_name[_parts(video.absolute())[0]].append(video)
    found: dict[Path, dict[str, float]] = defaultdict(dict)
    for file in files:
        results = _read(file)
        for dimension, full_marks in DIMENSIONS.items():
            for entry in (getattr(results, dimension) or (0, []))[1]:
                if match := _match(entry.video_path, by_name[_parts(entry.video_path)[0]], file):
                    found[match][dimension] = entry.video_results / full_marks
    return found


def _read(file: Path) -> _Results:
    try:
        return _Results.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise DynaVidError(
            f"{file.name} is not a VBench result. Give the *_{RESULTS_SUFFIX} that it wrote."
        ) from None


def _match(listed: str, namesakes: Sequence[Path], file: Path) -> Path | None:
    if beside := [video for video in namesakes if video.parent.samefile(file.parent)]:
        return beside[0]
    shared = [sum(takewhile(bool, map(eq, _parts(listed), _parts(video.absolute())))) for video in namesakes]
    best = max(shared, default=0)
    if best >= 2 and shared.count(best) > 1:
        raise DynaVidError(
            f"{listed} in {file.name} fits several folders. Put {file.name} beside its videos."
        )
    return namesakes[shared.index(best)] if best >= 2 else None


def _parts(path: Path | str) -> list[str]:
    """From the name upwards. Windows paths take either slash."""
    return [*PureWindowsPath(unicodedata.normalize("NFC", str(path))).parts[::-1], ""]
