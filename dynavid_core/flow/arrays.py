"""NumPy's .npy and .npz, with shapes read and checked before any data, and nothing unpickled."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import DynaVidError
from ..limits import MAX_CLIP_PIXELS, check_limit

Header = tuple[tuple[int, ...], np.dtype]

_DAMAGE = (
    ValueError, EOFError, SyntaxError, TypeError, RuntimeError, OverflowError,
    tokenize.TokenError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (DynaVidError, FileNotFoundError, PermissionError):
        raise
    except (*_DAMAGE, OSError):
        raise DynaVidError(
            f"{path.name} is damaged or is not a NumPy file. Save it again with NumPy."
        ) from None


def _header(file: IO[bytes], size: int) -> Header:
    version = np.lib.format.read_magic(file)
    read = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(file)
    if min(shape, default=0) < 0 or (not dtype.hasobject and math.prod(shape) * dtype.itemsize > size):
        raise EOFError
    return shape, dtype


def array_headers(path: Path) -> dict[str, Header]:
    """Each array's (shape, dtype). A .npy file's one array has the empty name."""
    with _reading(path):
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return {"": _header(file, path.stat().st_size)}
        headers = {}
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if member.filename.endswith(".npy"):
                    with archive.open(member) as packed:
                        headers[member.filename.removesuffix(".npy")] = _header(packed, member.file_size)
        return headers


def load_array(path: Path, name: str = "") -> np.ndarray:
    """One array of numbers. A .npy file is mapped, so only the parts that are used get read."""
    shape, dtype = array_headers(path)[name]
    if dtype.kind not in "fiu":
        raise DynaVidError(f"{path.name} holds {dtype} values, not numbers. Save a float32 array.")
    check_limit(f"The size of {path.name}", math.prod(shape), 2 * MAX_CLIP_PIXELS, "Use a smaller array.")
    with _reading(path):
        if path.suffix.lower() == ".npy":
            return np.load(path, mmap_mode="r")
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as packed:
            return np.lib.format.read_array(packed)
