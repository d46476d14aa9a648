"""IMAGE and MASK tensors to numpy and back. Float32 data is shared, not copied: never write to it."""

import numpy as np
import torch


def from_image(image: torch.Tensor) -> np.ndarray:
    """An IMAGE as float32 [N, H, W, 3] in 0..1. Alpha is dropped, and grey is spread."""
    return _to_numpy(image[..., :3].expand(-1, -1, -1, 3))


def from_mask(mask: torch.Tensor) -> np.ndarray:
    """A MASK as float32 [N, H, W] in 0..1."""
    return _to_numpy(mask.reshape(-1, *mask.shape[-2:]))


def to_image(frames: np.ndarray) -> torch.Tensor:
    """An IMAGE from [N, H, W, 3] or [H, W, 3], uint8 or float in 0..1."""
    return _to_tensor(frames).reshape(-1, *frames.shape[-3:])


def to_mask(masks: np.ndarray) -> torch.Tensor:
    """A MASK from [N, H, W] or [H, W]: bool, uint8, or float in 0..1."""
    return _to_tensor(masks).reshape(-1, *masks.shape[-2:])


def _to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32).numpy()


def _to_tensor(array: np.ndarray) -> torch.Tensor:
    if array.dtype == np.uint8:
        return torch.from_numpy(np.divide(array, 255, dtype=np.float32))
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"]))
