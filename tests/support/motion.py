"""Small pictures and flows whose motion is known."""

import cv2
import numpy as np

from dynavid_core.flow.field import Flow


def texture(width, height, seed=0):
    """uint8 [H, W, 3] with detail everywhere, and smooth enough to survive a codec."""
    coarse = np.random.default_rng(seed).integers(
        256, size=(height // 6 + 2, width // 6 + 2, 3), dtype=np.uint8
    )
    coarse = coarse[..., :1] // 4 * 3 + coarse // 8
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def sliding_frames(count, step, width=160, height=128):
    """uint8 [T, H, W, 3] whose content moves by whole pixels (dx, dy) a frame."""
    margin = count * max(map(abs, step))
    world = texture(width + 2 * margin, height + 2 * margin)
    corners = [(margin - t * step[0], margin - t * step[1]) for t in range(count)]
    return np.stack([world[y : y + height, x : x + width] for x, y in corners])


def steady_flow(frames, vector, width=48, height=32, fps=24.0):
    return Flow(np.broadcast_to(np.float32(vector), (frames - 1, height, width, 2)), fps)


def square_flow(frames=6, square=(3, 0), background=(0, 0), width=96, height=64, depth=False):
    """(flow, masks [T, H, W]) of a 16-pixel square that starts at (16, 24), in front of a background."""
    masks = np.zeros((frames, height, width), bool)
    for t, mask in enumerate(masks):
        left, top = 16 + t * square[0], 24 + t * square[1]
        mask[top : top + 16, left : left + 16] = True
    vectors = np.where(masks[:-1, ..., None], square, background)
    return Flow(vectors, depth=np.where(masks, 2, 6) if depth else None), masks
