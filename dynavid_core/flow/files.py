"""Flow read from and written to files, single or numbered."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import atomic_path
from ..clip import Clip
from ..errors import DynaVidError
from ..parallel import for_each_frame
from ..progress import Progress, no_progress
from ..sequence import files_of, is_pattern, write_sequence
from . import formats
from .chain import origins, pick
from .edit import stacked
from .field import Flow

_READERS: dict[str, Callable[[Path, str], formats.RawFlow]] = {
    ".flo": formats.read_flo,
    ".npy": formats.read_numpy,
    ".npz": formats.read_numpy,
    ".exr": formats.read_exr,
}
FLOW_SUFFIXES = (".safetensors", *_READERS)
WRITTEN_FLOW_SUFFIXES = (".safetensors", ".npy", ".flo", ".exr")
DEFAULT_FPS = 24.0

_FORMAT, _VERSION = "dynavid-flow", "1"
_LAYERS = {"vectors": "F32", "valid": "BOOL", "depth": "F32", "occluded": "BOOL"}
# Middlebury's rule for an unknown vector. Real files mark it with 1.67e9 as well as 1e10.
_UNKNOWN_ABOVE = 1e9


def read_flow(
    path: Path | Sequence[Path],
    *,
    fps: float | None = None,
    channels: str = "",
    max_frames: int | None = None,
    progress: Progress = no_progress,
) -> Flow:
    """Read a file, a folder or pattern (flow.####.exr) of numbered files, or a list of files in order.

    fps: the rate that the flow was made at, for files that do not store one. The default is 24.
    channels: where rightward and downward motion are, with signs: "forward.u,-forward.v" in an EXR,
        "u,-v" or "v,u" in an array, "NAME.u,NAME.v" in an .npz, or "blender" for a Vector pass in RGBA.
    """
    paths = files_of(path, FLOW_SUFFIXES) if isinstance(path, Path) else list(path)
    suffix = paths[0].suffix.lower()
    if max_frames is not None and max_frames < 2:
        raise DynaVidError(f"Motion needs at least 2 frames, not {max_frames}. Ask for more.")
    if suffix == ".safetensors":
        if len(paths) > 1 or channels:
            raise DynaVidError(
                f"{paths[0].name} holds a whole clip in a known layout. Load it alone, as it is."
            )
        return _read_ours(paths[0], max_frames)
    if suffix not in _READERS:
        raise DynaVidError(f"{paths[0].name} is not a flow file. Use one of {', '.join(FLOW_SUFFIXES)}.")
    return _read_foreign(paths, _READERS[suffix], fps, channels.strip(), max_frames, progress)


def holds_flow(path: Path) -> bool:
    """Whether a file of a kind that has other uses too is flow, by its header alone."""
    suffix = path.suffix.lower()
    if suffix == ".safetensors":
        with _open_ours(path) as file:
            return (file.metadata() or {}).get("format") == _FORMAT
    return formats.exr_holds_flow(path) if suffix == ".exr" else formats.numpy_holds_flow(path)


def _read_foreign(
    paths: list[Path],
    read: Callable[[Path, str], formats.RawFlow],
    fps: float | None,
    channels: str,
    max_frames: int | None,
    progress: Progress,
) -> Flow:
    first = read(paths[0], channels)
    per_file, height, width = first.u.shape
    if per_file > 1 and len(paths) > 1:
        raise DynaVidError(f"{paths[0].name} holds a whole clip, not one frame of a sequence. Load it alone.")
    count = per_file * len(paths) if max_frames is None else min(per_file * len(paths), max_frames - 1)
    clip = Clip(width, height, count + 1, first.fps or (DEFAULT_FPS if fps is None else fps))
    vectors, valid = np.empty((count, height, width, 2), np.float32), np.empty((count, height, width), bool)
    depth = None if first.depth is None else np.empty((clip.frames, height, width), np.float32)

    def fill(t: int) -> None:
        file = paths[t // per_file]
        # A .npy is mapped anew, so that the fields already copied leave memory.
        raw = first if t < per_file and file.suffix.lower() != ".npy" else read(file, channels)
        if raw.u.shape != first.u.shape or (raw.depth is None) != (depth is None):
            raise DynaVidError(
                f"{file.name} differs from {paths[0].name} in size or passes. Export both again."
            )
        with np.errstate(over="ignore", invalid="ignore"):
            u, v = (np.asarray(plane[t % per_file], np.float32) for plane in (raw.u, raw.v))
            valid[t] = (np.abs(u) <= _UNKNOWN_ABOVE) & (np.abs(v) <= _UNKNOWN_ABOVE)
            for axis, plane in enumerate((u, v)):
                np.multiply(plane, raw.signs[axis], out=vectors[t, ..., axis])
        if not valid[t].all():
            vectors[t][~valid[t]] = 0
        if depth is not None and raw.depth is not None:
            depth[t] = raw.depth[0]

    for_each_frame(fill, count, progress)
    if depth is not None:
        # N passes describe N + 1 frames. The last one's depth is the one before, moved along.
        depth[-1] = pick(depth[-2], origins(vectors[-1], 1.0, depth[-2]))
    flow = Flow(vectors, clip.fps, None if valid.all() else valid, depth)
    if first.from_blender and (advice := pass_advice(flow)):
        logging.getLogger(__name__).warning("%s: %s", paths[0].name, advice)
    return flow


def pass_advice(flow: Flow) -> str:
    """What a flow from Blender's Vector pass is likely to lack, if anything."""
    if not any(field.any() for field in flow.vectors):
        return "It holds no motion. Render the Vector pass with the Cycles engine, and with motion blur off."
    sky = 0 if flow.depth is None else np.isinf(flow.depth[0]).mean()
    if sky < 0.01:
        return ""
    return (
        f"{sky:.0%} is sky, which Cycles leaves still. "
        "If the camera turns, put a large sphere round the scene, or load the scene as glTF."
    )


@contextmanager
def _open_ours(path: Path) -> Iterator[Any]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            yield file
    except DynaVidError:
        raise
    except (SafetensorError, KeyError, ValueError):
        raise DynaVidError(f"{path.name} is damaged or cut short. Save or copy it again.") from None


def _read_ours(path: Path, max_frames: int | None) -> Flow:
    with _open_ours(path) as file:
        header, names = file.metadata() or {}, set(file.keys()) & set(_LAYERS)
        if header.get("format") != _FORMAT:
            raise DynaVidError(f"{path.name} is not a DynaVid flow file. Choose one that DynaVid saved.")
        if header.get("version") != _VERSION:
            raise DynaVidError(f"{path.name} is in flow format {header.get('version')}. Update DynaVid.")
        fields, height, width, _ = file.get_slice("vectors").get_shape()
        clip = Clip(width, height, min(fields + 1, max_frames or fields + 1), float(header["fps"]))
        if any(file.get_slice(name).get_dtype() != _LAYERS[name] for name in names):
            raise ValueError
        return Flow(fps=clip.fps, **{name: _read_layer(path, name, clip) for name in names})


def _read_layer(path: Path, name: str, clip: Clip) -> np.ndarray:
    """The file is mapped anew for each frame, since one mapping would double the memory in use."""

    def plane(t: int) -> np.ndarray:
        with _open_ours(path) as file:
            return file.get_slice(name)[t : t + 1][0]

    count, shape = clip.frames - (name != "depth"), (clip.height, clip.width, 2)[: 2 + (name == "vectors")]
    with _open_ours(path) as file:
        stored, *frame_shape = file.get_slice(name).get_shape()
        if stored < count or tuple(frame_shape) != shape:
            raise ValueError
    return stacked(plane, (count, *shape), np.float32 if _LAYERS[name] == "F32" else bool)


def check_flow_name(path: Path) -> None:
    """Refuse a name that `write_flow` cannot write, before the work of making the flow."""
    if path.suffix.lower() not in WRITTEN_FLOW_SUFFIXES or path.is_dir():
        raise DynaVidError(f"{path.name} is not a flow name. End it with {', '.join(WRITTEN_FLOW_SUFFIXES)}.")


def write_flow(path: Path, flow: Flow, progress: Progress = no_progress) -> list[Path]:
    """Write in the suffix's format, and return the files. Only .safetensors keeps everything.

    .npy is float32 [T-1, H, W, 2]. A pattern (flow.####.npy) gets one file per field, and so do .flo
    and .exr when there are several fields.
    """
    check_flow_name(path)
    suffix = path.suffix.lower()

    def write_field(file: Path, t: int) -> None:
        valid = None if flow.valid is None else flow.valid[t]
        if suffix == ".flo":
            formats.write_flo(file, flow.vectors[t], valid)
        elif suffix == ".exr":
            formats.write_exr(file, flow.vectors[t], valid, flow.fps)
        else:
            _write_npy(file, flow.vectors[t])

    several = suffix in (".flo", ".exr") and len(flow.vectors) > 1
    if suffix != ".safetensors" and (several or is_pattern(path)):
        return write_sequence(path, len(flow.vectors), write_field, progress)
    with atomic_path(path) as partial:
        if suffix == ".safetensors":
            from safetensors.numpy import save_file

            layers = {name: getattr(flow, name) for name in _LAYERS if getattr(flow, name) is not None}
            save_file(layers, partial, {"format": _FORMAT, "version": _VERSION, "fps": repr(float(flow.fps))})
        elif suffix == ".npy":
            _write_npy(partial, flow.vectors)
        else:
            write_field(partial, 0)
    return [path]


def _write_npy(path: Path, array: np.ndarray) -> None:
    # Given a name, NumPy would add ".npy" to one that ends in ".NPY".
    with path.open("wb") as file:
        np.save(file, array)
