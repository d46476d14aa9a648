"""The summary of a batch: a table for a spreadsheet, and the same with exact text for a program."""

import json
from typing import Any

from ..atomic import atomic_path
from ..tables import write_table
from .folder import SUMMARY_STEM, Folder
from .shots import ShotList

_FIGURES = ("score", "error_px", "direction")


def write_summary(folder: Folder, shot_list: ShotList) -> None:
    shots = [(shot, folder.record(shot)) for shot in shot_list.shots]
    told = {"status", "files", "scores", "seconds", "error"}
    entries = [
        {"shot": shot.name, "row": shot.row} | record.model_dump(include=told) | {"cells": shot.cells}
        for shot, record in shots
    ]
    with atomic_path(folder.path / f"{SUMMARY_STEM}.json") as partial:
        partial.write_text(json.dumps(entries, indent=1), encoding="utf-8")

    scorers = list(dict.fromkeys(title for _, record in shots for title in record.scores))
    figures = [(title, figure) for title in scorers for figure in _FIGURES]
    columns = list(dict.fromkeys(column for shot, _ in shots for column in shot.cells))
    headings = [f"{title}.{figure}" if len(scorers) > 1 else figure for title, figure in figures]
    rows: list[list[Any]] = [["shot", "row", "status", "files", *headings, "seconds", "error", *columns]]
    for shot, record in shots:
        scores = [record.scores.get(title, {}).get(figure) for title, figure in figures]
        # A sequence is named once, by its folder.
        files = " ".join(dict.fromkeys("".join(file.partition("/")[:2]) for file in record.files))
        cells = [shot.cells.get(column) for column in columns]
        rows.append(
            [shot.name, shot.row, record.status, files, *scores, record.seconds, record.error, *cells]
        )
    write_table(folder.path / f"{SUMMARY_STEM}.csv", rows, shot_list.delimiter)
