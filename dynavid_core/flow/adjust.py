"""Changing one flow's vectors, at the same size, length and rate."""

import math

import numpy as np

from ..errors import DynaVidError
from ..parallel import for_each_frame
from ..pictures import cover, scale
from ..progress import Progress, no_progress
from .edit import stacked, weighted
from .field import Flow

MAX_GAIN = 1000.0
MAX_SMOOTHING = 1000.0
MIN_SNR_DB, MAX_SNR_DB = -60.0, 200.0
# A wider blur is done on a smaller picture, so that its cost does not grow with its width.
_WIDEST_BLUR = 8


def mask_at(masks: np.ndarray, flow: Flow, t: int) -> np.ndarray:
    """float32 [H, W] for field t, from [N, h, w] masks in 0..1: one for all frames, or one for each."""
    fields, height, width, _ = flow.vectors.shape
    if len(masks) not in (1, fields, fields + 1):
        raise DynaVidError(
            f"There are {len(masks)} masks for {fields + 1} frames of motion. Give 1, or one for each frame."
        )
    return np.clip(cover(masks[min(t, len(masks) - 1)].astype(np.float32), width, height), 0, 1)


def adjust(
    flow: Flow,
    *,
    smooth_pixels: float = 0.0,
    smooth_frames: float = 0.0,
    gain: float = 1.0,
    masks: np.ndarray | None = None,
    snr_db: float | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Flow:
    """In this order: a Gaussian blur of these standard deviations, gain, masks (see `mask_at`) and noise.

    The noise is white, and its power is `snr_db` below the mean square of the known vectors. A gain or
    a mask moves surfaces elsewhere, so depth and occlusion are then dropped.
    """
    if not abs(gain) <= MAX_GAIN:
        raise DynaVidError(f"A gain of {gain:g} is out of range. Stay within {MAX_GAIN:g} of 0.")
    if not (0 <= smooth_pixels <= MAX_SMOOTHING and 0 <= smooth_frames <= MAX_SMOOTHING):
        raise DynaVidError(f"Smoothing must be from 0 to {MAX_SMOOTHING:g} pixels or frames. Use less.")
    if snr_db is not None and not MIN_SNR_DB <= snr_db <= MAX_SNR_DB:
        raise DynaVidError(f"Noise at {snr_db:g} dB is out of range. Use {MIN_SNR_DB:g} to {MAX_SNR_DB:g}.")
    same_surfaces = gain == 1 and masks is None
    if same_surfaces and snr_db is None and not (smooth_pixels or smooth_frames):
        return flow

    def field(t: int) -> np.ndarray:
        vectors = flow.vectors[t]
        if smooth_pixels or smooth_frames:
            vectors = _blurred(flow.vectors, t, smooth_pixels, smooth_frames)
            if flow.valid is not None:
                # Unknown vectors are zeros, which must not slow their neighbours down.
                known = _blurred(flow.valid, t, smooth_pixels, smooth_frames)
                vectors = weighted(vectors, flow.valid[t] / np.maximum(known, 1e-12))
        return (
            vectors * np.float32(gain) if masks is None else weighted(vectors, gain * mask_at(masks, flow, t))
        )

    vectors = stacked(field, flow.vectors.shape, np.float32, progress)
    if snr_db is not None:
        _add_noise(vectors, flow.valid, snr_db, seed, progress)
    return Flow(vectors, flow.fps, flow.valid, *((flow.depth, flow.occluded) if same_surfaces else ()))


def _blurred(layers: np.ndarray, t: int, pixels: float, frames: float) -> np.ndarray:
    import cv2

    reach = math.ceil(3 * frames)
    window = np.arange(max(t - reach, 0), min(t + reach + 1, len(layers)))
    weights = np.exp(-0.5 * ((window - t) / max(frames, 1e-3)) ** 2)
    mixed = np.zeros(layers.shape[1:], np.float32)
    for other, weight in zip(window, weights / weights.sum(), strict=True):
        cv2.scaleAdd(layers[other].astype(np.float32, copy=False), weight, mixed, mixed)
    if not pixels:
        return mixed
    height, width = layers.shape[1:3]
    factor = math.ceil(pixels / _WIDEST_BLUR)
    small = scale(mixed, math.ceil(width / factor), math.ceil(height / factor))
    return scale(
        cv2.GaussianBlur(small, (0, 0), pixels / factor, borderType=cv2.BORDER_REPLICATE), width, height
    )


def _add_noise(
    vectors: np.ndarray, valid: np.ndarray | None, snr_db: float, seed: int, progress: Progress
) -> None:
    known = vectors.size if valid is None else 2 * max(int(np.count_nonzero(valid)), 1)
    power = sum(float(np.square(field).sum(dtype=np.float64)) for field in vectors) / known
    sigma = np.float32(math.sqrt(power / 10 ** (snr_db / 10)))

    def add(t: int) -> None:
        noise = np.random.default_rng([abs(seed), t]).standard_normal(vectors.shape[1:], np.float32) * sigma
        vectors[t] += noise if valid is None else weighted(noise, valid[t])

    for_each_frame(add, len(vectors), progress)
