"""Point tracks in NumPy files, as Wan-Move and CoTracker save them."""

from pathlib import Path

import numpy as np

from ..errors import DynaVidError
from ..limits import MAX_FRAMES, check_limit
from .arrays import array_headers, load_array
from .drag import MAX_TRACKS
from .formats import looks_like_tracks


def _only_array(path: Path) -> np.ndarray:
    headers = array_headers(path)
    if len(headers) != 1:
        raise DynaVidError(f"{path.name} holds {len(headers)} arrays. Save the tracks alone, as .npy.")
    array = load_array(path, *headers)
    return array[0] if array.ndim == 4 and len(array) == 1 else array


def holds_tracks(path: Path) -> bool:
    if len(array_headers(path)) != 1:
        return False
    array = _only_array(path)
    return array.ndim == 3 and array.shape[2] == 2 and looks_like_tracks(array)


def read_tracks(path: Path) -> np.ndarray:
    """float32 [T, N, 2] (x, y) in pixels. A batch of one is unwrapped."""
    array = _only_array(path)
    if array.ndim != 3 or array.shape[2] != 2 or not array.size:
        raise DynaVidError(f"{path.name} has shape {list(array.shape)}. Save tracks as [frames, points, 2].")
    check_limit("The track count", array.shape[1], MAX_TRACKS, "Use fewer tracks.")
    check_limit("The frame count", len(array), MAX_FRAMES, "Use shorter tracks.")
    return np.array(array, np.float32)
