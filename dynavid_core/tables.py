"""Tables that people keep in spreadsheets: CSV, TSV and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from .atomic import atomic_path
from .errors import DynaVidError
from .limits import MAX_TEXT_BYTES, check_limit

MAX_ROWS = 1_000_000

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


@dataclass(frozen=True)
class Table:
    """`rows` maps a row's number, as its editor shows it, to its filled cells by column."""

    rows: dict[int, dict[str, Any]]
    delimiter: str = ","


def read_utf8(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    check_limit(f"The size of {path.name} in bytes", path.stat().st_size, max_bytes, "Split it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DynaVidError(
            f"{path.name} is not UTF-8 text. Save it as UTF-8, which a spreadsheet calls CSV UTF-8."
        ) from None


def read_table(path: Path, is_column: Callable[[str], bool], max_bytes: int = MAX_TEXT_BYTES) -> Table | None:
    """None if no row near the top holds a heading that `is_column` knows."""
    text = read_utf8(path, max_bytes)
    if "\0" in text:
        raise DynaVidError(f"{path.name} is not UTF-8 text. Save it as UTF-8.")
    # A table copied from a chat or a page keeps its fence. The lines stay, so that rows keep their numbers.
    text = re.sub(r"(?m)^```\w*$", "", text) if text.startswith("```") else text
    check_limit(f"The line count of {path.name}", text.count("\n"), 2 * MAX_ROWS, "Split it.")
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return Table(dict(_json_rows(text, path.name)))
    # The header is the line with the most known headings, and the delimiter is the one that shows them.
    lines = [line.rstrip("\n") for line in islice(io.StringIO(text), _LINES_ABOVE_HEADER)]
    known = {
        (start, delimiter): sum(is_column(cell.strip().strip('"')) for cell in line.split(delimiter) if cell)
        for start, line in enumerate(lines)
        for delimiter in _DELIMITERS
    }
    most = max(known.values(), default=0)
    if not most:
        return None
    best = [place for place, count in known.items() if count == most]
    start, refusals = best[0][0], []
    # Only a header of one column fits several delimiters. Its rows decide.
    for delimiter in (delimiter for line, delimiter in best if line == start):
        try:
            return Table(dict(_csv_rows(text, path.name, start, delimiter)), delimiter)
        except DynaVidError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def write_table(path: Path, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    """Write what a spreadsheet opens with its accents intact, and with no text taken for a formula."""

    def spelled(cell: object) -> object:
        if isinstance(cell, float) and delimiter == ";":
            # Spreadsheets separate by semicolons where the comma is the decimal mark.
            return str(cell).replace(".", ",")
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file, delimiter=delimiter).writerows(map(spelled, row) for row in rows)


def _json_rows(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            cells = json.loads(line.strip() or "{}").items()
        except (ValueError, AttributeError, RecursionError):
            raise DynaVidError(
                f"Line {number} of {name} is not a JSON object. Write one {{...}} on each line."
            ) from None
        if row := {column.strip(): cell for column, cell in cells if cell is not None}:
            yield number, row


def _csv_rows(text: str, name: str, start: int, delimiter: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = islice(io.StringIO(text), start, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    number = start
    try:
        for number, raw in enumerate(reader, start + 1):
            cells = [cell.strip() for cell in raw]
            if not header:
                header = cells
                named = sorted(filter(None, header))
                if twice := [a for a, b in pairwise(named) if a == b]:
                    raise DynaVidError(f"{name} has two columns headed {twice[0]!r}. Keep one.")
            elif any(cells) and cells != header:
                columns = header + [""] * (len(cells) - len(header))
                row = {column: cell for column, cell in zip(columns, cells, strict=False) if cell}
                if "" in row:
                    raise DynaVidError(
                        f"Row {number} of {name} has {row[''][:40]!r} under no heading. "
                        f"Give its column one, or put text that holds {delimiter!r} in double quotes."
                    )
                yield number, row
    except csv.Error as error:
        raise DynaVidError(
            f"Row {number + 1} of {name} cannot be read ({error}). "
            'Put the whole cell in double quotes, and write each " inside it twice.'
        ) from None
