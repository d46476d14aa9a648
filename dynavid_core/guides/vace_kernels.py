"""The inner loops of VACE's colouring."""

import numpy as np
from numba import njit
from numpy import float32 as f32

from ..flow.color_kernels import hue_sextants, slot

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

# Middlebury's wheel (Baker et al. 2007) takes these many steps from red to yellow, green, cyan, blue,
# magenta and back.
_STEPS = (15, 6, 4, 11, 13, 6)


def _wheel() -> np.ndarray:
    """[55, 3], as 255 minus each colour."""
    corners = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]])
    ramps = (
        255 * corners[i] + np.floor(255 * np.arange(steps) / steps)[:, None] * (corners[i + 1] - corners[i])
        for i, steps in enumerate(_STEPS)
    )
    return (255 - np.concatenate(list(ramps))).astype(np.float32)


_INK = _wheel()
_INK_SLOPE = np.diff(_INK, axis=0, append=_INK[:1])


@_kernel
def to_polar(flow: np.ndarray, lengths: np.ndarray, places: np.ndarray) -> None:
    """Each vector's length, and its place on the wheel if it points up. With no table, it vectorises."""
    for i in range(lengths.size):
        u, v = flow[slot(i, 0, 2)], flow[slot(i, 1, 2)]
        lengths[i] = np.sqrt(u * u + v * v)
        places[i] = hue_sextants(-u, abs(v)) * f32(9)


@_kernel
def paint(
    flow_bits: np.ndarray, lengths: np.ndarray, places: np.ndarray, inverse: f32, rgb: np.ndarray
) -> None:
    for i in range(lengths.size):
        # The wheel's ends differ, and the reference picks one by the sign of v, even when v is zero.
        place = places[i] if flow_bits[slot(i, 1, 2)] < 0 else f32(54) - places[i]
        step = np.uint32(min(max(place, f32(0)), f32(54)))
        between, strength = place - f32(step), lengths[i] * inverse
        for channel in range(3):
            ink = _INK[step, channel] + between * _INK_SLOPE[step, channel]
            rgb[slot(i, channel, 3)] = np.uint8(np.int32(f32(255) - strength * ink))
