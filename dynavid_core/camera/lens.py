"""Lenses as artists and files state them, turned into `CameraPath.intrinsics`."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DynaVidError

SENSOR_MM = 36.0
DEFAULT_LENS_MM = 35.0
MIN_LENS_MM, MAX_LENS_MM = 1.0, 5000.0
WIDESCREEN = 16 / 9


def lens_intrinsics(lens_mm: ArrayLike) -> np.ndarray:
    """[..., 4] for a full-frame lens. Its image is square, so 36 mm spans the longer side of any clip."""
    lens_mm = np.asarray(lens_mm, np.float64)
    impossible = ~((lens_mm >= MIN_LENS_MM) & (lens_mm <= MAX_LENS_MM))
    if impossible.any():
        raise DynaVidError(
            f"A lens of {lens_mm[impossible][0]:.4g} mm is out of range. "
            f"Stay between {MIN_LENS_MM:g} and {MAX_LENS_MM:g} mm."
        )
    return _stack(lens_mm / SENSOR_MM, lens_mm / SENSOR_MM, 0.5, 0.5)


def vertical_fov_intrinsics(fov_deg: ArrayLike, aspect: float = WIDESCREEN) -> np.ndarray:
    """[..., 4] for a vertical field of view on an image whose width / height is `aspect`."""
    fov_deg = np.asarray(fov_deg, np.float64)
    impossible = ~((fov_deg > 0) & (fov_deg < 180))
    if impossible.any():
        raise DynaVidError(
            f"A field of view of {fov_deg[impossible][0]:g} degrees is not possible. Use 0 to 180."
        )
    fy = 0.5 / np.tan(np.radians(fov_deg) / 2)
    return _stack(fy / aspect, fy, 0.5, 0.5)


def fractional_intrinsics(pixels: np.ndarray, size: ArrayLike | None = None) -> np.ndarray:
    """[..., 4] from (fx, fy, cx, cy) in pixels. With no (width, height), the lens is taken as centred."""
    size = 2 * pixels[..., 2:] if size is None else np.asarray(size, np.float64)
    if not (size > 0).all():
        raise DynaVidError("The camera's image has a width or height of 0 or less. Give its size in pixels.")
    return pixels / np.concatenate([size, size], axis=-1)


def lens_mm_of(intrinsics: np.ndarray) -> np.ndarray:
    """The full-frame focal length [...] across the image's longer side."""
    return intrinsics[..., :2].min(axis=-1) * SENSOR_MM


def _stack(*columns: ArrayLike) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*columns), axis=-1)
