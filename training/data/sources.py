"""The folders that a cache is made from, each known by the file that lists its clips."""

import hashlib
from pathlib import Path
from typing import Literal

from dynavid_core.errors import DynaVidError

from ..config import DatasetConfig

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


def source_id(source: Path, cycle_percentile: float) -> str:
    layout = layout_of(source)
    # The authors' clips are filtered as they are cached.
    setting = str(cycle_percentile).encode() if layout == "authors" else b""
    return hashlib.sha256((source / LISTINGS[layout]).read_bytes() + setting).hexdigest()[:24]


def has_changed(dataset: DatasetConfig, cached_id: str | None) -> bool:
    """False where the source is absent: a cache may be copied to a cluster without it."""
    source = dataset.source
    if not (cached_id and source and any((source / listing).is_file() for listing in LISTINGS.values())):
        return False
    return source_id(source, dataset.cycle_percentile) != cached_id
