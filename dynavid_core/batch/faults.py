"""What is wrong with a shot list. A slip that was filled down a column is told once, with its rows."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import DynaVidError

_MOST_ROWS_NAMED = 8


class Faults:
    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], list[int]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, problem: str, row: int = 0, column: str = "") -> None:
        """Row 0 is the list as a whole."""
        self._rows[column, problem].append(row)

    @contextmanager
    def noting(self, row: int = 0, column: str = "") -> Iterator[None]:
        try:
            yield
        except (DynaVidError, OSError) as fault:
            self.add(str(fault), row, column)

    def lines(self, list_name: str) -> list[str]:
        return [
            f"{_named(rows) if rows[0] else list_name}{f', column {column!r}' * bool(column)}: {problem}"
            for (column, problem), rows in self._rows.items()
        ]


def _named(rows: list[int]) -> str:
    rows = sorted(set(rows))
    named, rest = ", ".join(map(str, rows[:_MOST_ROWS_NAMED])), len(rows) - _MOST_ROWS_NAMED
    return f"Row{'s' * (len(rows) > 1)} {named}" + f" and {rest:,} more" * (rest > 0)
