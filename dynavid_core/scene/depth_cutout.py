"""Depth for a picture that has none: what a mask marks stands on level ground, before a backdrop."""

import numpy as np

from ..frozen import frozen
from ..pictures import cover, marks_background, size_within
from .depth import DEFAULT_DEPTH_RANGE, DepthMap, check_depth_range

_LONGEST_SIDE = 1280
# Rows, as shares of the height. Where the frame cuts a figure off, its feet are somewhere below.
_HORIZON, _UNSEEN_FEET = 0.45, 1.4
# With nothing marked, the backdrop is the subject, so it stands close behind the nearest ground.
_EMPTY_DEPTH_RANGE = 2.0


def cutout_depth(
    mask: np.ndarray, width: int, height: int, depth_range: float = DEFAULT_DEPTH_RANGE
) -> DepthMap:
    """For a picture of this size, from an [h, w] mask in 0..1, which may be empty.

    Each separate part of the mask is rounded like a cushion, and stands where its foot meets the ground.
    """
    import cv2
    from scipy.ndimage import find_objects

    check_depth_range(depth_range)
    width, height = size_within(width, height, _LONGEST_SIDE)
    marked = cover(mask.astype(np.float32), width, height) > 0.5
    if marks_background(marked):
        marked = ~marked
    parts = cv2.connectedComponents(marked.view(np.uint8))[1]
    feet = np.array([rows.stop / height for rows, _ in find_objects(parts)])
    feet[feet == 1] = _UNSEEN_FEET
    lowest = feet.max(initial=0) or 1.0
    depth_range = depth_range if len(feet) else min(depth_range, _EMPTY_DEPTH_RANGE)
    horizon = min(_HORIZON, lowest - 0.25)

    def ground(rows: np.ndarray) -> np.ndarray:
        return np.maximum((rows - horizon) / (lowest - horizon), 1 / depth_range)

    behind = ground((np.arange(height)[:, None] + 0.5) / height)
    # A part that ends above the horizon is in the air, such as a raised hand, and not far away.
    standing = np.where(ground(feet) > 2 / depth_range, ground(feet), 1)
    inset = np.minimum(cv2.distanceTransform(marked.view(np.uint8), cv2.DIST_L2, 5), width) / width
    rounded = np.append(0, standing)[parts] * (1 + 0.25 * np.sqrt(inset))
    return DepthMap(
        frozen(np.maximum(behind, rounded), np.float32), "cutout" if len(feet) else "floor and wall"
    )
