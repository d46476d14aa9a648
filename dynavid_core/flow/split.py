"""A shot's motion taken apart into its camera's and its subject's, and put together again."""

from dataclasses import replace

import numpy as np

from ..errors import DynaVidError
from ..parallel import for_each_frame
from ..progress import Progress, no_progress
from .adjust import mask_at
from .chain import origins, pick, pixel_grid
from .edit import conform, stacked
from .field import Flow

_SAMPLES = 3000
_TRIALS = 64
# Without a mask, the subject is what strays from the camera's motion by this many pixels per frame
# at a width of 1000, and by several times as much as the background does.
_LEAST_STRAY = 0.75
_STRAY_OVER_USUAL = 4.0
_SMALLEST_STRAY = 0.25


def _basis(positions: np.ndarray, nearness: np.ndarray | None) -> np.ndarray:
    """[..., K] terms whose sums span the flow of a small camera motion: over a plane, or over any depth."""
    x, y = positions[..., 0], positions[..., 1]
    parallax = [] if nearness is None else [nearness, nearness * x, nearness * y]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y, *parallax], axis=-1)


def _fit(terms: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, float]:
    """([K, 2] weights, the median miss) of the motion that most samples share."""
    # Start from the affine motion with the least median miss: a subject cannot bend it, as it could a curve.
    trials = np.random.default_rng(0).integers(len(terms), size=(_TRIALS, 4))
    affine = np.linalg.pinv(terms[trials, :3]) @ vectors[trials]
    misses = np.abs(terms[:, :3] @ affine - vectors).sum(axis=2)
    miss = misses[np.median(misses, axis=1).argmin()]
    for _ in range(5):
        kept = miss <= 2.5 * np.median(miss) + 1e-3
        weights = np.linalg.lstsq(terms[kept], vectors[kept], rcond=1e-5)[0]
        miss = np.linalg.norm(terms @ weights - vectors, axis=1)
    return weights, float(np.median(miss))


def split(flow: Flow, masks: np.ndarray | None = None, progress: Progress = no_progress) -> tuple[Flow, Flow]:
    """(camera, subject), which add up to the flow. The subject is valid only where it is.

    Around the subject the camera's part is the flow itself, parallax and all. Under it, it is a fit to
    the background. `masks` (see `mask_at`) mark the subject; without them it is what strays from the fit.
    """
    import cv2

    clip = flow.clip
    positions = (pixel_grid(clip.width, clip.height) - [clip.width / 2, clip.height / 2]) / clip.width
    positions = positions.astype(np.float32).reshape(-1, 2)
    camera, subject = flow.vectors.copy(), np.zeros(flow.vectors.shape, np.float32)
    is_subject = np.empty(flow.vectors.shape[:3], bool)
    flat_terms = _basis(positions, None)
    speck = np.ones((max(clip.width // 200, 1) | 1,) * 2, np.uint8)

    def fill(t: int) -> None:
        vectors = flow.vectors[t].reshape(-1, 2)
        known = np.ones(len(vectors), bool) if flow.valid is None else flow.valid[t].ravel()
        marked = None if masks is None else mask_at(masks, flow, t).ravel() > 0.5
        background = np.flatnonzero(known if marked is None else known & ~marked)
        if len(background) < 16:
            raise DynaVidError(f"Frame {t} has no background to find the camera in. Use a smaller mask.")
        samples = background[np.random.default_rng(t).integers(len(background), size=_SAMPLES)]
        terms = flat_terms
        if flow.depth is not None:
            nearness = 1 / np.maximum(flow.depth[t].ravel(), np.float32(1e-12))
            terms = _basis(positions, nearness / max(nearness[samples].max(), np.float32(1e-12)))
        weights, usual_miss = _fit(terms[samples].astype(np.float64), vectors[samples])
        own = vectors - terms @ weights.astype(np.float32)
        if marked is None:
            limit = max(_LEAST_STRAY * clip.width / 1000, _SMALLEST_STRAY, _STRAY_OVER_USUAL * usual_miss)
            strays = (own[:, 0] ** 2 + own[:, 1] ** 2 > limit**2).reshape(is_subject.shape[1:])
            solid = cv2.morphologyEx(strays.view(np.uint8), cv2.MORPH_OPEN, speck)
            marked = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, speck, iterations=3).view(bool).ravel()
        is_subject[t] = (marked & known).reshape(is_subject.shape[1:])
        subject[t][is_subject[t]] = own[is_subject[t].ravel()]
        camera[t] -= subject[t]

    for_each_frame(fill, len(camera), progress)
    return Flow(camera, flow.fps, flow.valid), Flow(subject, flow.fps, is_subject)


def subject_masks(subject: Flow) -> np.ndarray:
    """bool [T, H, W] from the subject of a `split`. The last frame's is the one before, moved along."""
    marked = np.ones(subject.vectors.shape[:3], bool) if subject.valid is None else subject.valid
    return np.concatenate([marked, pick(marked[-1], origins(subject.vectors[-1], 1.0))[None]])


def recombine(subject: Flow, old_camera: Flow, new_camera: Flow, progress: Progress = no_progress) -> Flow:
    """The two parts of a `split`, with the camera's swapped for another. The result has the subject's clip.

    The subject slides to where the new camera would show it, but is not turned or resized.
    """
    import cv2

    clip = subject.clip
    new_camera = conform(new_camera, clip, progress)
    offsets = np.zeros((clip.frames, 2))
    for t in range(clip.frames - 1):
        if subject.valid is not None and subject.valid[t].any():
            # The subject's feet are at the ground's depth, so the camera moves the two alike.
            rows, columns = np.nonzero(subject.valid[t])
            feet = slice(len(rows) * 9 // 10, None)
            rows, columns = rows[feet], columns[feet]
            there = np.clip(
                np.stack([columns, rows], 1) + offsets[t] + 0.5, 0, [clip.width - 1, clip.height - 1]
            )
            new = new_camera.vectors[t][there[:, 1].astype(int), there[:, 0].astype(int)]
            offsets[t + 1] = new.mean(axis=0) - old_camera.vectors[t][rows, columns].mean(axis=0)
        offsets[t + 1] += offsets[t]

    def shifted(plane: np.ndarray, t: int) -> np.ndarray:
        move = np.column_stack([np.eye(2), offsets[t].round()])
        return cv2.warpAffine(plane, move, (clip.width, clip.height), flags=cv2.INTER_NEAREST)

    def field(t: int) -> np.ndarray:
        if subject.valid is None:
            return new_camera.vectors[t] + subject.vectors[t]
        whole = shifted(subject.vectors[t] + old_camera.vectors[t], t)
        covered = shifted(subject.valid[t].view(np.uint8), t).view(bool)
        result = new_camera.vectors[t].copy()
        result[covered] = whole[covered] + (offsets[t + 1] - offsets[t]).astype(np.float32)
        return result

    return replace(subject, vectors=stacked(field, subject.vectors.shape, np.float32, progress), valid=None)
