"""One flow file in another tool's format, as raw vectors in our convention."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from . import exr
from .arrays import array_headers, load_array

_FLO_TAG = b"PIEH"
_FLO_UNKNOWN = 1e10
# Our EXR files follow the compositors, whose y points up, and say so in their header.
_OUR_CHANNELS = "forward.u,-forward.v"
_OUR_VALID = "forward.valid"
_EXR_VERSION = 1


@dataclass(frozen=True)
class RawFlow:
    """(u, v) planes [N, H, W] of any number type, their signs, and NaN or a huge value where unknown."""

    u: np.ndarray
    v: np.ndarray
    signs: tuple[int, int] = (1, 1)
    fps: float | None = None
    depth: np.ndarray | None = None
    from_blender: bool = False


def parse_channels(text: str) -> tuple[list[str], tuple[int, int]]:
    """Names and signs from text such as "forward.u, -forward.v"."""
    terms = [term.strip() for term in re.split("[,;]", text.replace("\N{MINUS SIGN}", "-"))]
    if len(terms) != 2 or not all(term.strip("+- ") for term in terms):
        raise DynaVidError(
            f"Channels {text!r} are not two names. Give rightward then downward motion, like u,-v."
        )
    first, second = (-1 if term.startswith("-") else 1 for term in terms)
    return [term.lstrip("+- ") for term in terms], (first, second)


def _uv(vectors: np.ndarray, channels: str) -> RawFlow:
    names, signs = parse_channels(channels or "u,v")
    components = [name.rpartition(".")[2].lower() for name in names]
    if sorted(components) != ["u", "v"]:
        raise DynaVidError(f"Channels {channels!r} are not this file's, which are u and v. Use u,-v or v,u.")
    u, v = (vectors[..., "uv".index(component)] for component in components)
    return RawFlow(u, v, signs)


def read_flo(path: Path, channels: str) -> RawFlow:
    with path.open("rb") as file:
        head = file.read(12)
        if len(head) < 12 or head[:4] != _FLO_TAG:
            raise DynaVidError(
                f"{path.name} does not start with PIEH, so it is not a .flo file. Export it again."
            )
        width, height = np.frombuffer(head, "<i4", offset=4).tolist()
        if min(width, height) < 1 or path.stat().st_size != 12 + 8 * width * height:
            raise DynaVidError(f"{path.name} is the wrong length for {width}x{height} flow. Copy it again.")
        Clip(width, height, 2)
        return _uv(np.fromfile(file, "<f4").reshape(1, height, width, 2), channels)


def write_flo(path: Path, field: np.ndarray, valid: np.ndarray | None) -> None:
    marked = field if valid is None else np.where(valid[..., None], field, _FLO_UNKNOWN)
    with path.open("wb") as file:
        file.write(_FLO_TAG + np.array(field.shape[1::-1], "<i4").tobytes())
        marked.astype("<f4", copy=False).tofile(file)


def read_numpy(path: Path, channels: str) -> RawFlow:
    name = _flow_array_name(path, channels)
    array = load_array(path, name)
    shape = array.shape[1:] if array.ndim == 5 and len(array) == 1 else array.shape
    last, first = (len(shape) in (3, 4) and shape[axis] == 2 for axis in (-1, -3))
    if last == first or 0 in shape:
        fault = "could be either of" if last and first else "is neither of"
        raise DynaVidError(
            f"{path.name} has shape {list(array.shape)}, which {fault} the flow layouts "
            "[frames, height, width, 2] and [frames, 2, height, width]. Save flow in the first of them."
        )
    vectors = array.reshape(-1, *shape[-3:])
    vectors = vectors if last else np.moveaxis(vectors, 1, 3)
    Clip(vectors.shape[2], vectors.shape[1], len(vectors) + 1)
    if not channels and looks_like_tracks(vectors[0]):
        raise DynaVidError(
            f"{path.name}, of shape {list(array.shape)}, looks like point tracks: positions, not "
            "motion. Load it as TRACKS, or give its channels (u,v) if it is flow after all."
        )
    return _uv(vectors, channels)


def _flow_array_name(path: Path, channels: str) -> str:
    headers = array_headers(path)
    named = parse_channels(channels)[0][0].rpartition(".")[0] if channels else ""
    forward = [name for name in headers if not re.search("back|bwd", name, re.I)]
    choices = [named] if named else [name for name in forward if len(headers) == 1 or "flow" in name.lower()]
    if len(choices) != 1 or choices[0] not in headers:
        raise DynaVidError(
            f"{path.name} holds the arrays {', '.join(list(headers)[:12]) or '(none)'}, and which is the "
            "forward flow is not clear. Give its channels, like NAME.u,NAME.v."
        )
    if choices == ["forward_flow"] and not channels:
        raise DynaVidError(
            f"{path.name} uses Kubric's name forward_flow, and Kubric stores (row, column). Give the "
            "channels forward_flow.v,forward_flow.u for that, or forward_flow.u,forward_flow.v for (x, y)."
        )
    return choices[0]


def looks_like_tracks(field: np.ndarray) -> bool:
    """Whether [A, B, 2] holds positions: few columns, or values that are positive, large and scattered."""
    side = min(field.shape[:2])
    sample = field[:: max(len(field) // 64, 1)].astype(np.float64).reshape(-1, 2)
    sample = sample[(np.abs(sample) < 1e9).all(axis=1)]
    if side == 1 or not len(sample):
        return side == 1
    return bool((sample > 0).mean() > 0.9 and np.median(sample) > side / 2 and sample.std(axis=0).max() > 5)


def _vector_passes(header: exr.ExrHeader) -> list[str]:
    return [name[:-1] for name in header.channels if name == "Vector.W" or name.endswith(".Vector.W")]


def exr_holds_flow(path: Path) -> bool:
    header = exr.read_header(path)
    return "dynavid:version" in header.attributes or bool(_vector_passes(header))


def numpy_holds_flow(path: Path) -> bool:
    shapes = {name: shape for name, (shape, _) in array_headers(path).items()}
    alone = len(shapes) == 1
    return any(
        len(shape) > 2 and 2 in (shape[-1], shape[-3]) and (alone or "flow" in name.lower())
        for name, shape in shapes.items()
    )


def read_exr(path: Path, channels: str) -> RawFlow:
    header = exr.read_header(path)
    ours = header.attributes.get("dynavid:version")
    if ours not in (None, _EXR_VERSION):
        raise DynaVidError(f"{path.name} is in another version of DynaVid's EXR layout. Update DynaVid.")
    passes = _vector_passes(header)
    from_blender = channels.strip().lower() == "blender" or (not channels and len(passes) == 1)
    if from_blender:
        # ZW is the current position minus the next, with y up. The compositor saves it as blue and alpha.
        alphas = [name[:-1] for name in header.channels if name.lower() == "a" or name.endswith(".A")]
        layer = next((name for name in alphas if "vec" in name.lower()), alphas[0] if alphas else "")
        channels = f"-{passes[0]}Z,{passes[0]}W" if passes else f"-{layer}B,{layer}A"
    elif ours and not channels:
        channels = _OUR_CHANNELS
    names, signs = parse_channels(channels) if channels else ([], (1, 1))
    if not names or not set(names) <= set(header.channels):
        wanted = " and ".join(names) or "single Blender Vector pass"
        raise DynaVidError(
            f"{path.name} has no {wanted}. Its channels are {', '.join(header.channels[:40])}. Name the "
            "two that hold rightward and downward motion, with signs, like forward.u,-forward.v, or give "
            "the channels as blender for a Vector pass saved as RGBA."
        )
    extra = _OUR_VALID if ours else header.depth_channel if from_blender else None
    u, v, *others = exr.read_planes(path, [*names, extra] if extra in header.channels and extra else names)
    if ours and others:
        u = np.where(others[0] > 0, u, np.nan)
    depth = exr.with_infinite_sky(others[0])[None] if from_blender and others else None
    fps = header.attributes.get("dynavid:fps")
    return RawFlow(u[None], v[None], signs, fps if isinstance(fps, float) else None, depth, from_blender)


def write_exr(path: Path, field: np.ndarray, valid: np.ndarray | None, fps: float) -> None:
    planes = {"forward.u": field[..., 0], "forward.v": -field[..., 1]}
    if valid is not None:
        planes[_OUR_VALID] = valid
    exr.write_planes(path, planes, {"dynavid:version": _EXR_VERSION, "dynavid:fps": float(fps)})
