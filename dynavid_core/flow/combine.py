"""Two flows made into one. The second is first brought to the size and rate of the first."""

from dataclasses import replace

import numpy as np

from ..parallel import for_each_frame
from ..progress import Progress, no_progress
from .adjust import mask_at
from .edit import conformed_steps, frames_at, weighted
from .field import Flow

# A layer with no mask covers what is under it where it moves by more than this, in pixels per frame.
_MOVING = 0.05


def concatenate(first: Flow, second: Flow, progress: Progress = no_progress) -> Flow:
    """One after the other. The first one's last frame is the second one's first."""
    joint, rest = len(first.vectors), replace(first.clip, frames=max(frames_at(second, first.fps), 2))
    step_at, clip = conformed_steps(second, rest), replace(rest, frames=joint + rest.frames)
    shape = (clip.frames - 1, clip.height, clip.width)
    layers = {"vectors": np.empty((*shape, 2), np.float32)}
    if first.valid is not None or second.valid is not None:
        layers["valid"] = np.ones(shape, bool)
    if first.depth is not None and second.depth is not None:
        layers["depth"] = np.empty((clip.frames, *shape[1:]), np.float32)
    if first.occluded is not None and second.occluded is not None:
        layers["occluded"] = np.empty(shape, bool)

    def fill(t: int) -> None:
        source, at = (first, t) if t < joint else (step_at(t - joint), 0)
        for name, joined in layers.items():
            if (planes := getattr(source, name)) is not None:
                count = 2 if name == "depth" and t == shape[0] - 1 else 1
                joined[t : t + count] = planes[at : at + count]

    for_each_frame(fill, shape[0], progress)
    return Flow(fps=clip.fps, **layers)


def layer(
    under: Flow,
    over: Flow,
    masks: np.ndarray | None = None,
    *,
    add: bool = False,
    progress: Progress = no_progress,
) -> Flow:
    """`over` in place of `under`, or with `add` on top of it, where the masks are 1 (see `mask_at`).

    Without masks, `over` takes the place of `under` only where it moves.
    """
    step_at = conformed_steps(over, under.clip)
    vectors = np.empty_like(under.vectors)
    valid = None if under.valid is None else under.valid.copy()

    def fill(t: int) -> None:
        step = step_at(t)
        field = step.vectors[0]
        if masks is None:
            opacity = np.abs(field[..., 0]) + np.abs(field[..., 1]) > (0 if add else _MOVING)
        else:
            opacity = mask_at(masks, under, t) * (True if step.valid is None else step.valid[0])
        np.add(
            under.vectors[t], weighted(field if add else field - under.vectors[t], opacity), out=vectors[t]
        )
        if valid is not None:
            valid[t] |= opacity > 0

    for_each_frame(fill, len(vectors), progress)
    return Flow(vectors, under.fps, valid)
