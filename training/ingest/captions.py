"""Captions from sidecar text files, and from CSV and JSONL tables."""

import csv
import io
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from dynavid_core.errors import DynaVidError
from dynavid_core.limits import MAX_TEXT_BYTES, check_limit
from dynavid_core.video import VIDEO_SUFFIXES

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
_FILE_COLUMNS = (
    "video_path",
    "media_path",
    "file_name",
    "filename",
    "file",
    "path",
    "video",
    "videoid",
    "id",
    "name",
)
_CAPTION_COLUMNS = ("caption", "prompt", "text", "description")
NO_COLUMNS = (
    f"has no file column ({', '.join(_FILE_COLUMNS)}) beside a caption column ({', '.join(_CAPTION_COLUMNS)})"
)


def read_utf8(path: Path) -> str:
    check_limit(f"The size of {path.name} in bytes", path.stat().st_size, MAX_TEXT_BYTES, "Split it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DynaVidError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


class CaptionTables:
    """A row names its video by any end of its path, with or without the suffix."""

    def __init__(self, videos: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for video in videos:
            self._by_stem[_parts(video.name)[-1]].append(video)
        self._captions: dict[Path, set[str]] = defaultdict(set)
        self._ambiguous: dict[Path, str] = {}

    def add(self, table: Path) -> bool:
        """False if it is not a table of captions."""
        rows = list(_rows(table))
        for name, caption in rows:
            videos = self._named(name, table.parent)
            if len(videos) > 1:
                self._ambiguous |= dict.fromkeys(videos, f"{name} in {table.name}")
            elif videos and caption.strip():
                self._captions[videos[0]].add(" ".join(caption.split()))
        return bool(rows)

    def caption(self, video: Path) -> str:
        """Empty if there is none."""
        captions = self._captions.get(video, set())
        if len(captions) > 1:
            raise DynaVidError(f"The tables give it {len(captions)} different captions. Keep one.")
        if not captions and video in self._ambiguous:
            raise DynaVidError(f"{self._ambiguous[video]} fits several videos. Give its folder and suffix.")
        return next(iter(captions), "")

    def _named(self, name: str, folder: Path) -> list[Path]:
        wanted = _parts(name)
        suffix = PurePosixPath(name.strip()).suffix.lower()
        videos = self._by_stem.get(wanted[-1], []) if wanted else []
        videos = [v for v in videos if suffix not in VIDEO_SUFFIXES or v.suffix.lower() == suffix]
        beside = [video for video in videos if _parts(str(video)) == _parts(str(folder / name.strip()))]
        # A table from another machine has other folders at the front, so the longest common end decides.
        scores = [_common_end(wanted, _parts(str(video))) for video in videos]
        return beside or [video for video, score in zip(videos, scores, strict=True) if score == max(scores)]


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(unicodedata.normalize("NFC", name.strip().replace("\\", "/")))
    return (path.with_suffix("") if path.suffix.lower() in VIDEO_SUFFIXES else path).parts


def _common_end(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    same = [a == b for a, b in zip(reversed(first), reversed(second), strict=False)]
    return [*same, False].index(False)


def _rows(table: Path) -> Iterator[tuple[str, str]]:
    text = read_utf8(table)
    for record in (
        _json_records(text, table) if table.suffix.lower() == ".jsonl" else _csv_records(text, table)
    ):
        cells = {_column(key): value for key, value in record.items()}
        if columns := _find_columns(cells):
            name, caption = (cells[column] for column in columns)
            if not isinstance(caption, str | None):
                raise DynaVidError(f"The caption of {name} in {table.name} is not text. Give one sentence.")
            yield str(name), caption or ""


def _column(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())


def _find_columns(titles: Iterable[str]) -> tuple[str, str] | None:
    present = set(titles)
    name, caption = (
        next((c for c in known if c in present), "") for known in (_FILE_COLUMNS, _CAPTION_COLUMNS)
    )
    return (name, caption) if name and caption else None


def _json_records(text: str, table: Path) -> Iterator[Mapping[str, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            yield dict(json.loads(line.strip() or "{}"))
        except (ValueError, TypeError, RecursionError):
            raise DynaVidError(f"Line {number} of {table.name} is not a JSON object. Mend it.") from None


def _csv_records(text: str, table: Path) -> Iterator[Mapping[str, object]]:
    """The delimiter is the one under which a header appears, which may be below a title."""
    lines = text.split("\n", 20)
    for start, line in enumerate(lines[:20]):
        for delimiter in ",;\t":
            titles = [_column(title.strip(' "')) for title in line.split(delimiter)]
            if not _find_columns(titles):
                continue
            rows = csv.reader(
                io.StringIO("\n".join(lines[start + 1 :])),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=True,
            )
            try:
                for row in rows:
                    if any(cell.strip() for cell in row[len(titles) :]):
                        raise csv.Error("it has more cells than the header")
                    yield dict(zip(titles, row, strict=False))
            except csv.Error as error:
                raise DynaVidError(
                    f"Line {start + 1 + rows.line_num} of {table.name} cannot be read ({error}). "
                    f"Put captions that hold {delimiter!r} in double quotes."
                ) from None
            return
