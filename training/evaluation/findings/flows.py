"""The test clips of the findings that need flow and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow
from dynavid_core.flow.files import FLOW_SUFFIXES, read_flow
from dynavid_core.flow.from_video import video_flow
from dynavid_core.video import VIDEO_SUFFIXES

from ...mini.footage import flow_of
from ...mini.scenes import CLIP, random_shot
from ..folders import files_in
from ..held_out import FIRST_SEED

_SECONDS = 2.0


@dataclass(frozen=True)
class FlowSet:
    """Up to `most` clips: a folder's flow files and videos, or else held-out shots of mini's world."""

    most: int
    folder: Path | None = None

    @cached_property
    def _files(self) -> list[Path]:
        if self.folder is None:
            return []
        if not (files := files_in(self.folder, FLOW_SUFFIXES + VIDEO_SUFFIXES)):
            raise DynaVidError(f"{self.folder} holds no flow files or videos. Give a folder that does.")
        return files[: self.most]

    def __len__(self) -> int:
        return len(self._files) or self.most

    def __iter__(self) -> Iterator[Flow]:
        if self.folder is None:
            yield from (flow_of(random_shot(FIRST_SEED + number)) for number in range(self.most))
        for file in self._files:
            yield (
                read_flow(file)
                if file.suffix.lower() in FLOW_SUFFIXES
                else video_flow(file, seconds=_SECONDS)
            )

    def __str__(self) -> str:
        if self.folder is None:
            return f"{len(self)} held-out shots of mini's world ({CLIP})"
        return f"{len(self)} clips from {self.folder.resolve().name}"
