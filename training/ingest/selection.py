"""Which measured clips are kept."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from .manifest import Footage, Skip

_TOLERATED_REPEATS = 0.05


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
    return _sift(
        clips,
        lambda clip: (clip.flow_cycle_discrepancy or 0.0) <= limit,
        lambda clip: (
            f"Its cycle discrepancy of {clip.flow_cycle_discrepancy:.3g} px is above "
            f"percentile {percentile:g}, {limit:.3g} px."
        ),
    )


def in_motion_band(clips: Sequence[Footage], band: tuple[float, float]) -> tuple[list[Footage], list[Skip]]:
    low, high = np.percentile([clip.flow_magnitude_mean for clip in clips] or [0], band)
    return _sift(
        clips,
        lambda clip: low <= clip.flow_magnitude_mean <= high,
        lambda clip: (
            f"Its mean flow of {clip.flow_magnitude_mean:.3g} px is outside the band of "
            f"{low:.3g} to {high:.3g} px."
        ),
    )


def without_stutter(clips: Sequence[Footage]) -> tuple[list[Footage], list[Skip]]:
    """A repeated frame has no flow, which the cycle filter likes and a model would learn."""
    return _sift(
        clips,
        lambda clip: clip.repeats <= max(1, _TOLERATED_REPEATS * clip.frames),
        lambda clip: (
            f"It stutters: {clip.repeats} of its {clip.frames} frames repeat the one before. "
            "Export it at the rate that it was shot at, or use --keep-repeats."
        ),
    )


def _sift(
    clips: Sequence[M], passes: Callable[[M], bool], reason: Callable[[M], str]
) -> tuple[list[M], list[Skip]]:
    skips = [Skip(name=clip.name, reason=reason(clip)) for clip in clips if not passes(clip)]
    return list(filter(passes, clips)), skips
