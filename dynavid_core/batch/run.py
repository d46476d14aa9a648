"""Running shots one at a time, so that either side may be killed and nothing finished is redone."""

import asyncio
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from ..errors import DynaVidError
from . import history
from .folder import Folder, Record, result_names
from .server import Json, Server, ServerGone
from .shots import Shot, ShotList
from .summary import write_summary
from .workflow import Workflow

# A shot that takes the server down with it must not hold up the rest for ever.
_MOST_TIMES_LOST = 2
# Nor must a proxy that answers small requests and drops a large one.
_MOST_OUTAGES = 20
_SUMMARY_EVERY_S = 5
_RETRY_EVERY_S = 1


class Display(Protocol):
    def start(self, finished: int, total: int) -> None: ...
    def working(self, shot: Shot, text: str) -> None: ...
    def finished(self, shot: Shot, record: Record) -> None: ...


@dataclass
class Batch:
    """`patience_s` is how long a server that stops answering is given to come back."""

    server: Server
    workflow: Workflow
    folder: Folder
    display: Display
    patience_s: float

    async def run(self, shot_list: ShotList) -> list[Record]:
        shots = shot_list.shots
        todo = [shot for shot in shots if self.folder.record(shot).status != "done"]
        todo.sort(key=lambda shot: ("queued", "waiting", "failed").index(self.folder.record(shot).status))
        self.display.start(len(shots) - len(todo), len(shots))
        summarised = -float("inf")
        try:
            for shot in todo:
                if time.monotonic() - summarised > _SUMMARY_EVERY_S:
                    # On Windows, a spreadsheet that has the summary open locks it.
                    with suppress(PermissionError):
                        write_summary(self.folder, shot_list)
                    summarised = time.monotonic()
                await self._see_through(shot)
                self.display.finished(shot, self.folder.record(shot))
        finally:
            write_summary(self.folder, shot_list)
        return [self.folder.record(shot) for shot in shots]

    async def _see_through(self, shot: Shot) -> None:
        if self.folder.record(shot).status == "failed":
            self.folder.update(shot, status="waiting", error="", times_lost=0)
        outages = 0
        try:
            while (record := self.folder.record(shot)).status in ("waiting", "queued"):
                try:
                    await (self._queue(shot) if record.status == "waiting" else self._collect(shot))
                except ServerGone:
                    if (outages := outages + 1) > _MOST_OUTAGES:
                        raise
                    await self._wait_for_server(shot)
                except DynaVidError as error:
                    self.folder.update(shot, status="failed", error=str(error))
        except (asyncio.CancelledError, KeyboardInterrupt):
            if (record := self.folder.record(shot)).status == "queued":
                with suppress(DynaVidError, asyncio.TimeoutError):
                    await asyncio.wait_for(self.server.cancel(record.prompt_id), 5)
                    self.folder.update(shot, status="waiting")
            raise

    async def _queue(self, shot: Shot) -> None:
        self.display.working(shot, "uploading")
        for upload in shot.uploads:
            await upload.send(self.server)
        prompt_id = str(uuid.uuid4())
        self.folder.update(shot, status="queued", prompt_id=prompt_id)
        reply = await self.server.queue(prompt_id, self.workflow.filled(shot.values))
        if refusal := history.refusal(reply, self.workflow):
            # If any output is valid, ComfyUI runs that one and drops the others.
            self.folder.update(shot, status="failed", error=refusal)
            await self.server.cancel(prompt_id)

    async def _collect(self, shot: Shot) -> None:
        def show(event: str, detail: Json) -> None:
            if event in ("executing", "progress") and detail["node"] in self.workflow.titles:
                steps = f" {detail['value']:g}/{detail['max']:g}" if event == "progress" else ""
                self.display.working(shot, self.workflow.titles[detail["node"]] + steps)

        record = self.folder.record(shot)
        self.display.working(shot, "queued")
        outcome = await self.server.outcome(record.prompt_id, show)
        if outcome is None:
            if record.times_lost + 1 == _MOST_TIMES_LOST:
                raise DynaVidError("The server lost this shot twice. See its log: it may be out of memory.")
            self.folder.update(shot, status="waiting", times_lost=record.times_lost + 1)
            return
        if failure := history.failure(outcome, self.workflow):
            raise DynaVidError(failure)
        self.display.working(shot, "downloading")
        files = await self._download(record.stem, history.result_files(outcome, self.workflow))
        scores = history.motion_scores(outcome, self.workflow)
        self.folder.update(shot, status="done", files=files, scores=scores, seconds=history.seconds(outcome))

    async def _download(self, stem: str, results: list[tuple[str, Json]]) -> list[str]:
        """No file appears until all have arrived."""
        names = result_names(stem, [(title, entry["filename"]) for title, entry in results])
        for index, (_, entry) in enumerate(results):
            await self.server.download(entry, self.folder.staging / str(index))
        for index, name in enumerate(names):
            (self.folder.path / name).parent.mkdir(exist_ok=True)
            (self.folder.staging / str(index)).replace(self.folder.path / name)
        return names

    async def _wait_for_server(self, shot: Shot) -> None:
        self.display.working(shot, "waiting for the server to come back")
        deadline = time.monotonic() + self.patience_s
        while time.monotonic() < deadline:
            await asyncio.sleep(_RETRY_EVERY_S)
            with suppress(DynaVidError):
                await self.server.get("prompt")
                return
        raise ServerGone(
            f"ComfyUI at {self.server} stopped answering. Start it, then run this command again."
        )
