"""Noise levels, and the shortcuts of the `fast` mode. Both hosts follow these rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, get_args

import torch

TIMESTEPS = 1000

Speed = Literal["paper", "fast"]
SPEED_NAMES: tuple[Speed, ...] = get_args(Speed)

Level = TypeVar("Level", float, torch.Tensor)
Value = TypeVar("Value")


def shifted(level: Level, shift: float) -> Level:
    """A uniform noise level in 0..1, moved towards 1 by Wan's shift."""
    return shift * level / (1 + (shift - 1) * level)


@dataclass(frozen=True)
class Shortcuts:
    """Work that sampling may reuse from an earlier step. The base's positive pass runs at every step."""

    branch_every: int = 1
    """The branch's hints for the positive pass are computed at every nth step."""
    guidance_every: int = 1
    """The negative pass runs at every nth step. In between, it is taken to differ as much as it last did."""

    def guidance_span(self, steps: int) -> int:
        """`guidance_every`, shortened to renew it three times: held for a whole run, it ruins the motion."""
        longest = max(1, 2 * steps // 5 // self.branch_every) * self.branch_every
        return min(self.guidance_every, longest)


SHORTCUTS: dict[Speed, Shortcuts] = {
    "paper": Shortcuts(),
    # The fastest setting that keeps mini's motion error within 10%: see docs/performance.md.
    "fast": Shortcuts(branch_every=2, guidance_every=8),
}


class _Held(Generic[Value]):
    """A value that is computed once in each span of `steps` steps.

    The spans are fixed, so that hints and guidance are renewed together even if a cache skips steps.
    """

    def __init__(self, steps: int) -> None:
        self._steps = steps
        self._kept: tuple[int, Value] | None = None

    def at(self, step: int, compute: Callable[[], Value]) -> Value:
        if self._kept is None or self._kept[0] != step // self._steps:
            # Dropped first, so that two are never alive together.
            self._kept = None
            self._kept = step // self._steps, compute()
        return self._kept[1]


class HintMemory:
    """The branch's hints, kept between the steps of one sampling run as `Shortcuts` allows."""

    def __init__(self, shortcuts: Shortcuts) -> None:
        self._keeps = shortcuts.branch_every > 1
        self._held = _Held[list[torch.Tensor]](shortcuts.branch_every)

    def hints(
        self, step: int, negative: bool, compute: Callable[[], Iterable[torch.Tensor]]
    ) -> Iterable[torch.Tensor]:
        return self._held.at(step, lambda: list(compute())) if self._keeps and not negative else compute()


class GuidanceMemory:
    """The negative pass's velocity, likewise."""

    def __init__(self, shortcuts: Shortcuts, steps: int) -> None:
        self._keeps = shortcuts.guidance_every > 1
        self._held = _Held[torch.Tensor](shortcuts.guidance_span(steps))

    def negative(
        self, step: int, positive: torch.Tensor, compute: Callable[[], torch.Tensor]
    ) -> torch.Tensor:
        return positive + self._held.at(step, lambda: compute() - positive) if self._keeps else compute()
