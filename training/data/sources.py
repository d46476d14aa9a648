"""The folders that a cache is made from, each known by the file that lists its clips."""

import hashlib
from pathlib import Path
from typing import Literal

from dynavid_core.errors import DynaVidError

Layout = Literal["footage", "scenes", "authors"]
LISTINGS: dict[Layout, str] = {
    "footage": "manifest.jsonl",
    "scenes": "dataset.json",
    "authors": "metadata.jsonl",
}


def layout_of(source: Path) -> Layout:
    for layout, listing in LISTINGS.items():
        if (source / listing).is_file():
            return layout
    raise DynaVidError(
        f"{source} is not a dataset: it has none of {', '.join(LISTINGS.values())}. "
        "Make it with `dynavid-train ingest` or `build`."
    )


def source_id(source: Path) -> str:
    return hashlib.sha256((source / LISTINGS[layout_of(source)]).read_bytes()).hexdigest()[:24]


def has_changed(source: Path, cached_id: str) -> bool:
    """False where the source is absent: a cache may be copied to a cluster without it."""
    return (
        any((source / listing).is_file() for listing in LISTINGS.values()) and source_id(source) != cached_id
    )
