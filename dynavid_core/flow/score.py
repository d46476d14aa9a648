"""How well a video followed a flow."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..parallel import map_frames
from ..pictures import cover, cover_box, to_uint8
from ..progress import Progress, no_progress
from ..video import read_video, video_info
from .chain import pulled_back
from .edit import conform, frames_at, stacked
from .estimate import Dis, Estimator, estimate_flow
from .field import Flow

# Larger videos are scored at this area, which is four times as quick at 1280x704.
_WORKING_AREA = 640 * 360
# Slower than this, in working pixels per frame, is the estimator's noise.
_STILL = 0.25
# Frames are compared over windows of this share of the picture's side.
_WINDOW_SHARE = 1 / 24
# In 8-bit levels: the largest mismatch that still counts as a fit, and the smallest gap between two fits.
_FITS, _TIE = 12.0, 0.25


@dataclass(frozen=True, eq=False)
class MotionScore:
    """Speeds are in the guide's own pixels per frame, so videos of any size and rate compare.

    sums: [T-1, 6] over each field's judged pixels: their count, the end-point error, the guide's speed,
        the video's speed, the cosine between the two weighted by the guide's speed, and those weights.
    errors: float16 [T-1, h, w] at the size of `frames`, NaN where nothing is judged.
    frames: uint8 [T, h, w, 3], the video as it was scored.
    """

    sums: np.ndarray
    errors: np.ndarray
    frames: np.ndarray
    fps: float
    still_px: float

    @property
    def score(self) -> float:
        """1 - error / (guide speed + video speed): 1 is exact, and 0 is frozen or backwards."""
        return float(self._score(self.sums.sum(axis=0)))

    def _score(self, sums: np.ndarray) -> np.ndarray:
        count, error, guide, video = sums[:4]
        return np.maximum(1 - _ratio(error, np.maximum(guide + video, count * self.still_px)), 0)

    @property
    def figures(self) -> dict[str, float]:
        """NaN where there is nothing to measure."""
        return {name: float(value) for name, value in self._figures(self.sums.sum(axis=0)).items()}

    @property
    def curves(self) -> dict[str, np.ndarray]:
        """The same figures for each step from one frame to the next."""
        return self._figures(self.sums.T)

    def _figures(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        count, error, guide, video, agreeing, moving = sums
        return {
            "score": self._score(sums),
            "error_px": _ratio(error, count),
            "direction": _ratio(agreeing, moving),
            "guide_speed_px": _ratio(guide, count),
            "video_speed_px": _ratio(video, count),
        }

    def describe(self) -> dict[str, Any]:
        """For JSON, which has None for NaN."""
        curves = {name: [plain(v) for v in curve] for name, curve in self.curves.items()}
        figures = {name: plain(value) for name, value in self.figures.items()}
        judged = float(self.sums[:, 0].sum() / self.errors.size)
        return figures | {"frames": len(self.frames), "judged_share": plain(judged), "per_frame": curves}

    def summarise(self) -> str:
        """One line for an artist."""
        figures = self.figures
        direction = "" if math.isnan(figures["direction"]) else f" Direction {figures['direction']:+.2f}."
        return (
            f"Score {self.score:.2f} over {len(self.frames)} frames. "
            f"Off by {figures['error_px']:.2f} px a frame; "
            f"the flow moves {figures['guide_speed_px']:.2f} and the video {figures['video_speed_px']:.2f}."
            f"{direction}"
        )


def plain(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 5)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def working_size(width: int, height: int) -> tuple[int, int]:
    shrink = min(1.0, math.sqrt(_WORKING_AREA / (width * height)))
    return max(1, round(width * shrink)), max(1, round(height * shrink))


def score_file(
    video: Path, guide: Flow, estimator: Estimator | None = None, progress: Progress = no_progress
) -> MotionScore:
    info = video_info(video)
    size, length = working_size(info.width, info.height), max(frames_at(guide, info.fps), 2)
    frames, fps = read_video(video, max_frames=length, size=size)
    return score_motion(frames, guide, fps, estimator=estimator, progress=progress)


def score_motion(
    frames: np.ndarray,
    guide: Flow,
    fps: float | None = None,
    mask: np.ndarray | None = None,
    estimator: Estimator | None = None,
    progress: Progress = no_progress,
) -> MotionScore:
    """Score [T, H, W, 3] frames, uint8 or float in 0..1, for as long as both they and the guide last.

    The guide is fitted to the video as stage 2 fits it. `fps` is the video's, by default the guide's.
    `mask` [N, h, w] keeps the pixels above a half: one for all frames, or one for each of the guide's or
    the video's.
    """
    fps = fps or guide.fps
    shape = Clip(*working_size(frames.shape[2], frames.shape[1]), len(frames), fps)
    clip = replace(shape, frames=min(len(frames), frames_at(guide, fps)))
    if clip.frames < 2:
        raise DynaVidError(
            f"The video ({len(frames)} frames at {fps:g} fps) and the flow ({guide.clip}) share fewer than "
            "2 frames. Give a longer one, or check their rates."
        )
    masks = None if mask is None else _mask_per_frame(mask, clip, len(frames), guide.clip)
    size = clip.width, clip.height
    small = stacked(
        lambda t: to_uint8(cover(frames[t, ..., :3], *size)), (clip.frames, *size[::-1], 3), np.uint8
    )
    wanted = conform(replace(guide, depth=None), clip)
    estimate = estimator or Dis()
    # What can run beside the judging need not be held for the whole clip.
    held = None if estimate.concurrent else estimate_flow(small, fps, estimate, progress).vectors
    unit = cover_box(guide.clip.width, guide.clip.height, *size)[2] / clip.width * fps / guide.fps
    errors = np.empty(wanted.vectors.shape[:3], np.float16)

    def judge(t: int) -> np.ndarray:
        seen = estimate(small[t], small[t + 1]) if held is None else held[t]
        field, judged = _cross_examine(small[t], small[t + 1], wanted.vectors[t], seen)
        if wanted.valid is not None:
            judged &= wanted.valid[t]
        if wanted.occluded is not None:
            judged &= ~wanted.occluded[t]
        if masks is not None:
            judged &= cover(masks[t], *size, nearest=True) > 0.5
        # As complex numbers, lengths and angles are single operations.
        asked, done = (np.ascontiguousarray(v).view(np.complex64)[..., 0] for v in (wanted.vectors[t], field))
        errors[t] = np.where(judged, np.minimum(np.abs(asked - done) * unit, 6e4), np.nan)
        return _sums(asked[judged], done[judged], unit)

    sums = np.array(list(map_frames(judge, len(errors), progress)))
    if not sums[:, 0].any():
        raise DynaVidError(
            "No pixel can be scored: the flow is unknown or masked out, or the video is blank there. "
            "Give a flow and a mask that cover what moves."
        )
    return MotionScore(sums, errors, small, fps, _STILL * unit)


def _mask_per_frame(mask: np.ndarray, clip: Clip, video_frames: int, guide: Clip) -> list[np.ndarray]:
    if len(mask) not in (1, video_frames, guide.frames):
        raise DynaVidError(
            f"The mask has {len(mask)} frames. "
            f"Give 1, the video's {video_frames} or the flow's {guide.frames}."
        )
    rate = clip.fps if len(mask) == video_frames else guide.fps
    return [mask[min(round(time * rate), len(mask) - 1)] for time in clip.times]


def _cross_examine(
    first: np.ndarray, second: np.ndarray, guide: np.ndarray, estimate: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The video's motion, and where the frames show it.

    Estimators lose fast limbs and smear motion over flat sky, which would be held against a faithful
    video. So the guide replaces the estimate wherever it carries one frame onto the next better, and a
    pixel is not judged where two different vectors fit equally well.
    """
    import cv2

    height, width = first.shape[:2]
    window = max(round(math.sqrt(width * height) * _WINDOW_SHARE), 3) | 1

    def mismatch(field: np.ndarray) -> np.ndarray:
        back = pulled_back(second, field)
        levels = cv2.transform(cv2.absdiff(back, first), np.ones((1, 3)))
        return cv2.boxFilter(levels, cv2.CV_32F, (window, window)).reshape(height, width) / 3

    of_guide, of_estimate = mismatch(guide), mismatch(estimate)
    fits = of_guide < _FITS
    better = fits & (of_guide < of_estimate - _TIE)
    apart = np.abs((guide - estimate).view(np.complex64)[..., 0]) > _STILL
    undecided = fits & ~better & apart & (of_guide <= of_estimate + _TIE)
    return cv2.copyTo(guide, better.view(np.uint8), estimate.copy()), ~undecided


def _sums(asked: np.ndarray, done: np.ndarray, unit: float) -> np.ndarray:
    asked_speed, done_speed = np.abs(asked), np.abs(done)
    moving = asked_speed * (asked_speed > _STILL)
    # A pixel that barely moves has no direction, and counts as neither for nor against.
    cosines = (asked * done.conj()).real / (np.maximum(asked_speed, _STILL) * np.maximum(done_speed, _STILL))
    terms = (np.abs(asked - done), asked_speed, done_speed, moving * cosines, moving)
    return np.array([len(asked), *(term.sum(dtype=np.float64) * unit for term in terms)])
