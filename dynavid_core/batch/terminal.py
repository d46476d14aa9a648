"""`dynavid batch` as its user sees it."""

import json
import sys
import unicodedata
from pathlib import Path

from tqdm import tqdm

from ..errors import DynaVidError
from .folder import SUMMARY_STEM, Record, open_folder
from .run import Batch
from .server import Server, connect
from .shots import Shot, ShotList, read_shots
from .workflow import Workflow, read_graph

_MOST_FAULTS_SHOWN = 30


async def run_batch(
    workflow_file: Path, shots_file: Path | None, address: str, output: Path | None, patience_s: float
) -> bool:
    """Whether every shot succeeded. Without `output` it only checks, and without shots it lists columns."""
    graph = read_graph(workflow_file)
    async with connect(address) as server:
        node_types = {node["class_type"] for node in graph.values()}
        workflow = Workflow(graph, {kind: await server.node_schema(kind) for kind in node_types})
        if shots_file is None:
            for widget in workflow.widgets:
                value = graph[widget.node]["inputs"].get(widget.name, widget.default)
                _say(f"{workflow.heading(widget)} = {json.dumps(value, ensure_ascii=False)}")
            return True
        shot_list = await read_shots(shots_file, workflow, server)
        _refuse_faults(shot_list.faults)
        if output is None:
            for shot in shot_list.shots:
                values = {workflow.heading(w): shot.values[w] for w in workflow.widgets if w in shot.values}
                _say(f"{shot.name}: {json.dumps(values, ensure_ascii=False)}")
            return True
        return await _run(server, workflow, shot_list, output, patience_s)


async def _run(
    server: Server, workflow: Workflow, shot_list: ShotList, output: Path, patience_s: float
) -> bool:
    for column, widgets in shot_list.columns.items():
        if len(widgets) > 1:
            _say(f"{column} sets {' and '.join(map(workflow.heading, widgets))}.")
    with open_folder(output) as folder, tqdm(unit="shot", disable=None, leave=False) as bar:
        records = await Batch(server, workflow, folder, _Bar(bar), patience_s).run(shot_list)
    failed = sum(record.status == "failed" for record in records)
    _say(f"{len(records) - failed} done, {failed} failed. See {output / SUMMARY_STEM}.csv.")
    return not failed


class _Bar:
    def __init__(self, bar: tqdm) -> None:
        self.bar = bar

    def start(self, finished: int, total: int) -> None:
        self.done, self.total = finished, total
        self.bar.reset(total - finished)
        if finished:
            _say(f"Already done: {finished} of {total}.")

    def working(self, shot: Shot, text: str) -> None:
        self.bar.set_postfix_str(_printable(f"{shot.name}: {text}"))

    def finished(self, shot: Shot, record: Record) -> None:
        self.done += 1
        self.bar.update()
        files = record.files if len(record.files) < 4 else [f"{len(record.files)} files"]
        scores = [f"score {s['score']:.2f}" for s in record.scores.values() if s.get("score") is not None]
        outcome = f"failed. {record.error}" if record.error else ", ".join(files + scores) or "done"
        _say(f"[{self.done}/{self.total}] {shot.name}: {outcome}")


def _refuse_faults(faults: list[str]) -> None:
    if len(faults) == 1:
        raise DynaVidError(_printable(faults[0]))
    if faults:
        for fault in faults[:_MOST_FAULTS_SHOWN]:
            print(_printable(fault), file=sys.stderr)
        raise DynaVidError(f"The shot list has {len(faults):,} faults, so nothing was run. Mend them.")


def _say(line: str) -> None:
    # A pipe on Windows has a code page that cannot hold every name.
    encoding = sys.stdout.encoding or "utf-8"
    tqdm.write(_printable(line).encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def _printable(text: str) -> str:
    """Text from a shared file must not drive the terminal."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
