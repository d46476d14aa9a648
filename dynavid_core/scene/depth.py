"""Depth maps from pictures and networks, all turned into nearness."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ..errors import DynaVidError
from ..frozen import frozen

DepthKind = Literal["auto", "bright_near", "dark_near", "distance", "disparity"]
DEPTH_KINDS: tuple[DepthKind, ...] = get_args(DepthKind)

# A normalised map does not say how deep its scene is. This lies between a room and a landscape.
DEFAULT_DEPTH_RANGE = 8.0


@dataclass(frozen=True, eq=False)
class DepthMap:
    """nearness: float32 [H, W], 1 / distance along the lens axis, 0 for sky, with no holes.

    kind: how its values were read. Only "distance" has a unit.
    intrinsics: the picture's lens as in `CameraPath`, where the source knows it.
    """

    nearness: np.ndarray
    kind: DepthKind | Literal["cutout", "floor and wall"] = "distance"
    intrinsics: np.ndarray | None = None


def check_depth_range(depth_range: float) -> None:
    if not 1 < depth_range < np.inf:
        raise DynaVidError(f"Depth range {depth_range:g} is the farthest over the nearest. Use more than 1.")


def depth_map(
    values: np.ndarray,
    kind: DepthKind,
    depth_range: float = DEFAULT_DEPTH_RANGE,
    intrinsics: np.ndarray | None = None,
) -> DepthMap:
    """Read [H, W] values, or a grey [H, W, 3] picture. Holes take the value of the nearest known pixel.

    auto: what the values suggest, or else bright_near.
    bright_near: a normalised inverse depth, as most networks draw it; wide black areas are sky.
    dark_near: a normalised distance. In both, `depth_range` is the farthest distance over the nearest.
    distance: in any unit. 0 and NaN are holes; infinite and negative values are sky.
    disparity: any multiple of 1 / distance. Infinite, NaN and negative values are holes.
    """
    if kind not in DEPTH_KINDS:
        raise DynaVidError(f"Depth kind {kind!r} is unknown. Use one of {', '.join(DEPTH_KINDS)}.")
    check_depth_range(depth_range)
    with np.errstate(all="ignore"):
        levels = grey_levels(values)
        kind = (likely_kind(levels) or "bright_near") if kind == "auto" else kind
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


def grey_levels(values: np.ndarray) -> np.ndarray:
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


def likely_kind(levels: np.ndarray) -> DepthKind | None:
    """Maps are saved both ways round. Nearly every picture is nearer at its foot than at its head."""
    third = max(len(levels) // 3, 1)
    # Zeros are holes in a distance but sky in an inverse depth, so each reading is tried its own way.
    head, foot = (np.where(part < 0, np.inf, part) for part in (levels[:third], levels[-third:]))
    measured = levels[np.isfinite(levels) & (levels > 0)]
    if not (len(measured) and (foot > 0).any()):
        return None
    farther_up = (head > 0).mean() > 0.25 and np.median(head[head > 0]) > 1.1 * np.median(foot[foot > 0])
    brighter_down = np.median(foot[~np.isnan(foot)]) > 1.1 * np.median(np.nan_to_num(head))
    if farther_up == brighter_down:
        return None
    # A normalised map runs from black to white. True distances start well above zero, and end anywhere.
    is_white = any(0.98 * white <= measured.max() <= white for white in (1, 255, 65535))
    normalised = is_white and measured.min() < 0.02 * measured.max()
    return "bright_near" if brighter_down else "dark_near" if normalised else "distance"
