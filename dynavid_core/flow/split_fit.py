"""The motion that a camera gives one frame's background, and what strays from it."""

import numpy as np

from ..errors import DynaVidError
from .adjust import mask_at
from .chain import pixel_grid
from .edit import weighted
from .field import Flow

_SAMPLES = 3000
_TRIALS = 64
# Without a mask, the subject is what strays from the camera's motion by this many pixels per frame
# at a width of 1000, and by several times as much as the background does.
_LEAST_STRAY = 0.75
_STRAY_OVER_USUAL = 4.0
_SMALLEST_STRAY = 0.25
# What strays is scenery, not a subject, if it fills this share of both the picture's side margins.
_MARGIN, _MARGIN_SHARE = 0.06, 0.08


class Separator:
    """Fits the camera's motion to the flow's depth, or else to one plane, or to a ground and a backdrop."""

    def __init__(self, flow: Flow, masks: np.ndarray | None) -> None:
        self._flow, self._masks = flow, masks
        width, height = flow.clip.width, flow.clip.height
        x, y = (
            ((pixel_grid(width, height) - [width / 2, height / 2]) / width)
            .astype(np.float32)
            .reshape(-1, 2)
            .T
        )
        # These span a small camera move over a plane. The first three, times nearness, add any parallax.
        self._terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
        self._least_stray = max(_LEAST_STRAY * width / 1000, _SMALLEST_STRAY)

    def __call__(self, t: int) -> tuple[np.ndarray, np.ndarray]:
        """(the subject's pixels in field t, bool [H, W]; their [N, 2] motion less the camera's)."""
        import cv2

        flow, shape = self._flow, self._flow.vectors.shape[1:3]
        known = np.ones(shape, bool) if flow.valid is None else flow.valid[t]
        marked = None if self._masks is None else mask_at(self._masks, flow, t) > 0.5
        background = np.flatnonzero(known if marked is None else known & ~marked)
        if len(background) < 16:
            raise DynaVidError(f"Frame {t} has no background to find the camera in. Use a smaller mask.")
        samples = background[np.random.default_rng(t).integers(len(background), size=_SAMPLES)]
        own, limit = (
            self._over_planes(t, samples)
            if flow.depth is None
            else self._over_depth(t, samples, flow.depth[t])
        )
        if marked is None:
            speck = np.ones((max(shape[1] // 200, 1) | 1,) * 2, np.uint8)
            solid = cv2.morphologyEx((_lengths(own) > limit).view(np.uint8), cv2.MORPH_OPEN, speck)
            marked = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, speck, iterations=3).view(bool)
        return marked & known, own[marked & known]

    def _over_depth(self, t: int, samples: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, float]:
        field, terms = self._flow.vectors[t], self._terms[samples]
        nearness = 1 / np.maximum(depth.ravel(), np.float32(1e-12))
        nearness /= max(nearness[samples].max(), np.float32(1e-12))
        terms, vectors = (
            np.hstack([terms, terms[:, :3] * nearness[samples, None]]),
            field.reshape(-1, 2)[samples],
        )
        weights, limit = self._fit(terms, vectors)
        strays = _lengths(vectors - terms @ weights) > limit
        if _is_scenery(strays, terms):
            # A wide sky or backdrop shows no parallax, and has outvoted the ground that does.
            weights, limit = self._fit(terms, vectors, ~strays | (np.abs(terms[:, 1]) > 0.5 - _MARGIN))
        camera = self._terms @ weights[:6] + weighted(self._terms[:, :3] @ weights[6:], nearness)
        return field - camera.reshape(field.shape), limit

    def _over_planes(self, t: int, samples: np.ndarray) -> tuple[np.ndarray, float]:
        field = self._flow.vectors[t]
        terms, vectors = self._terms[samples], field.reshape(-1, 2)[samples]
        weights, limit = self._fit(terms, vectors)
        own = field - (self._terms @ weights).reshape(field.shape)
        strays = _lengths(vectors - terms @ weights) > limit
        if _is_scenery(strays, terms):
            weights, other_limit = self._fit(terms[strays], vectors[strays])
            if other_limit < 2 * limit and _is_scenery(
                strays & (_lengths(vectors - terms @ weights) < other_limit), terms
            ):
                other, limit = field - (self._terms @ weights).reshape(field.shape), max(limit, other_limit)
                misses, other_misses = _lengths(own), _lengths(other)
                # Under a subject, the plane is the one that the rest of its row lies in.
                by_row = (other_misses < limit).sum(axis=1) > (misses < limit).sum(axis=1)
                on_other = np.where(
                    np.minimum(misses, other_misses) < limit, other_misses < misses, by_row[:, None]
                )
                own += weighted(other - own, on_other)
        return own, limit

    def _fit(
        self, terms: np.ndarray, vectors: np.ndarray, kept: np.ndarray | None = None
    ) -> tuple[np.ndarray, float]:
        """([K, 2] weights of the motion that most samples share, the miss beyond which a pixel strays)."""
        terms = terms.astype(np.float64)
        if kept is None:
            # Start from the affine motion with the least median miss, which a subject cannot bend.
            trials = np.random.default_rng(0).integers(len(terms), size=(_TRIALS, 4))
            misses = _lengths(terms[:, :3] @ (np.linalg.pinv(terms[trials, :3]) @ vectors[trials]) - vectors)
            miss = misses[np.median(misses, axis=1).argmin()]
            kept = miss <= 2.5 * np.median(miss) + 1e-3
        for _ in range(5):
            weights = np.linalg.lstsq(terms[kept], vectors[kept], rcond=1e-5)[0]
            miss = _lengths(terms @ weights - vectors)
            kept = miss <= max(2.5 * np.median(miss), self._least_stray / 4)
        return weights.astype(np.float32), max(self._least_stray, _STRAY_OVER_USUAL * float(np.median(miss)))


def _is_scenery(members: np.ndarray, terms: np.ndarray) -> bool:
    margins = (side * terms[:, 1] > 0.5 - _MARGIN for side in (-1, 1))
    return all(members[margin].sum() > _MARGIN_SHARE * margin.sum() for margin in margins)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)
