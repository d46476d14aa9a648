"""`manifest.jsonl`: a line for each kept clip. Frames and flow stay in the footage until they are cached."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from dynavid_core.atomic import atomic_path
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.spec import Strict

from ..config import describe_faults
from ..data.sources import LISTINGS

MANIFEST_FILE = LISTINGS["footage"]
SKIPPED_FILE = "skipped.jsonl"

Line = TypeVar("Line", bound=BaseModel)


class FlowSource(Strict):
    estimator: Literal["raft", "dis", "files"]
    path: Path | None = None
    """RAFT's weights, or this video's flow."""
    digest: str = ""


class Footage(Strict):
    """One clip. The fields that the authors' `metadata.jsonl` also has keep its names."""

    format: Literal[1] = 1
    name: str
    prompt: str = ""
    video_path: Path
    video_digest: str
    width: int
    height: int
    frames: int
    fps: float
    source_fps: float
    source_shape: tuple[int, int, int]
    """The upright video's width, height and frame count."""
    source_frames: tuple[int | float, ...]
    """The video's frame that each frame shows. A fraction is interpolated."""
    repeats: int
    """How many frames show the one before again, in the midst of motion."""
    flow: FlowSource
    camera: str | None = None
    """The key of its poses, one per frame, in the dataset's `camera` folder."""
    flow_cycle_discrepancy: float | None
    flow_magnitude_mean: float
    flow_magnitude_max: float

    @property
    def clip(self) -> Clip:
        return Clip(self.width, self.height, self.frames, self.fps)


class Skip(Strict):
    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


def write_lines(path: Path, lines: Iterable[BaseModel]) -> None:
    with atomic_path(path) as partial:
        partial.write_text("".join(f"{line.model_dump_json()}\n" for line in lines), encoding="utf-8")


def read_lines(path: Path, kind: type[Line]) -> list[Line]:
    lines = []
    for number, line in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        try:
            lines += [kind.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise DynaVidError(
                f"Line {number} of {path} is damaged ({describe_faults(error)}). Mend it."
            ) from None
    return lines


def digest_of(*paths: Path) -> str:
    """Of the files' contents. A folder stands for the files in it."""
    digest = hashlib.sha256()
    for path in paths:
        for name in sorted(path.iterdir()) if path.is_dir() else [path]:
            with name.open("rb") as file:
                while chunk := file.read(2**22):
                    digest.update(chunk)
    return digest.hexdigest()[:24]
