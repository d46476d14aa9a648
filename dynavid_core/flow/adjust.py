"""Changing one flow's vectors. Each operation keeps the size, length and rate."""

import math
from dataclasses import replace

import numpy as np

from ..errors import DynaVidError
from ..progress import Progress, no_progress
from ..video import cover
from .edit import stacked
from .field import Flow

MAX_GAIN = 1000.0


def mask_at(masks: np.ndarray, flow: Flow, t: int) -> np.ndarray:
    """float32 [H, W] for field t, from [N, h, w] masks in 0..1: one for all frames, or one for each."""
    fields, height, width, _ = flow.vectors.shape
    if len(masks) not in (1, fields, fields + 1):
        raise DynaVidError(
            f"There are {len(masks)} masks for {fields + 1} frames of motion. Give 1, or one for each frame."
        )
    return np.clip(cover(masks[min(t, len(masks) - 1)].astype(np.float32), width, height), 0, 1)


def gain(flow: Flow, factor: float, progress: Progress = no_progress) -> Flow:
    """Every vector times `factor`. Depth and occlusion no longer hold, and are dropped."""
    if not abs(factor) <= MAX_GAIN:
        raise DynaVidError(f"A gain of {factor:g} is out of range. Stay within {MAX_GAIN:g} of 0.")
    if factor == 1:
        return flow
    vectors = stacked(
        lambda t: flow.vectors[t] * np.float32(factor), flow.vectors.shape, np.float32, progress
    )
    return Flow(vectors, flow.fps, flow.valid)


def mirror(flow: Flow, horizontal: bool = True, vertical: bool = False) -> Flow:
    """The flow of the mirrored video."""
    if not (horizontal or vertical):
        return flow
    across, down = (-1 if flip else 1 for flip in (horizontal, vertical))
    signs = np.tile(np.array([across, down], np.float32), (flow.clip.width, 1))
    vectors = stacked(lambda t: flow.vectors[t, ::down, ::across] * signs + 0, flow.vectors.shape, np.float32)
    layers = (flow.valid, flow.depth, flow.occluded)
    return Flow(vectors, flow.fps, *(None if a is None else a[:, ::down, ::across] for a in layers))


def smooth(flow: Flow, pixels: float = 0.0, frames: float = 0.0, progress: Progress = no_progress) -> Flow:
    """A Gaussian blur with these standard deviations. Unknown vectors take no part in it."""
    import cv2

    if not (0 <= pixels <= 1000 and 0 <= frames <= 1000):
        raise DynaVidError(
            f"Smoothing of {pixels:g} px and {frames:g} frames is out of range. Use 0 to 1000."
        )
    if pixels == frames == 0:
        return flow
    count, reach = len(flow.vectors), math.ceil(3 * frames)

    def blurred(layers: np.ndarray, t: int) -> np.ndarray:
        window = np.arange(max(t - reach, 0), min(t + reach + 1, count))
        weights = np.exp(-0.5 * ((window - t) / (frames or 1)) ** 2)
        mixed = np.zeros(layers.shape[1:], np.float32)
        for other, weight in zip(window, weights / weights.sum(), strict=True):
            cv2.scaleAdd(layers[other].astype(np.float32, copy=False), weight, mixed, mixed)
        return cv2.GaussianBlur(mixed, (0, 0), pixels, borderType=cv2.BORDER_REPLICATE) if pixels else mixed

    def field(t: int) -> np.ndarray:
        if flow.valid is None:
            return blurred(flow.vectors, t)
        return (
            blurred(flow.vectors, t) * (flow.valid[t] / np.maximum(blurred(flow.valid, t), 1e-12))[..., None]
        )

    return replace(flow, vectors=stacked(field, flow.vectors.shape, np.float32, progress))


def masked(flow: Flow, masks: np.ndarray, progress: Progress = no_progress) -> Flow:
    """The motion where the masks are 1, and stillness where they are 0. See `mask_at`."""
    vectors = stacked(
        lambda t: flow.vectors[t] * mask_at(masks, flow, t)[..., None],
        flow.vectors.shape,
        np.float32,
        progress,
    )
    return Flow(vectors, flow.fps, flow.valid)


def add_noise(flow: Flow, snr_db: float, seed: int = 0, progress: Progress = no_progress) -> Flow:
    """White Gaussian noise whose power is `snr_db` below the mean square of the known vectors."""
    if not -60 <= snr_db <= 200 or seed < 0:
        raise DynaVidError(
            f"Noise at {snr_db:g} dB with seed {seed} is out of range. Use -60 to 200, and 0 up."
        )
    known = flow.vectors.size if flow.valid is None else 2 * max(np.count_nonzero(flow.valid), 1)
    power = sum(float(np.square(field).sum(dtype=np.float64)) for field in flow.vectors) / known
    sigma = np.float32(math.sqrt(power / 10 ** (snr_db / 10)))

    def field(t: int) -> np.ndarray:
        noise = np.random.default_rng([seed, t]).standard_normal(flow.vectors.shape[1:], np.float32) * sigma
        return flow.vectors[t] + (noise if flow.valid is None else noise * flow.valid[t, ..., None])

    return replace(flow, vectors=stacked(field, flow.vectors.shape, np.float32, progress))
