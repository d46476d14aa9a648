"""Pictures as upright RGB arrays: read, written, and fitted to a size."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .atomic import atomic_path
from .clip import Clip
from .errors import DynaVidError
from .parallel import for_each_frame

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from PIL import Image

    with path.open("rb") as file:
        try:
            image = Image.open(file, formats=("PNG", "JPEG", "WEBP", "TIFF", "BMP"))
            Clip(image.width, image.height, 1)
            yield image
        except DynaVidError:
            raise
        except Exception:  # Pillow's decoders raise a dozen types for a damaged file.
            raise DynaVidError(f"{path.name} is damaged or is not a picture. Save it again as PNG.") from None


def read_levels(path: Path) -> np.ndarray:
    """An upright picture at its own bit depth: [H, W] if it is grey, or else [H, W, 3]."""
    from PIL.ImageOps import exif_transpose

    with _opened(path) as image:
        if image.format == "PNG" and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile):
            return _deep_png(path)
        upright = exif_transpose(image) or image
        grey = upright.mode in ("L", "F") or upright.mode.startswith("I")
        return np.array(upright if grey else upright.convert("RGB"))


def _deep_png(path: Path) -> np.ndarray:
    """Pillow would cut a colour picture's 16 bits to 8."""
    import cv2

    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    return np.flip(np.asarray(bgr), axis=2)


def read_image(path: Path) -> np.ndarray:
    """uint8 [H, W, 3]."""
    levels = read_levels(path)
    picture = to_uint8(levels / 65535 if levels.dtype.kind in "iu" and levels.itemsize > 1 else levels)
    return picture if picture.ndim == 3 else np.repeat(picture[..., None], 3, axis=2)


def read_mask(path: Path) -> np.ndarray:
    """float32 [H, W] in 0..1: the alpha channel if there is one that varies, or else the brightness."""
    from PIL.ImageOps import exif_transpose

    with _opened(path) as image:
        alpha = np.array((exif_transpose(image) or image).convert("RGBA").getchannel("A")) / np.float32(255)
    if np.ptp(alpha) < 0.5:
        return read_image(path).max(axis=2) / np.float32(255)
    # A cut-out's subject is opaque, but ComfyUI's mask editor makes it transparent.
    return 1 - alpha if marks_background(alpha > 0.5) else alpha


def marks_background(marked: np.ndarray) -> bool:
    """Whether a bool [H, W] mask holds most of the top and the sides. A subject often fills the bottom."""
    return bool(np.concatenate([marked[0], marked[:, 0], marked[:, -1]]).mean() > 0.5)


def encode_png(picture: np.ndarray) -> bytes:
    import cv2

    return cv2.imencode(".png", cv2.cvtColor(to_uint8(picture), cv2.COLOR_RGB2BGR))[1].tobytes()


def write_image(path: Path, picture: np.ndarray) -> None:
    """Save [H, W, 3], uint8 or float in 0..1, in the format that the suffix names."""
    from PIL import Image

    with atomic_path(path) as partial:
        Image.fromarray(to_uint8(picture)).save(partial, quality=92)


def to_uint8(picture: np.ndarray) -> np.ndarray:
    """One picture, uint8 or float in 0..1, as contiguous uint8."""
    import cv2

    if picture.dtype == np.uint8:
        return np.ascontiguousarray(picture)
    return cv2.convertScaleAbs(np.maximum(picture, 0, dtype=np.float32), alpha=255).reshape(picture.shape)


def size_within(width: int, height: int, longest_side: int) -> tuple[int, int]:
    """The same shape, shrunk if need be so that neither side is longer. 0 is no limit."""
    factor = min(1, (longest_side or math.inf) / max(width, height))
    return max(1, round(width * factor)), max(1, round(height * factor))


def size_from(width: int, height: int, to_width: int, to_height: int) -> tuple[int, int]:
    """The size asked for. One side of 0 keeps the shape, and two keep the size."""
    factor = to_width / width or to_height / height or 1
    return to_width or max(1, round(width * factor)), to_height or max(1, round(height * factor))


def cover_box(width: int, height: int, to_width: int, to_height: int) -> tuple[int, int, int, int]:
    """(left, top, width, height) of the largest centred crop that has the other size's aspect ratio."""
    kept_width = max(1, min(width, round(height * to_width / to_height)))
    kept_height = max(1, min(height, round(width * to_height / to_width)))
    return (width - kept_width) // 2, (height - kept_height) // 2, kept_width, kept_height


def scale(picture: np.ndarray, width: int, height: int, *, nearest: bool = False) -> np.ndarray:
    """Stretch [H, W] or [H, W, C] without aliasing. Masks, and depth with `nearest`, are not blended."""
    import cv2

    if picture.shape[:2] == (height, width):
        return picture
    if nearest or picture.dtype == np.bool_:
        rows = ((np.arange(height) + 0.5) * picture.shape[0] / height).astype(int)
        columns = ((np.arange(width) + 0.5) * picture.shape[1] / width).astype(int)
        return picture.take(rows, axis=0).take(columns, axis=1)
    shrinking = width <= picture.shape[1] and height <= picture.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    scaled = cv2.resize(picture, (width, height), interpolation=method)
    return scaled.reshape(height, width, *picture.shape[2:])


def cover(frames: np.ndarray, width: int, height: int, *, nearest: bool = False) -> np.ndarray:
    """Scale [T, H, W, C], or one [H, W, C] or [H, W], to cover a size, and crop its centre."""
    if frames.ndim < 4:
        left, top, kept_width, kept_height = cover_box(frames.shape[1], frames.shape[0], width, height)
        return scale(
            frames[top : top + kept_height, left : left + kept_width], width, height, nearest=nearest
        )
    if frames.shape[1:3] == (height, width):
        return frames
    Clip(width, height, len(frames))
    covered = np.empty((len(frames), height, width, frames.shape[3]), frames.dtype)
    for_each_frame(
        lambda t: np.copyto(covered[t], cover(frames[t], width, height, nearest=nearest)), len(frames)
    )
    return covered
