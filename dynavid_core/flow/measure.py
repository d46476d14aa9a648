"""Figures about a flow, and a check of it against the frames that it describes."""

from typing import Any

import numpy as np

from ..errors import DynaVidError
from ..parallel import map_frames
from ..pictures import cover, to_uint8
from .chain import pulled_back
from .field import Flow

_SAMPLES = 400_000
_CHECKED_FIELDS = 6
# Another reading must leave less than this share of the error before the stated one is called wrong.
_CLEARLY_BETTER = 0.85

# Each way that a file's axes can be misread: its (u, v) as multiples of the stated ones, and the remedy.
_MISREADINGS = {
    "negated": ([[-1, 0], [0, -1]], "point backwards. Reverse the sign of both channels (-u,-v)"),
    "v_flipped": ([[1, 0], [0, -1]], "are upside down. Reverse the sign of the second channel (u,-v)"),
    "u_flipped": ([[-1, 0], [0, 1]], "are mirrored. Reverse the sign of the first channel (-u,v)"),
    "swapped": ([[0, 1], [1, 0]], "are (row, column). Swap the channels (v,u)"),
}


def describe(flow: Flow) -> dict[str, Any]:
    """Plain numbers over every valid pixel of every field, in pixels per frame."""

    def sums(t: int) -> list[float]:
        u, v = flow.vectors[t, ..., 0], flow.vectors[t, ..., 1]
        speed = np.abs(flow.vectors[t].view(np.complex64))
        return [*(float(plane.sum(dtype=np.float64)) for plane in (u, v, speed)), float(speed.max())]

    clip, pixels = flow.clip, flow.vectors.size // 2
    valid = pixels if flow.valid is None else int(np.count_nonzero(flow.valid))
    totals = np.array(list(map_frames(sums, len(flow.vectors))))
    mean_u, mean_v, mean_speed = (totals[:, :3].sum(axis=0) / max(valid, 1)).tolist()
    return {
        "frames": clip.frames,
        "fields": clip.frames - 1,
        "fps": clip.fps,
        "width": clip.width,
        "height": clip.height,
        "valid_pixels": valid,
        "invalid_pixels": pixels - valid,
        "mean_u": mean_u,
        "mean_v": mean_v,
        "mean_magnitude": mean_speed,
        "max_magnitude": float(totals[:, 3].max()),
        "has_depth": flow.depth is not None,
    }


def sample_speeds(flow: Flow) -> tuple[np.ndarray, float]:
    """(the speeds of an even sample of the valid pixels, the share of pixels that are valid)."""
    step = max(1, int(np.sqrt(flow.vectors.size / 2 / _SAMPLES)))
    speeds = np.linalg.norm(flow.vectors[:, ::step, ::step], axis=-1)
    if flow.valid is None:
        return speeds.ravel(), 1.0
    known = speeds[flow.valid[:, ::step, ::step]]
    return known if len(known) else np.zeros(1), len(known) / speeds.size


def summarise(flow: Flow) -> str:
    """One line for an artist."""
    speeds, known = sample_speeds(flow)
    coverage = "" if known == 1 else f" Known for {known:.0%} of the pixels."
    if not speeds.any():
        return f"{flow.clip}. No motion.{coverage}"
    speed = f"{speeds.mean():.3g} px a frame on average, {np.percentile(speeds, 99):.3g} at the fastest 1%"
    return f"{flow.clip}. Speed {speed}.{coverage}"


def warp_errors(flow: Flow, frames: np.ndarray) -> dict[str, float]:
    """How unlike each frame the next one is once it is warped back, in 8-bit levels, under each reading.

    `frames` [N, h, w, 3] start at the flow's first frame. A few pairs, spread over them, are used.
    """
    import cv2

    pairs, clip = min(len(frames) - 1, len(flow.vectors)), flow.clip
    if pairs < 1:
        raise DynaVidError("The warp check needs at least 2 frames. Give the frames that the flow is of.")
    readings = {"as_stated": np.eye(2), "zero": np.zeros((2, 2))}
    readings |= {name: np.array(matrix, float) for name, (matrix, _) in _MISREADINGS.items()}
    errors = dict.fromkeys(readings, 0.0)
    chosen = np.unique(np.linspace(0, pairs - 1, _CHECKED_FIELDS).round().astype(int))
    for t in chosen:
        this, following = (cover(to_uint8(frame), clip.width, clip.height) for frame in frames[t : t + 2])
        known = None if flow.valid is None else flow.valid[t].view(np.uint8)
        for name, matrix in readings.items():
            back = pulled_back(following, cv2.transform(flow.vectors[t], matrix))
            errors[name] += float(np.mean(cv2.mean(cv2.absdiff(back, this), known)[:3])) / len(chosen)
    return errors


def check_against_frames(flow: Flow, frames: np.ndarray) -> str:
    """Refuse a flow whose axes are misread, or which is not of these frames. Return a line about the fit."""
    errors = warp_errors(flow, frames)
    stated, best = errors["as_stated"], min(_MISREADINGS, key=errors.__getitem__)
    if errors[best] < _CLEARLY_BETTER * min(stated, errors["zero"]):
        raise DynaVidError(
            f"The flow's vectors {_MISREADINGS[best][1]}: that takes the warp error against the frames "
            f"from {stated:.3g} to {errors[best]:.3g} levels."
        )
    if errors["zero"] < _CLEARLY_BETTER * stated:
        raise DynaVidError(
            f"The flow fits the frames worse than no motion does ({stated:.3g} against {errors['zero']:.3g} "
            "levels). Check that they are its frames, from its first, and that it is in pixels."
        )
    return f"Warp error {stated:.3g} levels, against {errors['zero']:.3g} for no motion."
