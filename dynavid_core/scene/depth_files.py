"""Depth maps in pictures of any bit depth, OpenEXR files and NumPy arrays."""

from pathlib import Path

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..flow import exr
from ..flow.arrays import array_headers, load_array
from ..pictures import read_levels
from .depth import DEFAULT_DEPTH_RANGE, DepthKind, DepthMap, depth_map, grey_levels, likely_kind

DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".exr", ".npy", ".npz", ".jpg", ".jpeg", ".webp")


def read_depth_values(path: Path) -> tuple[np.ndarray, DepthKind | None]:
    """A file's [H, W] values at full precision, and their kind if the file makes that clear."""
    suffix, name = path.suffix.lower(), ""
    if suffix == ".exr":
        header = exr.read_header(path)
        channels = (
            [header.depth_channel] if header.depth_channel else [c for c in header.channels if c != "A"]
        )
        if len(channels) != 1 and sorted(channels) != ["B", "G", "R"]:
            raise DynaVidError(
                f"{path.name} has no depth channel among {', '.join(header.channels[:40])}. Render a Z pass."
            )
        planes = exr.read_planes(path, channels)
        values = planes[0] if len(planes) == 1 else grey_levels(np.stack(planes, axis=2))
        values = np.where(values > 0, exr.with_infinite_sky(values), values)
        if header.depth_channel:
            return values, "distance"
    elif suffix in (".npy", ".npz"):
        name, values = _depth_array(path)
    else:
        values = read_levels(path)
        # Eight bits hold no unit, and pictures of disparity are normalised like any other.
        if values.dtype == np.uint8:
            levels = grey_levels(values)
            return levels, likely_kind(levels) or "bright_near"
    levels = grey_levels(values)
    if "disp" in f"{path.stem} {name}".lower():
        return levels, "disparity"
    has_sky = "depth" in f"{path.stem} {name}".lower() and ((levels < 0) | np.isinf(levels)).any()
    return levels, "distance" if has_sky else likely_kind(levels)


def depth_array_names(path: Path) -> list[str]:
    """The arrays of a NumPy file that could be one depth map."""
    headers = array_headers(path)
    return [
        name
        for name, (shape, _) in headers.items()
        if len(headers) == 1 or "depth" in name.lower() or "disp" in name.lower()
        if sum(side > 1 for side in shape) == 2 and 0 not in shape
    ]


def _depth_array(path: Path) -> tuple[str, np.ndarray]:
    headers, names = array_headers(path), depth_array_names(path)
    if len(names) != 1:
        found = ", ".join(f"{key} {list(header[0])}".strip() for key, header in list(headers.items())[:12])
        raise DynaVidError(f"{path.name} holds {found}, not one [height, width] depth map. Save it alone.")
    shape = [side for side in headers[names[0]][0] if side != 1]
    Clip(shape[1], shape[0], 1)
    return names[0], np.array(load_array(path, names[0])).reshape(shape)


def read_depth(path: Path, kind: DepthKind = "auto", depth_range: float = DEFAULT_DEPTH_RANGE) -> DepthMap:
    values, likely = read_depth_values(path)
    chosen = likely if kind == "auto" else kind
    if chosen is None:
        raise DynaVidError(
            f"{path.name} does not show whether its high values are near or far. "
            "Set the depth kind to distance, disparity, bright_near or dark_near."
        )
    return depth_map(values, chosen, depth_range)
