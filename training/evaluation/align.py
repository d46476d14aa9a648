"""Direct alignment of two pictures by a smooth mesh of vectors, where only chosen pixels count."""

from functools import cache

import cv2
import numpy as np
from scipy.linalg.lapack import dposv

from dynavid_core.flow.chain import pixel_grid
from dynavid_core.pictures import scale

# A difference of this size, in 0..1, halves a pixel's say.
_OUTLIER = 0.08


class Level:
    """One size of a pair of layers. A layer is [H, W, 4]: three channels, then each pixel's weight.

    A mesh is [rows, columns, 2], in pixels of the full size, with its outer nodes on the picture's edges.
    """

    def __init__(self, first: np.ndarray, second: np.ndarray, shrink: int) -> None:
        self.shrink = shrink
        self.size = first.shape[1] // shrink, first.shape[0] // shrink
        self.first, self.second = (self._blurred(layer) for layer in (first, second))
        self.grid = pixel_grid(*self.size)

    def _blurred(self, layer: np.ndarray) -> np.ndarray:
        weighted = layer * layer[..., 3:]
        weighted[..., 3] = layer[..., 3]
        small = cv2.GaussianBlur(scale(weighted, *self.size), (0, 0), 0.8)
        small[..., :3] /= small[..., 3:] + 1e-4
        return small

    def _compare(self, mesh: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lands = self.grid + mesh_field(mesh / self.shrink, *self.size)
        warped = cv2.remap(self.second, lands, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.inRange(lands, (0, 0), (self.size[0] - 1, self.size[1] - 1)) > 0
        return (
            warped[..., :3],
            warped[..., :3] - self.first[..., :3],
            self.first[..., 3] * warped[..., 3] * inside,
        )

    def cost(self, mesh: np.ndarray) -> float:
        _, difference, weight = self._compare(mesh)
        return float(
            (weight * np.log1p(_dot(difference, difference) / _OUTLIER**2)).sum() / (weight.sum() + 1e-6)
        )

    def refine(self, mesh: np.ndarray, stiffness: float, iterations: int) -> np.ndarray:
        """Robust Gauss-Newton steps. `stiffness` resists bending, so an affine motion is free."""
        rows, columns = mesh.shape[:2]
        down, across = _hats(rows, self.size[1]), _hats(columns, self.size[0])
        down_pairs, across_pairs = _hat_pairs(rows, self.size[1]), _hat_pairs(columns, self.size[0])
        bending = stiffness * _bending(rows, columns)
        damping = bending + 1e-2 * np.eye(len(bending))
        for _ in range(iterations):
            warped, difference, weight = self._compare(mesh)
            weight /= _OUTLIER**2 + _dot(difference, difference)
            mean = warped + self.first[..., :3]
            dx, dy = (cv2.Sobel(mean, -1, x, 1 - x, ksize=1, scale=0.25 / self.shrink) for x in (1, 0))
            weight *= self.shrink**2
            xx, xy, yy = (
                (down_pairs.T @ (weight * _dot(a, b)) @ across_pairs)
                .reshape(rows, rows, columns, columns)
                .transpose(0, 2, 1, 3)
                .reshape(bending.shape)
                for a, b in ((dx, dx), (dx, dy), (dy, dy))
            )
            slopes = [
                (down.T @ (weight * _dot(d, difference)) @ across).ravel() + bending @ mesh[..., axis].ravel()
                for axis, d in enumerate((dx, dy))
            ]
            normal = np.vstack([np.hstack([xx + damping, xy]), np.hstack([xy, yy + damping])])
            # scipy's `solve` spends four times as long on its checks as on a system this small.
            step = dposv(normal, np.concatenate(slopes))[1]
            mesh = mesh - step.reshape(2, rows, columns).transpose(1, 2, 0)
        return mesh


def mesh_nodes(rows: int, columns: int, width: int, height: int) -> np.ndarray:
    """Each node's (x, y), as [rows, columns, 2]."""
    return np.stack(np.meshgrid(np.linspace(0, width, columns), np.linspace(0, height, rows)), axis=-1)


def mesh_field(mesh: np.ndarray, width: int, height: int) -> np.ndarray:
    """The mesh's vector at every pixel of a picture of this size, as float32 [H, W, 2]."""
    down, across = _hats(mesh.shape[0], height), _hats(mesh.shape[1], width)
    return cv2.merge([down @ mesh[..., axis].astype(np.float32) @ across.T for axis in (0, 1)])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b) @ np.ones(3, np.float32)


@cache
def _hats(nodes: int, pixels: int) -> np.ndarray:
    places = (np.arange(pixels)[:, None] + 0.5) / pixels * (nodes - 1)
    return np.maximum(1 - np.abs(places - np.arange(nodes)), 0).astype(np.float32)


@cache
def _hat_pairs(nodes: int, pixels: int) -> np.ndarray:
    hats = _hats(nodes, pixels)
    return (hats[:, :, None] * hats[:, None]).reshape(pixels, -1)


@cache
def _bending(rows: int, columns: int) -> np.ndarray:
    differences = (
        np.kron(np.diff(np.eye(rows), down, axis=0), np.diff(np.eye(columns), 2 - down, axis=0))
        for down in (0, 1, 1, 2)
    )
    return sum((d.T @ d for d in differences), np.zeros((rows * columns,) * 2))
