"""A glTF or GLB file as checked JSON and arrays."""

import base64
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from pydantic import ValidationError

from ..errors import DynaVidError
from ..limits import MAX_TEXT_BYTES, check_limit
from .gltf_schema import Root, Span

EXPORT_GLB = (
    "In Blender, use File > Export > glTF 2.0 with the format glTF Binary (.glb) and Compression off."
)
MAX_FILE_BYTES = 2**31
# Accessors can share bytes or have none, so a small file could otherwise decode to any size.
MAX_NUMBERS = 200_000_000
COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}


@contextmanager
def open_gltf(path: Path) -> Iterator["Document"]:
    """The file's document. A broken reference or layout met inside the block is reported as damage."""
    try:
        yield Document(path)
    except DynaVidError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        where = "/".join(map(str, first["loc"])) or "its JSON"
        raise DynaVidError(f"{path.name} is not glTF 2.0 ({where}: {first['msg']}). {EXPORT_GLB}") from None
    except IndexError:
        raise DynaVidError(f"{path.name} refers to a part that it does not hold. {EXPORT_GLB}") from None
    except (ValueError, struct.error) as error:
        raise DynaVidError(f"{path.name} is damaged ({error}). {EXPORT_GLB}") from None


class Document:
    def __init__(self, path: Path) -> None:
        check_limit(
            f"The size of {path.name}", path.stat().st_size, MAX_FILE_BYTES, "Export less of the scene."
        )
        self.path, self._numbers = path, 0
        self._buffers: dict[int, memoryview] = {}
        text = memoryview(path.read_bytes())
        self._binary = text[:0]
        if text[:4] == b"glTF":
            version, total, length = struct.unpack_from("<3I", text, 4)
            if version != 2:
                raise ValueError(f"it is version {version}, not 2")
            if total > len(text):
                raise ValueError(f"it is cut short at {len(text):,} of {total:,} bytes")
            text, self._binary = text[20 : 20 + length], text[28 + length : total]
        check_limit(f"The size of {path.name}'s JSON", len(text), MAX_TEXT_BYTES, EXPORT_GLB)
        self.root = Root.model_validate_json(str(text, "utf-8-sig", "replace").rstrip("\0"))

    def spend(self, numbers: int) -> None:
        """Count numbers against the limit before they are allocated."""
        self._numbers += numbers
        check_limit(
            f"The count of numbers in {self.path.name}", self._numbers, MAX_NUMBERS, "Export less of it."
        )

    def array(self, index: int, width: int | None = None) -> np.ndarray:
        """An accessor as [count, width]: float64 if it is float or normalised, otherwise int64."""
        accessor = self.root.accessors[index]
        columns, dtype = WIDTHS[accessor.type], np.dtype(COMPONENTS[accessor.componentType])
        if width not in (None, columns):
            raise ValueError(f"accessor {index} has {columns} components where {width} belong")
        self.spend(accessor.count * columns)
        stored = self._read(accessor, accessor.count, columns, dtype)
        with np.errstate(invalid="ignore"):
            values = stored.astype(np.float64 if dtype.kind == "f" else np.int64)
            if sparse := accessor.sparse:
                self.spend(sparse.count * (columns + 1))
                rows = self._read(
                    sparse.indices, sparse.count, 1, np.dtype(COMPONENTS[sparse.indices.componentType])
                )
                values[rows[:, 0]] = self._read(sparse.values, sparse.count, columns, dtype)
        if not np.isfinite(values).all():
            raise ValueError(f"accessor {index} holds NaN or infinity")
        if accessor.normalized and dtype.kind != "f":
            return np.maximum(values / np.iinfo(dtype).max, -1)
        return values

    def _read(self, span: Span, count: int, columns: int, dtype: np.dtype) -> np.ndarray:
        if span.bufferView is None or count == 0:
            return np.zeros((count, columns), dtype)
        view = self.root.bufferViews[span.bufferView]
        data = self._buffer(view.buffer)[view.byteOffset : view.byteOffset + view.byteLength]
        stride = view.byteStride or columns * dtype.itemsize
        if span.byteOffset + (count - 1) * stride + columns * dtype.itemsize > len(data):
            raise ValueError(f"buffer view {span.bufferView} is shorter than its data")
        return np.ndarray((count, columns), dtype, data, span.byteOffset, (stride, dtype.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            uri = self.root.buffers[index].uri
            self._buffers[index] = self._binary if uri is None else memoryview(self._load(uri))
        return self._buffers[index]

    def _load(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        file = buffer_file(self.path, uri)
        if not file.is_file():
            raise DynaVidError(
                f"{self.path.name} needs {uri[:80]}, which is not beside it. Add it, or use a .glb."
            )
        self.spend(file.stat().st_size // 16)
        return file.read_bytes()


def buffer_file(gltf: Path, uri: str) -> Path:
    """Where a buffer lies. A URL, or a path that leaves the glTF's folder, is refused."""
    name, folder = unquote(uri).replace("\\", "/"), gltf.parent.resolve()
    # Checked as text first: on Windows, merely resolving a //host/share path contacts that host.
    if ":" in name or name.startswith("/") or not (folder / name).resolve().is_relative_to(folder):
        raise DynaVidError(
            f"{gltf.name} points at {uri[:80]!r}, outside its own folder. "
            "Put the buffer beside it, or use a .glb."
        )
    return folder / name
