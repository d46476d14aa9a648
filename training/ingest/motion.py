"""A clip's flow, estimated or read from files, and the figures by which clips are kept."""

import pickle
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow import edit
from dynavid_core.flow.chain import pixel_grid
from dynavid_core.flow.estimate import Dis, Estimator, Raft
from dynavid_core.flow.field import Flow
from dynavid_core.flow.files import FLOW_SUFFIXES, read_flow

from .manifest import FlowSource


@lru_cache(maxsize=1)
def load_estimator(source: FlowSource, device: torch.device) -> Estimator:
    if source.estimator == "dis":
        return Dis()
    from safetensors import SafetensorError
    from safetensors.torch import load_file
    from torchvision.models import optical_flow

    try:
        if source.path is None:
            weights = optical_flow.Raft_Large_Weights.DEFAULT.get_state_dict(
                check_hash=True, weights_only=True
            )
        elif source.path.suffix == ".safetensors":
            weights = load_file(source.path)
        else:
            weights = torch.load(source.path, "cpu", weights_only=True)
        # Only the large network upsamples with a learnt mask.
        is_large = any(key.startswith("mask_predictor") for key in weights)
        model = optical_flow.raft_large() if is_large else optical_flow.raft_small()
        model.load_state_dict(weights)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError, SafetensorError) as error:
        raise DynaVidError(
            f"RAFT's weights did not load ({error!s:.100}). Give a file of torchvision's with "
            "--raft-weights, or use --estimator dis, which needs none."
        ) from None
    return Raft(model.to(device).eval())


def find_flow(stem: Path) -> Path | None:
    """The flow file with this name and any flow suffix, or a folder of numbered ones."""
    names = [stem, *(stem.with_name(stem.name + suffix) for suffix in FLOW_SUFFIXES)]
    return next((name for name in names if name.exists()), None)


def read_video_flow(path: Path, width: int, height: int, frames: int) -> Flow:
    """Precomputed flow between a whole video's frames, at any scale."""
    flow = read_flow(path)
    own, fields = flow.clip, flow.vectors
    if abs(own.width * height / (own.height * width) - 1) > 0.03:
        raise DynaVidError(
            f"{path.name} is {own.width}x{own.height}, which is not the shape of the upright "
            f"{width}x{height} video. Compute flow on whole, upright frames."
        )
    if len(fields) == frames > 2:
        # One field is padding: zeros or a copy. Guessing its end would shift the flow by a frame.
        front, back = (
            not fields[a].any() or np.array_equal(fields[a], fields[b]) for a, b in ((0, 1), (-1, -2))
        )
        if front != back:
            return edit.trim(flow, frames, start=int(front))
    if own.frames != frames:
        raise DynaVidError(
            f"{path.name} has {len(fields)} fields, but the video's {frames} frames need "
            f"{frames - 1}. Give one for each pair of neighbouring frames."
        )
    return flow


def clip_flow(flow: Flow, numbers: Sequence[float], clip: Clip) -> Flow:
    """A whole video's flow, chained between the source frames that a clip shows."""
    first = int(numbers[0])
    used = edit.trim(flow, min(int(numbers[-1]) + 2, flow.clip.frames) - first, first)
    return edit.resample(edit.cover(used, clip.width, clip.height), np.subtract(numbers, first), clip.fps)


def cycle_discrepancy(forward: np.ndarray, backward: np.ndarray) -> float:
    """The mean of |F(p) + B(p + F(p))| in pixels, over the points that stay in view."""
    import cv2

    height, width, _ = forward.shape
    ends = pixel_grid(width, height) + forward
    inside = (ends >= -0.5).all(axis=2) & (ends[..., 0] < width - 0.5) & (ends[..., 1] < height - 0.5)
    back = cv2.remap(backward, ends, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    errors = lengths(forward + back)
    return float((errors[inside] if inside.any() else errors).mean())


def lengths(field: np.ndarray) -> np.ndarray:
    return np.hypot(field[..., 0], field[..., 1])
