"""Which clips each step trains on. It follows from the config alone, not from the number of processes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.spec import Header

from ..config import TrainConfig
from .sources import has_changed
from .store import Entry, Part, Store, content_key


@dataclass(frozen=True)
class Bucket:
    """One dataset's clips of one shape."""

    store: Store
    entries: list[Entry]
    negative: str | None
    """The key of the negative prompt's text."""


@dataclass(frozen=True)
class Draw:
    bucket: Bucket
    row: int
    seed: tuple[int, ...]


@dataclass(frozen=True)
class Step:
    clip: Clip
    first_frame: bool
    draws: list[Draw]


class Plan:
    def __init__(self, config: TrainConfig, parts: Sequence[Part]) -> None:
        self._config, self._parts = config, parts
        self.buckets: dict[Clip, list[Bucket]] = {clip: [] for clip in config.clips}
        """For each shape, a bucket per dataset."""
        for dataset in config.datasets:
            store = Store(dataset.cache)
            index = store.read_index()
            if has_changed(dataset, index.source_id):
                raise DynaVidError(
                    f"{dataset.source} is not what {dataset.cache} was made from, or it or its filter has "
                    "changed since. Run `dynavid-train cache` with this config."
                )
            for clip, buckets in self.buckets.items():
                check_same_latents(
                    index.header, config.model, clip, "flow" in parts, f"The cache {store.folder}"
                )
                buckets.append(Bucket(store, _entries_of(clip, index.entries, parts, store), index.negative))

    @property
    def data_id(self) -> str:
        """Changes when any clip in use does."""
        buckets = itertools.chain.from_iterable(self.buckets.values())
        return content_key(
            [[e.parts[part] for e in bucket.entries for part in self._parts] for bucket in buckets]
        )

    def describe(self) -> str:
        config = self._config
        draws = config.steps * config.batch_size / sum(dataset.weight for dataset in config.datasets)
        return "; ".join(
            f"{dataset.cache}: {len(bucket.entries):,} clips, each seen "
            f"{draws * dataset.weight / len(bucket.entries):,.1f} times"
            for dataset, bucket in zip(config.datasets, self.buckets[config.model.trained_clip], strict=True)
        )

    def steps(self) -> Iterator[Step]:
        """Every step from the first. Each bucket is gone through in a new order at each of its epochs."""
        config, clips = self._config, list(self.buckets)
        rows = [
            [_epochs(len(bucket.entries), (config.seed, 0, size, n)) for n, bucket in enumerate(buckets)]
            for size, buckets in enumerate(self.buckets.values())
        ]
        mixes = [_in_proportion([dataset.weight for dataset in config.datasets]) for _ in clips]
        starts = [_in_proportion([1 - config.first_frame_share, config.first_frame_share]) for _ in clips]
        for step, size in enumerate(_in_proportion(list(config.clips.values()))):
            draws = [
                Draw(self.buckets[clips[size]][n], next(rows[size][n]), (config.seed, 1, step, slot))
                for slot, n in enumerate(itertools.islice(mixes[size], config.batch_size))
            ]
            yield Step(clips[size], bool(next(starts[size])), draws)


def check_same_latents(theirs: Header, ours: Header, clip: Clip, flow: bool, source: str) -> None:
    """Refuse latents, or a model of them, that mean something else than this run's header will claim."""

    def meaning(header: Header) -> dict[str, object]:
        codec, code, first_slot, fps = header.latent_meaning(clip.width)
        return {"codec": codec, "fps": fps} | (
            {"colour code": code, "first_slot": first_slot} if flow else {}
        )

    for (name, found), wanted in zip(meaning(theirs).items(), meaning(ours).values(), strict=True):
        if found != wanted:
            raise DynaVidError(
                f"{source} was made with {name} {found}, but the config's model has {wanted}. "
                "Make it again with this config, or change the config."
            )


def _entries_of(clip: Clip, entries: list[Entry], parts: Sequence[Part], store: Store) -> list[Entry]:
    shape = (clip.width, clip.height, clip.frames)
    found = [entry for entry in entries if (entry.width, entry.height, entry.frames) == shape]
    if not found:
        shapes = sorted({f"{entry.width}x{entry.height} with {entry.frames} frames" for entry in entries})
        raise DynaVidError(
            f"The cache {store.folder} has no clip of {clip}; it has {', '.join(shapes) or 'none at all'}. "
            "Run `dynavid-train cache` with this config."
        )
    for part in parts:
        if lacking := [entry.name for entry in found if part not in entry.parts]:
            raise DynaVidError(
                f"This run needs each clip's {part}, but {len(lacking)} of {len(found)} in {store.folder} "
                f"have none, such as {lacking[0]}. Cache a dataset that has it, with this config."
            )
    return found


def _epochs(count: int, seed: tuple[int, ...]) -> Iterator[int]:
    random = np.random.default_rng(seed)
    while True:
        yield from random.permutation(count).tolist()


def _in_proportion(weights: list[float]) -> Iterator[int]:
    """Indices as often as their weights, evenly interleaved: equal weights take turns."""
    credit = [0.0] * len(weights)
    while True:
        credit = [held + weight for held, weight in zip(credit, weights, strict=True)]
        chosen = credit.index(max(credit))
        credit[chosen] -= sum(weights)
        yield chosen
