"""The motion in a video, at any size and rate, holding only a few of its frames at a time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..limits import MAX_CLIP_PIXELS, MAX_FRAMES
from ..pictures import cover, to_uint8
from ..progress import Progress, no_progress
from ..video import frame_times, stream_video, video_info
from .edit import resample
from .estimate import Dis, Estimator, estimate_flow, estimate_into
from .field import Flow

_CHUNK_PIXELS = 12_000_000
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
    size, fps = size or (info.width, info.height), info.fps if fps is None else fps
    Clip(*size, frames or 1, fps)
    # Reading stops at the limit on frames, so that hours of video are refused without being decoded.
    wanted = (min(frames or MAX_FRAMES, MAX_CLIP_PIXELS // math.prod(size)) + 1) / fps
    times = frame_times(path, start=start, seconds=min(wanted + 1 / info.fps, seconds))
    times = times[times - times[0] < seconds - _JITTER / info.fps] - times[0]
    even = np.arange(len(times)) / info.fps
    times = even if (np.abs(times - even) < _JITTER / info.fps).all() else times
    clip = _clip(path.name, times, size, frames, fps)
    with closing(stream_video(path, start=start, size=size)) as stream:
        return _chained((frame for _, frame in stream), times, clip, estimator, progress)


def frames_flow(
    pictures: Iterable[np.ndarray],
    count: int,
    own_fps: float,
    *,
    size: tuple[int, int],
    frames: int | None = None,
    fps: float | None = None,
    estimator: Estimator | None = None,
    progress: Progress = no_progress,
) -> Flow:
    """As `video_flow`, for `count` evenly spaced [H, W, 3] pictures, uint8 or float in 0..1."""
    times = np.arange(count) / Clip(*size, 1, own_fps).fps
    clip = _clip("The clip", times, size, frames, fps or own_fps)
    return _chained(
        (cover(to_uint8(picture), *size) for picture in pictures), times, clip, estimator, progress
    )


def _clip(name: str, times: np.ndarray, size: tuple[int, int], frames: int | None, fps: float) -> Clip:
    available = math.floor(times[-1] * fps + 1e-3) + 1 if len(times) else 0
    if not 2 <= (frames or available) <= available:
        raise DynaVidError(
            f"{name} has {len(times)} frames from the start, which is {available} at {fps:g} fps, but "
            f"{max(frames or 2, 2)} are needed. Use a length from 2 to what it has, or a longer video."
        )
    return Clip(*size, frames or available, fps)


def _chained(
    pictures: Iterator[np.ndarray],
    times: np.ndarray,
    clip: Clip,
    estimator: Estimator | None,
    progress: Progress,
) -> Flow:
    moments = np.interp(clip.times, times, np.arange(len(times))).round(6)
    vectors = np.empty((clip.frames - 1, clip.height, clip.width, 2), np.float32)
    span = max(_CHUNK_PIXELS // (clip.width * clip.height), 4)
    held: list[np.ndarray] = []
    first = done = 0

    def report(pairs: int, _: int) -> None:
        progress(first + pairs, math.ceil(moments[-1]))

    while done < len(vectors):
        del held[: math.floor(moments[done]) - first]
        first = math.floor(moments[done])
        end = max(min(int(np.searchsorted(moments, first + span, "right")) - 1, done + span), done + 1)
        count = math.ceil(moments[end]) + 1 - first
        Clip(clip.width, clip.height, count)
        held += islice(pictures, count - len(held))
        steps = moments[done : end + 1] - first
        if np.array_equal(steps, np.arange(count)):
            estimate_into(vectors[done:end], held, estimator or Dis(), report)
        else:
            native = estimate_flow(held, clip.fps, estimator, report)
            vectors[done:end] = resample(native, steps, clip.fps).vectors
        done = end
    return Flow(vectors, clip.fps)
