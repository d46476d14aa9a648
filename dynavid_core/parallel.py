"""Frames on all cores. Threads suffice, because numba, OpenCV and numpy release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .progress import Progress, no_progress

T = TypeVar("T")

# Each worker holds a few frames of scratch, and memory bandwidth runs out before this many do.
MAX_WORKERS = 16


def map_frames(work: Callable[[int], T], count: int, progress: Progress = no_progress) -> Iterator[T]:
    """Yield work(0) ... work(count - 1) in order, with a bounded number of results in flight."""
    if count == 1:
        # Work on one frame is often nested in work on many, and is not worth a thread.
        only = work(0)
        progress(1, 1)
        yield only
        return
    workers = min(os.cpu_count() or 1, MAX_WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[T]] = deque(pool.submit(work, i) for i in range(min(workers + 1, count)))
        for done in range(1, count + 1):
            result = pending.popleft().result()
            if done + workers < count:
                pending.append(pool.submit(work, done + workers))
            progress(done, count)
            yield result


def for_each_frame(work: Callable[[int], object], count: int, progress: Progress = no_progress) -> None:
    """Run work that writes its own results, such as into a slice of a shared array."""
    deque(map_frames(work, count, progress), maxlen=0)
