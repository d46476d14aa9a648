"""Time-to-Move (Singer et al.): sampling starts from a warped guide, and is held to it for a few steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ..clip import SPACE_STRIDE, TIME_STRIDE
from ..errors import DynaVidError

if TYPE_CHECKING:
    from torch import Tensor

# A scheduled level within this share of its step from one of ours gives way to it. A step much
# shorter than the next costs a model call for nothing, and unsettles multistep solvers.
_GIVE_WAY = 1 / 3


@dataclass(frozen=True)
class Window:
    """Two noise levels. Sampling begins at `start`, and the trusted area is held until `release`."""

    start: float
    release: float

    def __post_init__(self) -> None:
        if not 0 < self.release <= self.start < 1:
            raise DynaVidError(
                f"Start noise {self.start:g} and release noise {self.release:g} do not fit: noise falls as "
                "sampling goes on. Keep both between 0 and 1, and the release no higher than the start."
            )

    def __str__(self) -> str:
        return f"noise {self.start:g} down to {self.release:g}"

    def changed(self, start: float, release: float) -> "Window":
        """With each level that is not 0. A level that is left alone gives way to the other."""
        return Window(start or max(self.start, release), release or min(self.release, start or 1))

    def skipped_by(self, levels: Sequence[float]) -> bool:
        """Whether one step of a schedule jumps the whole window."""
        return any(low < self.release < self.start < high for high, low in pairwise(levels))

    def fit(self, levels: Sequence[float], resumed: bool = False) -> list[float]:
        """A falling schedule, changed to begin at `start` and to pass through `release`.

        A `resumed` run carries on from another sampler's latent, so its first level stays.
        """
        if not resumed and (levels[0] < self.release or levels[-1] >= self.start):
            raise DynaVidError(
                f"The sampler runs from noise {levels[0]:.3g} to {levels[-1]:.3g}, which misses the guide's "
                f"window of {self}. Use the whole schedule, with denoise at 1, or move the window."
            )
        first = levels[0] if resumed else min(levels[0], self.start)
        ours = {first} | ({self.release} if levels[-1] < self.release < first else set())
        kept = {level for level in levels if level < first}
        for high, low in pairwise(levels):
            for own in ours:
                if low <= own <= high:
                    kept -= {level for level in (high, low) if abs(level - own) < _GIVE_WAY * (high - low)}
        return sorted(kept | ours | {levels[-1]}, reverse=True)


# Upstream's steps 3 and 7 of 50, at shift 5.
WAN_WINDOW = Window(0.987, 0.968)
# Chosen on tuning scenes. Mini never saw a fast figure, and undoes one that is released early.
MINI_WINDOW = Window(0.7, 0.15)


def cell_weights(masks: np.ndarray) -> np.ndarray:
    """float32 [t, h, w]: the mask's mean over each latent cell, so that a thin limb still counts."""
    frames, height, width = masks.shape
    rows = masks.reshape(frames, height // SPACE_STRIDE, SPACE_STRIDE, width).mean(axis=2)
    cells = rows.reshape(*rows.shape[:2], -1, SPACE_STRIDE).mean(axis=3)
    return np.concatenate([cells[:1], cells[1:].reshape(-1, TIME_STRIDE, *cells.shape[1:]).mean(axis=1)])


def held_steps(
    estimate: Callable[["Tensor", float], "Tensor"],
    noisy: "Tensor",
    levels: Sequence[float],
    guide: "Tensor",
    weights: "Tensor",
    on_step: Callable[[int, "Tensor", "Tensor"], object] = lambda step, clean, noisy: None,
) -> "Tensor":
    """Euler steps through `levels`, with the guide in place of the model's estimate of the clean latent.

    Where the weight is 1 this equals overwriting the latent with the guide under the starting noise.
    Unlike a blend of noisy latents, a weight in between loses none of the noise's variance.
    """
    for step, (level, next_level) in enumerate(pairwise(levels)):
        clean = estimate(noisy, level).lerp(guide, weights)
        on_step(step, clean, noisy)
        noisy = clean.lerp(noisy, next_level / level)
    return noisy
