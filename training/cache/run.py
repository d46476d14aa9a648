"""`dynavid-train cache`: each process encodes its share of the clips, and the first writes the index."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.progress import Progress, no_progress

from ..config import DatasetConfig, TrainConfig
from ..data.sources import layout_of, source_id
from ..data.store import Entry, Part, Store
from ..ingest.manifest import SKIPPED_FILE, Skip, write_lines
from ..ingest.selection import consistent
from ..processes import Processes
from ..tasks import TASKS
from .authors import authors_items
from .encoders import Encoders, Item, Piece, SetupError
from .footage import footage_items
from .rendered import scene_items


@dataclass(frozen=True)
class _Job:
    item: Item
    pieces: dict[Clip, dict[Part, Piece]]


def cache(
    config: TrainConfig, say: Callable[[str], object] = print, progress: Progress = no_progress
) -> None:
    """Encode whatever this run needs and its caches lack."""
    datasets = [dataset for dataset in config.datasets if dataset.source]
    if not datasets:
        raise DynaVidError(
            "No dataset in the config has a source. Give each the folder that it is made from."
        )
    processes = Processes()
    encoders = Encoders(config.model, processes.device)
    # Every source is checked before hours go into the first.
    fillers = [_Filler(config, dataset, encoders, processes) for dataset in datasets]
    for filler in fillers:
        filler.encode_text(progress)
    encoders.release_text_encoder()
    for filler in fillers:
        filler.encode_clips(progress)
        filler.finish(say)


class _Filler:
    def __init__(self, config: TrainConfig, dataset: DatasetConfig, encoders: Encoders, processes: Processes):
        assert dataset.source is not None
        self._config, self._encoders, self._processes = config, encoders, processes
        self._source, self._store = dataset.source, Store(dataset.cache)
        self._parts = TASKS[config.model.kind].parts
        self._source_id = source_id(self._source, dataset.cycle_percentile)
        items, self._filtered = _items(self._source, dataset.cycle_percentile)
        self._failures: list[Skip] = []
        self._written = 0
        earlier = self._earlier_clips()
        self._jobs = [job for item in processes.block(items) if (job := self._plan(item, earlier))]
        self._negative: str | None = None

    def encode_text(self, progress: Progress) -> None:
        texts = [job.pieces[self._config.model.trained_clip]["text"] for job in self._jobs]
        texts = [piece for piece in texts if piece.encodes_text]
        if self._processes.rank == 0 and (texts or self._config.samples.every):
            texts.append(negative := self._encoders.text(None))
            self._negative = negative.key
        for done, piece in enumerate(texts, 1):
            self._write("text", piece)
            progress(done, len(texts))

    def encode_clips(self, progress: Progress) -> None:
        for done, job in enumerate(self._jobs, 1):
            try:
                for clip in self._config.clips:
                    for part in self._parts:
                        self._write(part, job.pieces[clip][part])
            except SetupError:
                raise
            except DynaVidError as error:
                self._fail(job.item, str(error))
            progress(done, len(self._jobs))

    def finish(self, say: Callable[[str], object]) -> None:
        failed, gather = {skip.name for skip in self._failures}, self._processes.gather_lists
        jobs = [job for job in self._jobs if job.item.name not in failed]
        entries = gather([self._entry(job, clip) for job in jobs for clip in job.pieces])
        failures, kept, written = (
            gather(self._failures),
            sum(gather([len(jobs)])),
            sum(gather([self._written])),
        )
        self._check(failures)
        if not kept:
            cause = failures[0] if failures else "It lists none."
            raise DynaVidError(f"No clip of {self._source} could be cached. {cause}")
        if self._processes.rank == 0:
            write_lines(self._store.folder / SKIPPED_FILE, [*failures, *self._filtered])
            self._store.write_index(self._config.model, entries, self._negative, self._source_id)
            for skip in (*failures, *self._filtered):
                say(f"Skipped {skip}")
            sizes = " and ".join(f"{clip.width}x{clip.height}" for clip in self._config.clips)
            say(f"{self._store.folder} holds {kept} clip(s) at {sizes}. {written} file(s) were new.")

    def _plan(self, item: Item, earlier: set[Clip]) -> _Job | None:
        pieces = {clip: item.pieces(clip, self._encoders) for clip in self._config.clips}
        for part in self._parts:
            if any(part not in found for found in pieces.values()):
                remedy = "Add them, or ingest with --posed-only" if part == "camera" else "Add it"
                self._fail(item, f"It has no {'poses' if part == 'camera' else part}. {remedy}.")
                return None
        for clip in sorted(earlier, key=str):
            with suppress(SetupError):
                pieces[clip] = item.pieces(clip, self._encoders)
        return _Job(item, pieces)

    def _earlier_clips(self) -> set[Clip]:
        """Sizes that other configs have cached here. They stay in the index, so that runs can share it."""
        try:
            entries = self._store.read_index().entries
        except DynaVidError:
            return set()
        own = self._config.model.trained_clip
        sizes = {(entry.width, entry.height) for entry in entries if entry.frames == own.frames}
        return {replace(own, width=width, height=height) for width, height in sizes} - set(self._config.clips)

    def _write(self, part: Part, piece: Piece) -> None:
        if not self._store.has(part, piece.key):
            self._store.write(part, piece.key, piece.make())
            self._written += 1

    def _entry(self, job: _Job, clip: Clip) -> Entry:
        keys = {
            part: piece.key for part, piece in job.pieces[clip].items() if self._store.has(part, piece.key)
        }
        shape = {"width": clip.width, "height": clip.height, "frames": clip.frames}
        return Entry(name=job.item.name, prompt=job.item.prompt, parts=keys, **shape)

    def _fail(self, item: Item, reason: str) -> None:
        self._failures.append(Skip(name=item.name, reason=reason))
        self._check(self._failures)

    def _check(self, failures: list[Skip]) -> None:
        if len(failures) > self._config.max_bad_clips:
            raise DynaVidError(
                f"More than {self._config.max_bad_clips} clips (max_bad_clips) of {self._source} cannot be "
                f"cached, such as {failures[0]}"
            )


def _items(source: Path, cycle_percentile: float) -> tuple[Sequence[Item], list[Skip]]:
    layout = layout_of(source)
    if layout == "authors":
        return consistent(authors_items(source), cycle_percentile)
    if cycle_percentile != DatasetConfig.model_fields["cycle_percentile"].default:
        raise DynaVidError(
            f"cycle_percentile filters only the authors' layout, which {source} is not in. "
            "Remove it; footage is filtered by `ingest --cycle-percentile`."
        )
    return footage_items(source) if layout == "footage" else scene_items(source), []
