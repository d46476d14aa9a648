"""A flow estimator for mini's world, where DIS is little better than guessing that nothing moves.

Flat colours and limbs that jump 30 px a frame defeat patch matching. Here the figure is told from its
setting by colour, and each of the two layers is aligned as a whole. It sees nothing but the two frames.
"""

from functools import cache
from typing import ClassVar

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from dynavid_core.pictures import to_uint8

from ..mini.footage import film
from ..mini.scenes import random_shot
from .align import Level, mesh_field, mesh_nodes

_PALETTE_SHOTS = 48
_BINS = 32
_SMALLEST_FIGURE_PIXELS = 30
_MARGIN = 12
# First guesses: (sky, nearest ground) sideways, as shares of the width. In an orbit the two are opposed.
_SLIDES = [(0, 0), (0.05, 0.05), (-0.05, -0.05), *((s, -0.35 * s) for s in np.linspace(-0.19, 0.19, 9) if s)]
_SOMERSAULTS = np.radians(np.arange(-60, 61, 10))


class MiniFlow:
    concurrent: ClassVar[bool] = False

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        pictures = [to_uint8(frame) for frame in (first, second)]
        figures = [figure_mask(picture) for picture in pictures]
        field = _setting_flow(pictures, figures)
        if min(figure.sum() for figure in figures) > _SMALLEST_FIGURE_PIXELS:
            field[figures[0]] = _figure_flow(pictures, figures)[figures[0]]
        return field


def figure_mask(picture: np.ndarray) -> np.ndarray:
    """bool [H, W]: which pixels of a uint8 picture have the colours of one of mini's figures."""
    return cv2.medianBlur(_figure_colours()[_bins(picture)], 5) > 0


def _bins(picture: np.ndarray) -> np.ndarray:
    return (picture // (256 // _BINS)) @ np.array([_BINS**2, _BINS, 1], np.int32)


@cache
def _figure_colours() -> np.ndarray:
    counts = np.zeros(2 * _BINS**3)
    for seed in range(_PALETTE_SHOTS):
        footage = film(random_shot(seed))
        for frame, figure in zip(footage.frames.numpy()[::8], footage.figure[::8], strict=True):
            # Generated edges are soft.
            blurred = cv2.GaussianBlur(to_uint8(frame), (0, 0), 1.5)
            counts += np.bincount((_bins(blurred) + figure * _BINS**3).ravel(), minlength=len(counts))
    setting, figure = gaussian_filter(counts.reshape(2, _BINS, _BINS, _BINS), (0, 1, 1, 1), truncate=8)
    return (figure > setting).ravel().astype(np.uint8)


def _setting_flow(pictures: list[np.ndarray], figures: list[np.ndarray]) -> np.ndarray:
    height, width = figures[0].shape
    first, second = (
        np.dstack([picture / np.float32(255), 1 - cv2.dilate(figure.view(np.uint8), np.ones((7, 7)))])
        for picture, figure in zip(pictures, figures, strict=True)
    )
    coarse, middle, fine = (Level(first, second, shrink) for shrink in (8, 4, 2))
    nearness = np.maximum(2 * mesh_nodes(5, 5, width, height)[..., 1:] / height - 1, 0)
    guesses = [(sky + (ground - sky) * nearness) * [width, 0] for sky, ground in _SLIDES]

    def cost(mesh: np.ndarray) -> float:
        # Hills and tiles repeat, so of two equal fits the shorter is right.
        return middle.cost(mesh) + 1e-3 * float(np.abs(mesh).mean())

    fits = [middle.refine(coarse.refine(mesh, 1, 3), 1, 3) for mesh in sorted(guesses, key=cost)[:2]]
    return mesh_field(fine.refine(min(fits, key=cost), 2, 3), width, height)


def _figure_flow(pictures: list[np.ndarray], figures: list[np.ndarray]) -> np.ndarray:
    left, top, width, height = cv2.boundingRect((figures[0] | figures[1]).view(np.uint8))
    box = np.s_[
        max(top - _MARGIN, 0) : top + height + _MARGIN, max(left - _MARGIN, 0) : left + width + _MARGIN
    ]
    first, second = (_figure_layer(pictures[i][box], figures[i][box]) for i in (0, 1))
    start, end = (np.argwhere(figure[box]).mean(axis=0)[::-1] + 0.5 for figure in figures)
    coarse, middle, fine = (Level(first, second, shrink) for shrink in (6, 4, 2))
    size = first.shape[1], first.shape[0]
    arms = mesh_nodes(7, 7, *size) - start
    turns = ([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]] for a in sorted(_SOMERSAULTS, key=abs))
    mesh = min((arms @ turn - arms + end - start for turn in turns), key=middle.cost)
    mesh = fine.refine(middle.refine(coarse.refine(mesh, 1, 4), 1, 4), 0.5, 2)
    field = np.zeros((*figures[0].shape, 2), np.float32)
    field[box] = mesh_field(mesh, *size)
    return field


def _figure_layer(picture: np.ndarray, figure: np.ndarray) -> np.ndarray:
    """A halo that draws far limbs together, the figure's shading, and its pale head."""
    halo = np.exp(-cv2.distanceTransform((~figure).view(np.uint8), cv2.DIST_L2, 3) / _MARGIN)
    colours = picture * figure[..., None] / np.float32(255)
    return np.dstack([halo / 2, colours.max(axis=2) / 2, colours.min(axis=2), np.ones_like(halo)])
