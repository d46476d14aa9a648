"""A motion score drawn: where the video strayed, and when."""

from collections.abc import Iterator

import cv2
import numpy as np

from ..pictures import scale
from .score import MotionScore

_PAPER, _RULE, _LABEL, _GUIDE, _ERROR = (
    (28, 28, 32),
    (70, 70, 76),
    (205, 205, 210),
    (110, 170, 255),
    (255, 150, 40),
)
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 12, 24, 22
_NARROWEST_REVIEW = 384


def full_error(score: MotionScore) -> float:
    """The error that is drawn brightest. It follows the guide's speed, so that seeds share one scale."""
    return max(float(np.nanmax(score.curves["guide_speed_px"])) * 2, 4 * score.still_px)


def error_maps(score: MotionScore) -> Iterator[np.ndarray]:
    """uint8 RGB for each step: the frame in dim grey, which glows where it strays from the guide."""
    gain = 1 / full_error(score)
    for frame, errors in zip(score.frames, score.errors, strict=False):
        share = np.minimum(np.nan_to_num(errors.astype(np.float32)) * gain, 1)
        glow = cv2.applyColorMap((70 + 150 * share).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
        grey = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) // 2, cv2.COLOR_GRAY2RGB)
        opacity = np.minimum(3 * share, 0.9)
        yield cv2.blendLinear(np.ascontiguousarray(glow), grey, opacity, 1 - opacity)


def draw_curve(score: MotionScore, width: int = 640, height: int = 200) -> np.ndarray:
    """uint8 RGB: each step's error, against the guide's speed, which is what a frozen video would score."""
    picture = np.full((height, width, 3), _PAPER, np.uint8)
    lines = {_GUIDE: score.curves["guide_speed_px"], _ERROR: score.curves["error_px"]}
    top, floor = max(float(np.nanmax([*lines.values()])), score.still_px), height - _BOTTOM
    columns = _columns(score, width)

    def label(text: str, x: float, y: float, colour: tuple[int, int, int] = _LABEL) -> None:
        cv2.putText(
            picture, text, (round(x), round(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.38, colour, 1, cv2.LINE_AA
        )

    for value, y in ((0, floor), (top / 2, (floor + _TOP) // 2), (top, _TOP)):
        cv2.line(picture, (_LEFT, y), (width - _RIGHT, y), _RULE)
        label(f"{value:.3g}", 4, y + 4)
    for colour, values in lines.items():
        points = np.stack([columns, floor - values / top * (floor - _TOP)], axis=1)[~np.isnan(values)]
        # A single step would otherwise draw nothing.
        path = np.vstack([points, points[-1:]]).round().astype(np.int32)
        cv2.polylines(picture, [path], False, colour, 2, cv2.LINE_AA)
    label("error", _LEFT, 15, _ERROR)
    label("flow's speed", _LEFT + 48, 15, _GUIDE)
    label("px a frame", _LEFT + 146, 15)
    label("frame 0", _LEFT, height - 6)
    label(str(len(columns) - 1), width - _RIGHT - 7 * len(str(len(columns) - 1)), height - 6)
    return picture


def review(score: MotionScore) -> Iterator[np.ndarray]:
    """The error maps above the curve, on which a line marks the frame."""
    height, width = score.errors.shape[1:]
    size = max(width, _NARROWEST_REVIEW), height * max(width, _NARROWEST_REVIEW) // width
    # A sliver of a video is not blown up into a tower.
    size = size[0], min(size[1], max(height, 2 * _NARROWEST_REVIEW))
    curve = draw_curve(score, size[0], 120)
    for column, errors in zip(_columns(score, size[0]), error_maps(score), strict=True):
        marked = cv2.line(curve.copy(), (round(column), _TOP), (round(column), len(curve) - _BOTTOM), _LABEL)
        yield np.vstack([scale(errors, *size), marked])


def _columns(score: MotionScore, width: int) -> np.ndarray:
    return np.linspace(_LEFT, width - _RIGHT, len(score.errors))
