"""Captions from sidecar text files, and from CSV and JSONL tables."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from dynavid_core.errors import DynaVidError
from dynavid_core.tables import read_table
from dynavid_core.video import VIDEO_SUFFIXES

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
_FILE_COLUMNS = (
    *("video_path", "media_path", "file_name", "filename", "file", "path", "video"),
    *("name", "videoid", "id"),
)
_CAPTION_COLUMNS = ("caption", "prompt", "text", "description")

End = tuple[tuple[str, ...], str]
"""The last parts of a path, and apart from them its suffix, which may be empty."""


class CaptionTables:
    """A row names its video by any end of its path, with or without the suffix."""

    def __init__(self, videos: Iterable[Path]) -> None:
        self._videos_with = Counter(end for video in videos for end in _names_for(video))
        self._captions: dict[End, set[str]] = defaultdict(set)
        self._ambiguous: dict[End, str] = {}

    def add(self, table: Path) -> str | None:
        """Returns why, if it captions nothing."""
        found = read_table(table, lambda title: _column(title) in (*_FILE_COLUMNS, *_CAPTION_COLUMNS))
        rows = list(found.rows.values()) if found else []
        titles = {_column(title): title for title in sorted({title for row in rows for title in row})}
        files, captions = (
            [titles[c] for c in known if c in titles] for known in (_FILE_COLUMNS, _CAPTION_COLUMNS)
        )
        if not (files and captions):
            return (
                f"has no file column ({', '.join(_FILE_COLUMNS)}) beside a caption column "
                f"({', '.join(_CAPTION_COLUMNS)}). Add a header with those names"
            )
        # An `id` or a `name` may be the file's, or something else.
        ends = {
            title: [self._match(str(row.get(title, "")), table.parent) for row in rows] for title in files
        }
        title = max(files, key=lambda title: sum(map(bool, ends[title])))
        for row, end in zip(rows, ends[title], strict=True):
            name, caption = row.get(title, ""), row.get(captions[0], "")
            if not isinstance(caption, str):
                raise DynaVidError(f"The caption of {name} in {table.name} is not text. Give one sentence.")
            if end and self._videos_with[end] > 1:
                self._ambiguous[end] = f"{name} in {table.name}"
            elif end and caption.strip():
                self._captions[end].add(" ".join(caption.split()))
        return None if any(ends[title]) else f"names none of the videos. Put their file names under {title}"

    def caption(self, video: Path) -> str:
        """Empty if there is none."""
        ends = _names_for(video)
        captions = {caption for end in ends for caption in self._captions.get(end, ())}
        if len(captions) > 1:
            raise DynaVidError(f"The tables give it {len(captions)} different captions. Keep one.")
        if not captions and (rows := [self._ambiguous[end] for end in ends if end in self._ambiguous]):
            raise DynaVidError(f"{rows[0]} fits several videos. Give its folder and suffix.")
        return next(iter(captions), "")

    def _match(self, name: str, folder: Path) -> End | None:
        # A table from another machine has other folders at the front, so the longest common end decides.
        own = _ends(name := name.strip())
        beside = _ends(str(folder / name))[:1] if own else []
        return next((end for end in (*beside, *own) if end in self._videos_with), None)


def _ends(name: str) -> list[End]:
    """Longest first."""
    path = PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))
    suffix = path.suffix.lower() if path.suffix.lower() in VIDEO_SUFFIXES else ""
    parts = (path.with_suffix("") if suffix else path).parts
    return [(parts[start:], suffix) for start in range(len(parts))]


def _names_for(video: Path) -> list[End]:
    return [(parts, ending) for parts, suffix in _ends(str(video)) for ending in (suffix, "")]


def _column(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())
