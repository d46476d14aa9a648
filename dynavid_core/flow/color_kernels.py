"""The colour codes' inner loops: one branch-free float32 pass over flat arrays, so that they vectorise."""

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import uint64 as u64

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inline = njit(inline="always", fastmath=True, error_model="numpy")

# Odd-polynomial fit of atan(x) * 3 / pi on 0..1, highest power first; error under 1e-6.
_NODES = np.cos(np.linspace(0, np.pi / 2, 512, endpoint=False))
_ATAN = tuple(np.polyfit(_NODES**2, np.arctan(_NODES) * 3 / np.pi / _NODES, 6).astype(f32))


@_inline
def slot(pixel: int, channel: int, channels: int) -> u64:
    """A flat index. Signed, it would be checked for wrapping round, and the loop would not vectorise."""
    return u64(channels) * u64(pixel) + u64(channel)


@_inline
def hue_sextants(u: f32, v: f32) -> f32:
    """6 * (atan2(v, u) + pi) / 2 pi. libm's atan2 would not vectorise."""
    across, down = abs(u), abs(v)
    ratio = min(across, down) / max(across, down, f32(1e-30))
    square = ratio * ratio
    a, b, c, d, e, f, g = _ATAN
    angle = ratio * (
        (((((a * square + b) * square + c) * square + d) * square + e) * square + f) * square + g
    )
    angle = f32(1.5) - angle if down > across else angle
    angle = f32(3) - angle if u < 0 else angle
    return f32(3) - angle if v < 0 else f32(3) + angle


@_inline
def _from_hsv(hue: f32, saturation: f32, value: f32) -> tuple[f32, f32, f32]:
    chroma = value * saturation
    return (
        value - chroma * min(max(f32(2) - abs(hue - f32(3)), f32(0)), f32(1)),
        value - chroma * min(max(abs(hue - f32(2)) - f32(1), f32(0)), f32(1)),
        value - chroma * min(max(abs(hue - f32(4)) - f32(1), f32(0)), f32(1)),
    )


@_kernel
def encode_root(flow: np.ndarray, rgb: np.ndarray, scale: f32, darkest: f32) -> None:
    for i in range(flow.size // 2):
        u, v = flow[slot(i, 0, 2)], flow[slot(i, 1, 2)]
        root = np.sqrt(np.sqrt(u * u + v * v) / scale)
        value = max(f32(1) / max(root, f32(1)), darkest)
        colour = _from_hsv(hue_sextants(u, v), min(root, f32(1)), value)
        rgb[slot(i, 0, 3)], rgb[slot(i, 1, 3)], rgb[slot(i, 2, 3)] = colour


@_kernel
def encode_linear(flow: np.ndarray, rgb: np.ndarray, scale: f32, _darkest: f32) -> None:
    for i in range(flow.size // 2):
        u, v = flow[slot(i, 0, 2)], flow[slot(i, 1, 2)]
        colour = _from_hsv(hue_sextants(u, v), f32(1), min(np.sqrt(u * u + v * v) / scale, f32(1)))
        rgb[slot(i, 0, 3)], rgb[slot(i, 1, 3)], rgb[slot(i, 2, 3)] = colour


@_inline
def _direction(hue: f32) -> tuple[f32, f32]:
    """(cos, sin) of 2 pi * hue / 6 - pi, by the series of its quarter angle, doubled twice."""
    x = (hue - f32(3)) * f32(np.pi / 12)
    s = x * x
    sin = x * (f32(1) + s * (f32(-1 / 6) + s * (f32(1 / 120) + s * (f32(-1 / 5040) + s * f32(1 / 362880)))))
    cos = f32(1) + s * (f32(-1 / 2) + s * (f32(1 / 24) + s * (f32(-1 / 720) + s * f32(1 / 40320))))
    cos, sin = cos * cos - sin * sin, f32(2) * sin * cos
    return cos * cos - sin * sin, f32(2) * sin * cos


@_kernel
def decode(rgb: np.ndarray, flow: np.ndarray, scale: f32, darkest: f32, linear: bool) -> None:
    for i in range(rgb.size // 3):
        r = min(max(rgb[slot(i, 0, 3)], f32(0)), f32(1))
        g = min(max(rgb[slot(i, 1, 3)], f32(0)), f32(1))
        b = min(max(rgb[slot(i, 2, 3)], f32(0)), f32(1))
        value = max(r, g, b)
        chroma = value - min(r, g, b)
        # The paper's decoder has these epsilons, so that pure black reads as full saturation.
        spread = max(chroma, f32(1e-8))
        sector = f32(4) if b == value else f32(2) if g == value else f32(0)
        hue = sector + (r - g if b == value else b - r if g == value else g - b) / spread
        cos, sin = _direction(hue + f32(6) if hue < 0 else hue)
        root = (spread if value == 0 else chroma) / (max(value, f32(1e-8)) * max(value, darkest))
        speed = scale * (value if linear else root * root)
        flow[slot(i, 0, 2)], flow[slot(i, 1, 2)] = speed * cos, speed * sin
