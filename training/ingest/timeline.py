"""Where a video's cuts are, and which of its frames make each clip."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from dynavid_core.clip import Clip
from dynavid_core.flow.estimate import Dis
from dynavid_core.video import stream_video, video_info

from .cuts import SCAN_SIZE, changes_between, find_cuts

# A frame that lasts longer than this is a still, as in a screen recording, and is held.
_LONGEST_INTERPOLATED_S = 0.3
# A repeat changes by under this share of the frames on both sides, which change by this many levels of 255.
_REPEAT_SHARE, _MOVING_LEVELS = 0.15, 0.5


@dataclass(frozen=True)
class Timeline:
    times: np.ndarray
    """Of every decoded frame, in seconds. A header's frame count or duration can be off by one."""
    changes: np.ndarray
    """Each frame's mean difference from the one before."""
    cuts: list[int]
    """The first frame of each shot but the first."""
    fps: float
    shape: tuple[int, int, int]
    """Width, height and frame count."""

    def step(self, fps: float, speed_tolerance: float) -> float:
        """Source seconds per clip frame. Even steps have no judder, and are worth a change of speed."""
        nth = max(1, round(self.fps / fps))
        return nth / self.fps if abs(nth * fps / self.fps - 1) <= speed_tolerance else 1 / fps

    def shots(self, fps: float, speed_tolerance: float) -> list[np.ndarray]:
        """Each shot at the new rate, as source frame numbers."""
        step, bounds = self.step(fps, speed_tolerance), [0, *self.cuts, len(self.times)]
        return [start + _retime(self.times[start:stop], step) for start, stop in pairwise(bounds)]

    def repeats(self, numbers: list[float]) -> int:
        """How often motion stops for a frame or two, as it does in a video converted from a lower rate."""
        first = int(numbers[0])
        changed = np.cumsum(self.changes[first : int(numbers[-1]) + 2])
        steps = np.diff(np.interp(numbers, first + np.arange(len(changed)), changed))
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 2), 5)
        around = np.minimum(windows[:, :2].max(axis=1), windows[:, 3:].max(axis=1))
        return int(np.count_nonzero((around > _MOVING_LEVELS) & (steps < _REPEAT_SHARE * around)))


def scan(video: Path) -> Timeline:
    info, times, changes, previous, estimator = video_info(video), [], [], None, Dis("fast")
    for time, picture in stream_video(video, size=SCAN_SIZE):
        times.append(time)
        changes.append((0.0, 0.0) if previous is None else changes_between(previous, picture, estimator))
        previous = picture
    fps = (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else info.fps
    whole, unexplained = np.array(changes).T
    return Timeline(
        np.array(times), whole, find_cuts(unexplained), fps, (info.width, info.height, len(times))
    )


def split(shot: np.ndarray, clip: Clip) -> list[list[int | float]]:
    starts = range(0, len(shot) - clip.frames + 1, clip.frames)
    return [[int(n) if n % 1 == 0 else n for n in shot[s : s + clip.frames].tolist()] for s in starts]


def _retime(times: np.ndarray, step: float) -> np.ndarray:
    """The nearest frames. Where those would repeat, and so show no motion, fractions between them."""
    # Containers round their timestamps, which must not cost the last frame.
    count = int((times[-1] - times[0]) / step + 0.1) + 1
    exact = np.interp(times[0] + step * np.arange(count), times, np.arange(len(times)))
    gap = np.append(np.diff(times), 0)[exact.astype(int)]
    between = (gap > 1.1 * step) & (np.abs(exact % 1 - 0.5) < 0.45)
    # Just under a half, so that ties, as from 60 to 24 fps, all fall the same way.
    nearest = np.floor(exact + 0.49)
    return np.where(
        between, np.where(gap > _LONGEST_INTERPOLATED_S, np.floor(exact), exact.round(3)), nearest
    )
