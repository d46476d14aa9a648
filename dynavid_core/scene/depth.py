"""Depth maps from pictures, files and networks, all turned into nearness."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..flow import exr
from ..flow.arrays import array_headers, load_array
from ..frozen import frozen
from ..video import read_levels

DepthKind = Literal["auto", "bright_near", "dark_near", "distance", "disparity"]
DEPTH_KINDS: tuple[DepthKind, ...] = get_args(DepthKind)
DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".exr", ".npy", ".npz", ".jpg", ".jpeg", ".webp")

# A normalised map does not say how deep its scene is. This lies between a room and a landscape.
DEFAULT_DEPTH_RANGE = 8.0


@dataclass(frozen=True, eq=False)
class DepthMap:
    """nearness: float32 [H, W], 1 / distance along the lens axis, 0 for sky, with no holes.

    kind: how its values were read. Only "distance" has a unit.
    intrinsics: the picture's lens as in `CameraPath`, where the source knows it.
    """

    nearness: np.ndarray
    kind: DepthKind = "distance"
    intrinsics: np.ndarray | None = None


def depth_map(
    values: np.ndarray,
    kind: DepthKind,
    depth_range: float = DEFAULT_DEPTH_RANGE,
    intrinsics: np.ndarray | None = None,
) -> DepthMap:
    """Read [H, W] values, or a grey [H, W, 3] picture. Holes take the value of the nearest known pixel.

    bright_near (and auto): a normalised inverse depth, as most networks draw it; wide black areas are sky.
    dark_near: a normalised distance. In both, `depth_range` is the farthest distance over the nearest.
    distance: in any unit. 0 and NaN are holes; infinite and negative values are sky.
    disparity: any multiple of 1 / distance. Infinite, NaN and negative values are holes.
    """
    if kind not in DEPTH_KINDS:
        raise DynaVidError(f"Depth kind {kind!r} is unknown. Use one of {', '.join(DEPTH_KINDS)}.")
    if not depth_range > 1:
        raise DynaVidError(f"Depth range {depth_range:g} is the farthest over the nearest. Use more than 1.")
    kind = "bright_near" if kind == "auto" else kind
    with np.errstate(all="ignore"):
        levels = _grey(values)
        if kind == "distance":
            nearness = np.where(levels < 0, np.float32(0), 1 / levels)
        elif kind == "disparity":
            nearness = np.where(levels < 0, np.float32(np.nan), levels)
        else:
            nearness = _from_normalised(levels, kind, depth_range)
    holes = ~np.isfinite(nearness)
    if not (nearness[~holes] > 0).any():
        raise DynaVidError(f"Read as {kind}, the depth map is all holes and sky. Check it, and its kind.")
    if holes.any():
        from scipy.ndimage import distance_transform_edt

        nearness = nearness[tuple(distance_transform_edt(holes, return_distances=False, return_indices=True))]
    return DepthMap(frozen(nearness, np.float32), kind, intrinsics)


def _grey(values: np.ndarray) -> np.ndarray:
    levels = values.astype(np.float32)
    if levels.ndim == 2:
        return levels
    if np.ptp(levels, axis=2).mean() > 0.02 * levels.max():
        raise DynaVidError("The depth map is in colour, which hides its values. Use the grey version of it.")
    return levels.mean(axis=2)


def _from_normalised(levels: np.ndarray, kind: DepthKind, depth_range: float) -> np.ndarray:
    finite = np.isfinite(levels)
    low, high = levels.min(where=finite, initial=np.inf), levels.max(where=finite, initial=-np.inf)
    if not high > low:
        return np.where(finite, np.float32(1), np.float32(np.nan))
    share = (levels - low) / (high - low)
    if kind == "dark_near":
        return 1 / (1 + share * (depth_range - 1))
    nearness = share + (1 - share) / depth_range
    black = levels == 0
    return np.where(black, np.float32(0), nearness) if black.mean() > 0.02 else nearness


def read_depth_values(path: Path) -> tuple[np.ndarray, DepthKind]:
    """A file's [H, W] or [H, W, 3] values at full precision, and their kind, or "auto" if it is not clear."""
    suffix, name = path.suffix.lower(), ""
    if suffix == ".exr":
        header = exr.read_header(path)
        channel = header.depth_channel
        if channel:
            depth = exr.read_planes(path, [channel])[0]
            return np.where(np.isnan(depth), depth, exr.with_infinite_sky(depth)), "distance"
        planes = [c for c in header.channels if c != "A"]
        if len(planes) != 1 and sorted(planes) != ["B", "G", "R"]:
            raise DynaVidError(
                f"{path.name} has no depth channel among {', '.join(header.channels[:40])}. Render a Z pass."
            )
        values = _grey(np.stack(exr.read_planes(path, planes), axis=2))
        values = np.where(values > 0, exr.with_infinite_sky(values), values)
    elif suffix in (".npy", ".npz"):
        headers = array_headers(path)
        names = [
            key for key in headers if len(headers) == 1 or "depth" in key.lower() or "disp" in key.lower()
        ]
        shape = [side for side in headers[names[0]][0] if side != 1] if len(names) == 1 else []
        if len(shape) != 2:
            found = ", ".join(f"{key} {list(header[0])}" for key, header in list(headers.items())[:12])
            raise DynaVidError(
                f"{path.name} holds {found}, not one [height, width] depth map. Save it alone."
            )
        Clip(shape[1], shape[0], 1)
        name = names[0]
        values = np.array(load_array(path, name)).reshape(shape)
    else:
        values = read_levels(path)
        if values.dtype == np.uint8:
            return values, "bright_near"
    return values, _likely_kind(values, f"{path.stem} {name}".lower())


def _likely_kind(values: np.ndarray, name: str) -> DepthKind:
    """Precise maps are saved both ways round. Nearly every picture is nearer at its foot than at its head."""
    if "disp" in name:
        return "disparity"
    levels = np.where(values < 0, np.inf, values)
    third = max(len(levels) // 3, 1)
    head, foot = levels[:third], levels[-third:]
    if not ((head > 0).any() and (foot > 0).any()):
        return "auto"
    # Zeros are holes in a distance but sky in an inverse depth, so each reading is tried its own way.
    farther_up = np.median(head[head > 0]) > 1.1 * np.median(foot[foot > 0])
    brighter_down = np.nanmedian(foot) > 1.1 * np.nanmedian(head)
    if farther_up != brighter_down:
        normalised = values.dtype.kind == "f" and values.min() >= 0 and values.max() <= 1
        return "bright_near" if brighter_down else "dark_near" if normalised else "distance"
    return "distance" if "depth" in name and np.isinf(levels).any() else "auto"


def read_depth(path: Path, kind: DepthKind = "auto", depth_range: float = DEFAULT_DEPTH_RANGE) -> DepthMap:
    values, likely = read_depth_values(path)
    if kind == likely == "auto":
        raise DynaVidError(
            f"{path.name} does not show whether its high values are near or far. "
            "Set the depth kind to distance, disparity, bright_near or dark_near."
        )
    return depth_map(values, likely if kind == "auto" else kind, depth_range)
