"""A shot list, checked row by row against the workflow and the server before anything runs."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..clip import SPACE_STRIDE, Clip
from ..errors import DynaVidError
from ..limits import check_limit
from ..sequence import files_of, is_pattern
from ..tables import read_table
from .cells import cell_value
from .faults import Faults
from .server import Server
from .uploads import Upload, plan_upload
from .workflow import Widget, Workflow, plain_name

MAX_SHOTS = 100_000
MAX_LIST_BYTES = 64 * 2**20

_NAME_COLUMNS = ("shot", "name", "id", "shotname", "shotid")
_NOTE_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks")
_TOTALS = ("total", "totals", "grandtotal", "sum", "average")
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{1,10}")


@dataclass(frozen=True)
class Shot:
    """`key` stands for all that decides the result, so it is the same in a later run unless that changed."""

    name: str
    row: int
    key: str
    cells: dict[str, Any]
    values: dict[Widget, Any]
    uploads: list[Upload]


@dataclass(frozen=True)
class ShotList:
    """`shots` is complete only if there are no `faults`."""

    shots: list[Shot]
    columns: dict[str, list[Widget]]
    delimiter: str
    faults: list[str]


async def read_shots(path: Path, workflow: Workflow, server: Server) -> ShotList:
    def is_name(column: str) -> bool:
        return plain_name(column) in _NAME_COLUMNS and not workflow.knows(column)

    def is_note(column: str) -> bool:
        return (column[:1] == "#" or plain_name(column) in _NOTE_COLUMNS) and not workflow.knows(column)

    table = read_table(path, lambda column: workflow.knows(column) or is_name(column), MAX_LIST_BYTES)
    if table is None:
        raise DynaVidError(
            f"{path.name} has no header that names an input of the workflow. "
            "Leave out the shot list to see the columns."
        )
    if not table.rows:
        raise DynaVidError(f"{path.name} lists no shots. Add a row for each.")
    check_limit(f"The count of shots in {path.name}", len(table.rows), MAX_SHOTS, "Split the list.")
    last_row, last_cells = next(reversed(table.rows.items()))
    if plain_name(label := str(next(iter(last_cells.values())))).rstrip(":") in _TOTALS:
        raise DynaVidError(f"Row {last_row}, {label!r}, looks like a sum, not a shot. Remove or rename it.")

    checker = _Checker(path.parent, table.delimiter, workflow, server)
    columns = {}
    for column in dict.fromkeys(column for cells in table.rows.values() for column in cells):
        with checker.faults.noting():
            columns[column] = [] if is_name(column) or is_note(column) else workflow.targets(column)
    naming = [column for column in columns if is_name(column)]
    shots, row_named = [], dict[str, int]()
    for count, (row, cells) in enumerate(table.rows.items(), 1):
        name = "_".join(str(cells[column]) for column in naming if column in cells)
        if name and row_named.setdefault(name, row) != row:
            checker.faults.add(f"row {row_named[name]} is also named {name[:80]!r}. Rename one.", row)
        values, uploads = await checker.row(row, cells, columns)
        # Titles and the row's place are left out, so that tidying either redoes nothing.
        graph = {key: (node["class_type"], node["inputs"]) for key, node in workflow.filled(values).items()}
        key = hashlib.sha256(json.dumps([name, graph], sort_keys=True).encode()).hexdigest()[:32]
        notes = {column: cell for column, cell in cells.items() if column not in naming}
        shots.append(Shot(name or f"shot_{count:03}", row, key, notes, values, uploads))
    await checker.own_files(shots)
    return ShotList(shots, columns, table.delimiter, checker.faults.lines(path.name))


class _Checker:
    def __init__(self, folder: Path, delimiter: str, workflow: Workflow, server: Server) -> None:
        self.folder, self.delimiter, self.workflow, self.server = folder, delimiter, workflow, server
        self.faults = Faults()
        self._plan_upload = cache(plan_upload)
        self._upload_limit = 0

    async def row(
        self, row: int, cells: dict[str, Any], columns: dict[str, list[Widget]]
    ) -> tuple[dict[Widget, Any], list[Upload]]:
        sources: dict[Widget, str] = {}
        # A column for one node overrides a column for all.
        for column in sorted(cells, key=lambda column: -len(columns.get(column, ()))):
            for widget in columns.get(column, ()):
                if widget in sources and columns[sources[widget]] == columns[column]:
                    self.faults.add(f"{sources[widget]!r} and {column!r} set one input. Keep one.", row)
                sources[widget] = column
        values: dict[Widget, Any] = {}
        uploads, failed = [], set()
        # Files go last, because whether one stands for a sequence is another input.
        for widget, column in sorted(sources.items(), key=lambda source: source[0].takes_upload):
            if column in failed:
                continue
            failed.add(column)
            with self.faults.noting(row, column):
                if widget.takes_upload:
                    sequence = self.workflow.filled(values)[widget.node]["inputs"].get("sequence") is True
                    upload = await self._file(str(cells[column]), widget, sequence)
                    values[widget] = upload.value
                    uploads.append(upload)
                else:
                    values[widget] = cell_value(cells[column], widget, self.delimiter)
                    _check_ours(self.workflow.graph[widget.node]["class_type"], widget.name, values[widget])
                failed.remove(column)
        return values, uploads

    async def own_files(self, shots: list[Shot]) -> None:
        """The models and inputs that the workflow itself names. They are never read from this machine."""
        for widget in self.workflow.widgets:
            name = self.workflow.graph[widget.node]["inputs"].get(widget.name)
            is_file = widget.kind == "COMBO" and isinstance(name, str) and _FILE_NAME.fullmatch(name)
            if not is_file or self.faults or await self._is_on_server(name, widget):
                continue
            if row := next((shot.row for shot in shots if widget not in shot.values), None):
                heading = self.workflow.heading(widget)
                self.faults.add(
                    f"the server has no {name!r}, which the workflow gives {heading}. "
                    "Put the file there, or name another in a column with that heading.",
                    row,
                )

    async def _file(self, name: str, widget: Widget, sequence: bool) -> Upload:
        # Windows Explorer's "Copy as path" adds the quotes.
        name = name.strip('"').replace("\\", "/")
        path = Path(os.path.normpath((self.folder / os.path.expanduser(name)).absolute()))  # noqa: PTH111
        # Unlike Path's, these tests answer False for text that cannot be a file's name.
        if sequence and os.path.isdir(path.parent) and is_pattern(path):  # noqa: PTH112
            path = files_of(path, [path.suffix])[0]
        if name and os.path.exists(path):  # noqa: PTH110
            if not self._upload_limit:
                self._upload_limit = (await self.server.get("features"))["max_upload_size"]
            return self._plan_upload(path, widget, sequence, self._upload_limit)
        if not await self._is_on_server(name, widget):
            raise DynaVidError(
                f"{name[:200]!r} is neither beside the shot list nor in the server's input folder. Check it."
            )
        return Upload(name, {})

    async def _is_on_server(self, name: str, widget: Widget) -> bool:
        # ComfyUI's own loaders accept files in subfolders, but do not list them.
        may_be_unlisted = (
            widget.takes_upload and "dynavid_upload" not in widget.options and name.isprintable()
        )
        return name in widget.choices or (may_be_unlisted and bool(await self.server.input_size(name[:1000])))


def _check_ours(node_type: str, name: str, value: Any) -> None:
    """Rules of our own nodes that their schemas cannot state."""
    if (node_type, name) in {("PluckerCamera", "move"), ("DynaVidAdjustCamera", "add_move")} and value:
        from ..camera.moves import parse_move

        parse_move(value)
    elif name == "keyframes" and node_type == "DynaVidCameraEditor":
        from ..camera.keyframes import parse_keyframes

        parse_keyframes(value)
    elif name == "frames" and node_type in ("DynaVidMotionGen", "FlowGuidedVideo") and value:
        Clip(SPACE_STRIDE, SPACE_STRIDE, value).check_fits(SPACE_STRIDE)
