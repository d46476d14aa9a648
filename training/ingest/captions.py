"""Captions from sidecar text files, and from CSV and JSONL tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from dynavid_core.errors import DynaVidError
from dynavid_core.tables import read_table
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


def _rows(path: Path) -> Iterator[tuple[str, str]]:
    table = read_table(path, lambda title: _column(title) in (*_FILE_COLUMNS, *_CAPTION_COLUMNS))
    rows = list(table.rows.values()) if table else []
    titles = {_column(title): title for title in sorted({title for row in rows for title in row})}
    files, captions = (
        [titles[c] for c in known if c in titles] for known in (_FILE_COLUMNS, _CAPTION_COLUMNS)
    )
    for row in rows if files and captions else []:
        name, caption = row.get(files[0], ""), row.get(captions[0], "")
        if not isinstance(caption, str):
            raise DynaVidError(f"The caption of {name} in {path.name} is not text. Give one sentence.")
        yield str(name), caption


def _column(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())
