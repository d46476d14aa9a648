"""One measured table, printed, saved, or put in its place in a page."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dynavid_core.atomic import atomic_path
from dynavid_core.errors import DynaVidError

from .intervals import Interval

Cell = str | float | Interval


@dataclass(frozen=True)
class Finding:
    """columns: each heading, with the format of its numbers, such as ".2f". method: what was measured."""

    name: str
    method: str
    columns: dict[str, str]
    rows: Sequence[Sequence[Cell]]

    @property
    def markdown(self) -> str:
        specs = self.columns.values()
        cells = (
            [
                cell if isinstance(cell, str) else format(cell, spec)
                for cell, spec in zip(row, specs, strict=True)
            ]
            for row in self.rows
        )
        return f"{markdown_table(list(self.columns), cells)}\n\n{self.method}\n"

    def save(self, folder: Path) -> None:
        rows = [dict(zip(self.columns, row, strict=True)) for row in self.rows]
        write_text(folder / f"{self.name}.md", self.markdown)
        write_json(folder / f"{self.name}.json", {"method": self.method, "rows": rows})

    def put_in(self, page: Path) -> None:
        """Replace what lies between <!-- NAME --> and <!-- /NAME -->."""
        opening, closing = f"<!-- {self.name} -->", f"<!-- /{self.name} -->"
        before, _, rest = page.read_text(encoding="utf-8").partition(opening)
        _, found, after = rest.partition(closing)
        if not found:
            raise DynaVidError(
                f"{page.name} has no place for this table. Add the lines {opening} and {closing}."
            )
        write_text(page, f"{before}{opening}\n{self.markdown}{closing}{after}")


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(as_text, headings), ["---"] * len(headings), *(map(as_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_text(text: str) -> str:
    """A name as Markdown that shows it as it is."""
    return re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(_plain(value), indent=1) + "\n")


def _plain(value: Any) -> Any:
    if isinstance(value, Interval | dict):
        return {
            key: _plain(item) for key, item in (value if isinstance(value, dict) else value._asdict()).items()
        }
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
