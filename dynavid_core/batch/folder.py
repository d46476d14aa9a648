"""The output folder: each shot's files, and the records from which a batch resumes."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ..atomic import atomic_path
from ..errors import DynaVidError
from .shots import Shot

SUMMARY_STEM = "summary"

_STATE = ".batch"
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_LONGEST_STEM_BYTES = 120


class Record(BaseModel):
    """What is known of a shot. It is saved, with the prompt's id, before the prompt is sent."""

    stem: str
    status: Literal["waiting", "queued", "done", "failed"] = "waiting"
    prompt_id: str = ""
    times_lost: int = 0
    error: str = ""
    seconds: float | None = None
    files: list[str] = []
    scores: dict[str, dict[str, Any]] = {}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.staging = path, path / _STATE / "downloads"
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()
        self._records: dict[str, Record] = {}
        for file in (path / _STATE).glob("[!.]*.json"):
            # A power cut can leave a record empty, and then its shot runs again.
            with suppress(ValidationError):
                self._records[file.stem] = Record.model_validate_json(file.read_bytes())
        present = [file.name.partition(".")[0] for file in path.iterdir()]
        self._taken = {_folded(stem) for stem in [SUMMARY_STEM, *present]}
        self._taken |= {_folded(record.stem) for record in self._records.values()}
        for record in self._records.values():
            if record.status == "done" and not all((path / file).is_file() for file in record.files):
                record.status, record.files, record.scores = "waiting", [], {}

    def record(self, shot: Shot) -> Record:
        """A new or changed shot gets a name that nothing in the folder has, so no take is overwritten."""
        if shot.key not in self._records:
            name = safe_stem(shot.name)
            stems = chain([name], (f"{name}_v{version}" for version in count(2)))
            stem = next(stem for stem in stems if _folded(stem) not in self._taken)
            self._taken.add(_folded(stem))
            self._records[shot.key] = Record(stem=stem)
        return self._records[shot.key]

    def update(self, shot: Shot, **changes: Any) -> Record:
        record = self._records[shot.key] = self.record(shot).model_copy(update=changes)
        with atomic_path(self.path / _STATE / f"{shot.key}.json") as partial:
            partial.write_text(record.model_dump_json(), encoding="utf-8")
        return record


@contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    state = path / _STATE
    if not state.is_dir() and any(path.glob(f"{SUMMARY_STEM}.*")):
        raise DynaVidError(f"{path} holds a summary that a batch would overwrite. Choose another folder.")
    state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(state / "lock").acquire(timeout=0)
    except Timeout:
        raise DynaVidError(
            f"Another batch is writing to {path}. Wait for it, or choose another folder."
        ) from None
    with lock:
        yield Folder(path)


def result_names(stem: str, results: list[tuple[str, str]]) -> list[str]:
    """Names for a shot's files, given as (node's title, name on the server).

    The only file of its type is `stem.mp4`. Several of a type go into `stem/`, by title.
    """
    suffixes = [re.sub(r"[^\w.]", "", PurePosixPath(name).suffix)[:16].lower() for _, name in results]
    labels = [(safe_stem(title), suffix) for (title, _), suffix in zip(results, suffixes, strict=True)]
    of_type, seen = Counter(suffixes), Counter[str]()
    of_node = Counter(_folded(title + suffix) for title, suffix in labels)
    names = []
    for title, suffix in labels:
        group = _folded(title + suffix)
        number = f".{seen[group]:04}" * (of_node[group] > 1)
        seen[group] += 1
        alone = suffix and of_type[suffix] == 1
        names.append(stem + suffix if alone else f"{stem}/{title}{number}{suffix}")
    return names


def safe_stem(name: str) -> str:
    """One part of a path on any system, which no shell or program takes for more than a name."""
    composed = unicodedata.normalize("NFC", name)
    kept = "".join(c if c == "-" or unicodedata.category(c)[0] in "LNM" else "_" for c in composed)
    stem = kept.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore").strip("_-") or "shot"
    return f"{stem}_" if _WINDOWS_DEVICES.fullmatch(stem) else stem


def _folded(name: str) -> str:
    """Windows and macOS take names that differ only in case or composition for the same."""
    return unicodedata.normalize("NFC", name).casefold()
