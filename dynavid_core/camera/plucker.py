"""Plücker rays: a camera path as six numbers per pixel."""

import numpy as np

from ..parallel import for_each_frame
from .path import CameraPath


def plucker_rays(
    path: CameraPath, width: int, height: int, poses: slice = slice(None), out: np.ndarray | None = None
) -> np.ndarray:
    """float32 [N, 6, H, W]: each pixel's moment, then its unit direction, in the first camera's axes.

    Translation keeps the path's unit. `poses` picks a chunk, since a whole clip's rays are 2.6 GB.
    `out` may be any view whose [H, W] planes are contiguous.
    """
    relative = path.relative().world_from_camera[poses]
    lenses = path.pixel_intrinsics(width, height)[poses]
    rotations, centres = relative[:, :3, :3], relative[:, :3, 3]
    # The moment o x Rq is linear in q, so each frame is one 6x3 matrix times the lens's unit rays.
    moments = np.cross(centres[:, :, None], rotations, axis=1)
    matrices = np.concatenate([moments, rotations], axis=1).astype(np.float32)
    rays = np.empty((len(relative), 6, height, width), np.float32) if out is None else out
    fixed_lens = _unit_rays(lenses[0], width, height) if (lenses == lenses[0]).all() else None

    def fill(index: int) -> None:
        unit = _unit_rays(lenses[index], width, height) if fixed_lens is None else fixed_lens
        np.matmul(matrices[index], unit, out=rays[index].reshape(6, -1))

    for_each_frame(fill, len(relative))
    return rays


def _unit_rays(lens: np.ndarray, width: int, height: int) -> np.ndarray:
    fx, fy, cx, cy = lens
    x = ((np.arange(width) + 0.5 - cx) / fx).astype(np.float32)
    y = ((np.arange(height) + 0.5 - cy) / fy).astype(np.float32)[:, None]
    z = 1 / np.sqrt(x * x + (y * y + 1))
    return np.stack([x * z, y * z, z]).reshape(3, -1)
