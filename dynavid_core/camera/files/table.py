"""Rows of numbers from text, however a program, an editor or a spreadsheet separated them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import DynaVidError
from ...limits import MAX_TEXT_BYTES, check_limit
from .poses import check_pose_count

# A spreadsheet's #N/A or #REF! is a broken number, not a comment.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|(?<!\S)(?://|%)")
_NUMBER = re.compile(r"[+-]?(?:[0-9]|[.,][0-9]|nan$|inf$)", re.IGNORECASE)
_COMMA_BESIDE_SPACE = re.compile(r",\s|\s,")


@dataclass(frozen=True)
class Table:
    """`rows` is [N, columns]. `header` is the last line of words above them."""

    rows: np.ndarray
    header: str


def read_text(path: Path) -> str:
    check_limit("Its size in bytes", path.stat().st_size, MAX_TEXT_BYTES, "Export a shorter range.")
    # Only numbers matter, so a stray byte in a comment or an image's name does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise DynaVidError("It is not UTF-8 text. If it is a camera saved as UTF-16, save it as UTF-8.")
    if not text or text.isspace():
        raise DynaVidError("It is empty. Export the camera again.")
    return text


def parse_table(text: str) -> Table:
    rows: list[list[float]] = []
    header, first_line = "", 0
    lines = text.replace("\N{MINUS SIGN}", "-").split("\n")
    for number, line in enumerate(lines, 1):
        cells = _cells(_COMMENT.split(line, maxsplit=1)[0])
        if not rows and _is_header(cells):
            header = line if line.strip(' \t,;"') else header
        elif cells:
            first_line = first_line or number
            rows.append(_numbers(cells, number))
            if len(cells) != len(rows[0]):
                raise DynaVidError(
                    f"Line {number} has {len(cells)} numbers, but line {first_line} has {len(rows[0])}. "
                    "Mend or remove the line that is wrong."
                )
            check_pose_count(len(rows))
    if not rows:
        raise DynaVidError("It has no rows of numbers. Give a camera file with one pose on each line.")
    return Table(np.array(rows), header)


def _cells(line: str) -> list[str]:
    """A comma separates cells, unless something else does. Then it stays in its cell."""
    line = line.replace("|", " ").strip(" \t,;")
    if '"' in line and ";" not in line and "\t" not in line and "," in re.sub(r'"[^"]*"', "", line):
        return [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True)) if cell.strip()]
    line = line.replace('"', "")
    if ";" not in line and (len(line.split()) == 1 or _COMMA_BESIDE_SPACE.search(line)):
        line = line.replace(",", " ")
    return line.replace(";", " ").split()


def _is_header(cells: list[str]) -> bool:
    """A title, a URL or a count. A line that is mostly numbers is a pose, even a damaged one."""
    # A stray word makes a row's commas look like decimal ones, which hides its numbers.
    if any(sum(bool(_NUMBER.match(part)) for part in cell.split(",")) >= 6 for cell in cells):
        return False
    numbers = sum(bool(_NUMBER.match(cell)) for cell in cells)
    return len(cells) < 2 or numbers <= len(cells) / 2 or numbers < min(len(cells), 4)


def _numbers(cells: list[str], line: int) -> list[float]:
    commas = [cell for cell in cells if re.search(r"\d,\d", cell)]
    if commas and any("." in cell for cell in cells):
        raise DynaVidError(
            f"Line {line} has points as well as the comma in {commas[0][:30]!r}, so either could be the "
            "decimal mark. Save it without thousands separators."
        )
    values = []
    for cell in cells:
        try:
            values.append(float(cell.replace(",", ".")))
        except ValueError:
            raise DynaVidError(f"Line {line} has {cell[:30]!r} where a number belongs. Mend it.") from None
    return values
