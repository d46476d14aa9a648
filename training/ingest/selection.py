"""Which measured clips are kept. Both thresholds are percentiles of the dataset itself."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np

from .manifest import Footage, Skip


class Measured(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def flow_cycle_discrepancy(self) -> float | None: ...


M = TypeVar("M", bound=Measured)


def consistent(clips: Sequence[M], percentile: float) -> tuple[list[M], list[Skip]]:
    """The paper's cycle-consistency filter. A clip with no backward flow has no figure, and is kept."""
    known = [clip.flow_cycle_discrepancy for clip in clips if clip.flow_cycle_discrepancy is not None]
    limit = np.percentile(known, percentile) if known else 0.0
    kept, skips = [], []
    for clip in clips:
        if (value := clip.flow_cycle_discrepancy or 0.0) <= limit:
            kept.append(clip)
        else:
            reason = (
                f"Its cycle discrepancy of {value:.3g} px is above percentile {percentile:g}, {limit:.3g} px."
            )
            skips.append(Skip(name=clip.name, reason=reason))
    return kept, skips


def in_motion_band(clips: Sequence[Footage], band: tuple[float, float]) -> tuple[list[Footage], list[Skip]]:
    low, high = np.percentile([clip.flow_magnitude_mean for clip in clips] or [0], band)
    kept, skips = [], []
    for clip in clips:
        if low <= (value := clip.flow_magnitude_mean) <= high:
            kept.append(clip)
        else:
            reason = f"Its mean flow of {value:.3g} px is outside the band of {low:.3g} to {high:.3g} px."
            skips.append(Skip(name=clip.name, reason=reason))
    return kept, skips
