"""Changing one flow's vectors, at the same size, length and rate."""

import math

import numpy as np

from ..errors import DynaVidError
from ..parallel import for_each_frame, map_frames
from ..pictures import cover, scale
from ..progress import Progress, no_progress
from .edit import weighted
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

    vectors = np.empty_like(flow.vectors)
    if smooth_frames:

        def smooth_row(y: int) -> None:
            known = None if flow.valid is None else flow.valid[:, y]
            vectors[:, y] = _smoothed(flow.vectors[:, y], known, across=0, down=smooth_frames)

        # One row of pixels through all frames is a picture, with time running down it.
        for_each_frame(smooth_row, flow.clip.height, progress)

    def finish(t: int) -> None:
        field = (vectors if smooth_frames else flow.vectors)[t]
        if smooth_pixels:
            known = None if flow.valid is None else flow.valid[t]
            field = _smoothed(field, known, smooth_pixels, smooth_pixels)
        if masks is not None:
            field = weighted(field, mask_at(masks, flow, t))
        np.multiply(field, np.float32(gain), out=vectors[t])

    for_each_frame(finish, len(vectors), progress)
    if snr_db is not None:
        _add_noise(vectors, flow.valid, snr_db, seed, progress)
    return Flow(vectors, flow.fps, flow.valid, *((flow.depth, flow.occluded) if same_surfaces else ()))


def _smoothed(field: np.ndarray, known: np.ndarray | None, across: float, down: float) -> np.ndarray:
    blurred = _blurred(field, across, down)
    if known is None or known.all():
        return blurred
    # Unknown vectors are zeros, which must not slow their neighbours down.
    return weighted(blurred, known / np.maximum(_blurred(known.astype(np.float32), across, down), 1e-12))


def _blurred(picture: np.ndarray, across: float, down: float) -> np.ndarray:
    import cv2

    height, width = picture.shape[:2]
    (small_width, kernel_x), (small_height, kernel_y) = _gaussian(width, across), _gaussian(height, down)
    small = scale(picture, small_width, small_height)
    blurred = cv2.sepFilter2D(small, -1, kernel_x, kernel_y, borderType=cv2.BORDER_REFLECT)
    return scale(blurred, width, height)


def _gaussian(side: int, sigma: float) -> tuple[int, np.ndarray]:
    """(the length to shrink a side to, the kernel at that length)."""
    import cv2

    small = math.ceil(side / max(math.ceil(sigma / _WIDEST_BLUR), 1))
    # Only a side that shrinks to one pixel would pass this, and then no kernel changes it.
    sigma = min(sigma * small / side, 2 * _WIDEST_BLUR)
    return small, cv2.getGaussianKernel(2 * math.ceil(3 * sigma) + 1, sigma)


def _add_noise(
    vectors: np.ndarray, valid: np.ndarray | None, snr_db: float, seed: int, progress: Progress
) -> None:
    import cv2

    known = vectors.size if valid is None else 2 * max(int(np.count_nonzero(valid)), 1)
    power = sum(map_frames(lambda t: cv2.norm(vectors[t], cv2.NORM_L2SQR), len(vectors))) / known
    sigma = np.float32(math.sqrt(power / 10 ** (snr_db / 10)))

    def add(t: int) -> None:
        noise = np.random.default_rng([abs(seed), t]).standard_normal(vectors.shape[1:], np.float32) * sigma
        vectors[t] += noise if valid is None else weighted(noise, valid[t])

    for_each_frame(add, len(vectors), progress)
