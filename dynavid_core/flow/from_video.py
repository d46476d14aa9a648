"""The motion in a video file, at any size and rate, in memory that does not grow with the file."""

import math
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..progress import Progress, no_progress
from ..video import frame_times, stream_video, video_info
from .edit import resample
from .estimate import Estimator, estimate_flow
from .field import Flow

_CHUNK_PIXELS = 16_000_000
# Containers round their timestamps. Frames this close to an even spacing, as a share of it, are even.
_JITTER = 0.15


def video_flow(
    path: Path,
    *,
    size: tuple[int, int] | None = None,
    frames: int | None = None,
    fps: float | None = None,
    start: float = 0.0,
    seconds: float = math.inf,
    estimator: Estimator | None = None,
    progress: Progress = no_progress,
) -> Flow:
    """Estimate between neighbouring frames, then chain to `fps` by their timestamps.

    What is left out is the file's own: its size, its average rate, and all of it after `start` seconds.
    """
    info = video_info(path)
    clip = Clip(
        *(size or (info.width, info.height)),
        2 if frames is None else frames,
        info.fps if fps is None else fps,
    )
    wanted = math.inf if frames is None else (frames - 1) / clip.fps
    times = frame_times(path, start=start, seconds=min(wanted + 1 / info.fps, seconds))
    times = times[times - times[0] < seconds - _JITTER / info.fps] - times[0]
    even = np.arange(len(times)) / info.fps
    times = even if (np.abs(times - even) < _JITTER / info.fps).all() else times
    available = math.floor(times.max(initial=0) * clip.fps + 1e-3) + 1
    if not 2 <= (frames or available) <= available:
        raise DynaVidError(
            f"{path.name} has {len(times)} frames from {start:g} s, which is {available} at {clip.fps:g} "
            f"fps, but {max(frames or 2, 2)} are needed. Use a length that it has, or a longer video."
        )
    clip = Clip(clip.width, clip.height, frames or available, clip.fps)
    moments = np.interp(clip.times, times, np.arange(len(times))).round(6)

    vectors = np.empty((clip.frames - 1, clip.height, clip.width, 2), np.float32)
    span = max(_CHUNK_PIXELS // (clip.width * clip.height), 4)
    held, held_from, done, total = (
        np.empty((0, clip.height, clip.width, 3), np.uint8),
        0,
        0,
        math.ceil(moments[-1]),
    )
    with closing(stream_video(path, start=start, size=(clip.width, clip.height))) as stream:
        while done < len(vectors):
            first = math.floor(moments[done])
            end = max(int(np.searchsorted(moments, first + span, "right")) - 1, done + 1)
            count = math.ceil(moments[end]) + 1 - first
            Clip(clip.width, clip.height, count)
            kept = held[first - held_from :]
            held, held_from = (
                np.stack([*kept, *(frame for _, frame in islice(stream, count - len(kept)))]),
                first,
            )
            native = estimate_flow(held, info.fps, estimator, lambda n, _, at=first: progress(at + n, total))  # type: ignore[misc]
            vectors[done:end] = resample(native, moments[done : end + 1] - first, clip.fps).vectors
            done = end
    return Flow(vectors, clip.fps)
