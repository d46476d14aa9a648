"""Flow in the colours that Wan2.1-VACE was trained on."""

import numpy as np

from ..flow.field import Flow

# Each picture is scaled to its own longest vector, which would raise a still frame's noise to full colour.
STILL_BELOW = 0.05


def vace_picture(field: np.ndarray) -> np.ndarray:
    """uint8 [H, W, 3] on Middlebury's wheel. It is white if no vector reaches `STILL_BELOW` pixels."""
    from .vace_kernels import paint, to_polar

    flat = np.ascontiguousarray(field, np.float32).ravel()
    lengths, places = np.empty((2, flat.size // 2), np.float32)
    to_polar(flat, lengths, places)
    longest, picture = float(lengths.max()), np.empty((*field.shape[:2], 3), np.uint8)
    inverse = np.float32(1 / (longest + 1e-5) if longest >= STILL_BELOW else 0)
    paint(flat.view(np.int32), lengths, places, inverse, picture.ravel())
    return picture


def vace_frame(flow: Flow, frame: int) -> np.ndarray:
    """One of the T control frames, which show the fields f0, f0, f1, ..."""
    return vace_picture(flow.vectors[max(frame - 1, 0)])
