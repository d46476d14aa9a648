"""Flow that was computed elsewhere, for whole videos."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow import edit
from dynavid_core.flow.chain import pulled_back
from dynavid_core.flow.estimate import Dis
from dynavid_core.flow.field import Flow
from dynavid_core.flow.files import FLOW_SUFFIXES, read_flow

# Levels of 255 between two frames that compression and grain can account for.
_NOISE_LEVELS = 1.0


def find_flow(stem: Path) -> Path | None:
    """The flow file with this name and any flow suffix, or a folder of numbered ones."""
    names = [stem, *(stem.with_name(stem.name + suffix) for suffix in FLOW_SUFFIXES)]
    return next((name for name in names if name.exists()), None)


def read_video_flow(path: Path, width: int, height: int, frames: int) -> Flow:
    """Precomputed flow between a whole video's frames, at any scale."""
    flow = read_flow(path)
    own, fields = flow.clip, flow.vectors
    if abs(own.width * height / (own.height * width) - 1) > 0.03:
        raise DynaVidError(
            f"{path.name} is {own.width}x{own.height}, which is not the shape of the upright "
            f"{width}x{height} video. Compute flow on whole, upright frames."
        )
    if len(fields) == frames > 2:
        # One field is padding: zeros or a copy. Guessing its end would shift the flow by a frame.
        front, back = (
            not fields[a].any() or np.array_equal(fields[a], fields[b]) for a, b in ((0, 1), (-1, -2))
        )
        if front != back:
            return edit.trim(flow, frames, start=int(front))
    if own.frames != frames:
        raise DynaVidError(
            f"{path.name} has {len(fields)} fields, but the video's {frames} frames need "
            f"{frames - 1}. Give one for each pair of neighbouring frames."
        )
    return flow


def clip_flow(flow: Flow, numbers: Sequence[float], clip: Clip) -> Flow:
    """A whole video's flow, chained between the source frames that a clip shows."""
    first = int(numbers[0])
    used = edit.trim(flow, min(int(numbers[-1]) + 2, flow.clip.frames) - first, first)
    return edit.resample(edit.cover(used, clip.width, clip.height), np.subtract(numbers, first), clip.fps)


def check_follows_video(pairs: Iterable[tuple[np.ndarray, np.ndarray]], name: str) -> None:
    """Each pair is two frames and the file's field between them.

    No file records its sign, unit or order of axes, and the cycle filter passes a wrong one. So where DIS
    explains most of the change between the frames, the file must explain half as much.
    """
    estimator, residuals = Dis(), []
    for (first, second), field in pairs:
        guesses = second, pulled_back(second, estimator(first, second)), pulled_back(second, field)
        residuals.append([np.abs(first.astype(np.int16) - guess).mean() for guess in guesses])
    unmoved, by_dis, by_file = np.mean(residuals, axis=0)
    if unmoved > 2 * by_dis + _NOISE_LEVELS and by_file > (unmoved + by_dis) / 2:
        raise DynaVidError(
            f"{name} does not follow the video's motion. Give the flow from each frame to the next, "
            "in the file's own pixels, as x to the right and then y down."
        )
