"""Two flows made into one. The second is first brought to the size and rate of the first."""

from dataclasses import replace

import numpy as np

from ..progress import Progress, no_progress
from .adjust import mask_at
from .edit import conform, frames_at, stacked
from .field import Flow

# A layer with no mask covers what is under it where it moves by more than this, in pixels per frame.
_MOVING = 0.05


def concatenate(first: Flow, second: Flow, progress: Progress = no_progress) -> Flow:
    """One after the other. The first one's last frame is the second one's first."""
    second = conform(second, replace(first.clip, frames=max(frames_at(second, first.fps), 2)), progress)
    replace(first.clip, frames=first.clip.frames + len(second.vectors))
    valid = depth = occluded = None
    if first.valid is not None or second.valid is not None:
        valid = np.concatenate([_known(first), _known(second)])
    if first.depth is not None and second.depth is not None:
        depth = np.concatenate([first.depth[:-1], second.depth])
    if first.occluded is not None and second.occluded is not None:
        occluded = np.concatenate([first.occluded, second.occluded])
    return Flow(np.concatenate([first.vectors, second.vectors]), first.fps, valid, depth, occluded)


def layer(
    under: Flow,
    over: Flow,
    masks: np.ndarray | None = None,
    *,
    add: bool = False,
    progress: Progress = no_progress,
) -> Flow:
    """`over` in place of `under`, or with `add` on top of it, where the masks are 1 (see `mask_at`).

    Without masks that is where `over` is known if some of it is not, and otherwise where it moves.
    """
    over = conform(over, under.clip, progress)

    def opacity(t: int) -> np.ndarray:
        if masks is not None:
            return mask_at(masks, under, t) * _known(over)[t]
        if add or over.valid is not None:
            return _known(over)[t]
        return np.abs(over.vectors[t, ..., 0]) + np.abs(over.vectors[t, ..., 1]) > _MOVING

    def field(t: int) -> np.ndarray:
        change = over.vectors[t] if add else over.vectors[t] - under.vectors[t]
        return under.vectors[t] + change * opacity(t)[..., None]

    vectors = stacked(field, under.vectors.shape, np.float32, progress)
    if under.valid is None:
        return Flow(vectors, under.fps)
    return Flow(
        vectors, under.fps, stacked(lambda t: _known(under)[t] | (opacity(t) > 0), vectors.shape[:3], bool)
    )


def _known(flow: Flow) -> np.ndarray:
    return np.broadcast_to(True, flow.vectors.shape[:3]) if flow.valid is None else flow.valid
