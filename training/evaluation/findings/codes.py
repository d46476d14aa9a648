"""What each colour code loses on a round trip through a VAE."""

from dataclasses import replace

import numpy as np
import torch

from dynavid_core.clip import Clip
from dynavid_core.flow.colors import ColorCode, estimate_scale
from dynavid_core.flow.edit import reframe, trim
from dynavid_core.flow.field import Flow
from dynavid_core.progress import Progress, no_progress

from ..any_vae import AnyVae
from ..finding import Cell, Finding
from ..intervals import bootstrap, mean_interval
from .flows import FlowSet

_SIDE_MULTIPLE = 32


def codes_finding(
    vae: AnyVae,
    flows: FlowSet,
    frames: int,
    scale: float = 0,
    name: str = "codes",
    progress: Progress = no_progress,
) -> Finding:
    """`frames` are taken from the middle of each clip. A `scale` of 0 is the clips' own 99th percentile."""
    if vae.takes_video:
        Clip(_SIDE_MULTIPLE, _SIDE_MULTIPLE, frames).check_fits(_SIDE_MULTIPLE)
    clips = [_middle(flow, frames) for flow in flows]
    scale = scale or estimate_scale(clip.vectors for clip in clips)
    errors = []
    for done, flow in enumerate(clips, 1):
        root = ColorCode("paper", scale)
        codes = {
            "Square root (the paper's)": root,
            "Wide (ours)": replace(root, name="wide"),
            "Linear (VideoJAM's)": ColorCode.for_size("linear", flow.clip.width, flow.clip.height),
        }
        errors.append([_errors(vae, code, flow, scale) for code in codes.values()])
        progress(done, len(clips))
    by_code = np.array(errors).transpose(1, 2, 0)
    rows: list[list[Cell]] = [
        [label, *map(mean_interval, own), bootstrap(np.column_stack([own[0], by_code[0, 0]]), _ratio)]
        for label, own in zip(codes, by_code, strict=True)
    ]
    columns = {"Code": "", "MSE (px²)": ".3f"} | dict.fromkeys(
        ("End-point error (px)", "Up to the scale (px)", "Above the scale (px)", "MSE / square root's"), ".2f"
    )
    method = f"{vae.name}, on the middle {frames} frames of {flows}, with a scale of {scale:.1f} px."
    return Finding(name, method, columns, rows)


def _middle(flow: Flow, frames: int) -> Flow:
    """A copy, so that the rest of the clip is freed."""
    clip = flow.clip
    width, height = (max(side - side % _SIDE_MULTIPLE, _SIDE_MULTIPLE) for side in (clip.width, clip.height))
    kept = trim(flow, frames, max(clip.frames - frames, 0) // 2)
    kept = reframe(kept, ((clip.width - width) // 2, (clip.height - height) // 2, width, height))
    return Flow(kept.vectors.copy(), kept.fps, None if kept.valid is None else kept.valid.copy())


def _errors(vae: AnyVae, code: ColorCode, flow: Flow, scale: float) -> list[float]:
    # As in training, a video starts with a picture of no motion.
    blank = np.zeros_like(flow.vectors[: int(vae.takes_video)])
    pictures = code.encode(np.concatenate([blank, flow.vectors]))
    returned = code.decode(vae.round_trip(torch.from_numpy(pictures))[len(blank) :].numpy())
    known = np.ones(flow.vectors.shape[:3], bool) if flow.valid is None else flow.valid
    misses = np.linalg.norm(returned - flow.vectors, axis=-1)[known]
    fast = np.linalg.norm(flow.vectors, axis=-1)[known] > scale
    # The mean square is over both components, as a loss function takes it.
    parts = (misses**2 / 2, misses, misses[~fast], misses[fast])
    return [float(part.mean()) if part.size else np.nan for part in parts]


def _ratio(pairs: np.ndarray) -> float:
    return pairs[:, 0].mean() / pairs[:, 1].mean()
