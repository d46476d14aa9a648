"""Noise levels, and the shortcuts of the `fast` mode. Both hosts follow these rules."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

import torch

from ..clip import Clip
from .spec import Header

TIMESTEPS = 1000

Speed = Literal["paper", "fast"]
SPEED_NAMES: tuple[Speed, ...] = get_args(Speed)

Level = TypeVar("Level", float, torch.Tensor)


def shifted(level: Level, shift: float) -> Level:
    """A uniform noise level in 0..1, moved towards 1 by Wan's shift."""
    return shift * level / (1 + (shift - 1) * level)


@dataclass(frozen=True)
class Shortcuts:
    """Work that sampling may skip, at some cost in exactness. The defaults skip nothing."""

    cfg_share: float = 1.0
    """The negative pass runs only in this first share of the steps."""
    share_branch: bool = False
    """The negative pass takes the positive pass's hints."""
    branch_every: int = 1
    """Hints are computed at every nth step, and reused in between."""
    half_size_motion: bool = False
    """Stage 1 samples at half the width and height, if its checkpoints were trained for that."""

    def uses_cfg(self, step: int, steps: int) -> bool:
        return step < math.ceil(self.cfg_share * steps)

    def motion_clip(self, clip: Clip, *headers: Header) -> Clip:
        """The clip that stage 1 samples, given the headers of its model and branch."""
        if not (self.half_size_motion and all(header.half_size for header in headers)):
            return clip
        step = headers[0].transformer.side_multiple
        if clip.width % (2 * step) or clip.height % (2 * step):
            return clip
        return Clip(clip.width // 2, clip.height // 2, clip.frames, clip.fps)


SHORTCUTS: dict[Speed, Shortcuts] = {
    "paper": Shortcuts(),
    # The only shortcut that keeps mini's motion error within 10%: see docs/performance.md.
    "fast": Shortcuts(branch_every=2),
}


class HintMemory:
    """The branch's hints, kept between passes and steps as `Shortcuts` allows. One per sampling run."""

    def __init__(self, shortcuts: Shortcuts) -> None:
        self._shortcuts = shortcuts
        self._kept: dict[Hashable, tuple[int, list[torch.Tensor]]] = {}

    def hints(
        self,
        step: int,
        negative: bool,
        compute: Callable[[], Iterable[torch.Tensor]],
        window: Hashable = None,
    ) -> Iterable[torch.Tensor]:
        """The hints of one pass. A step's positive pass must ask before its negative pass."""
        shortcuts = self._shortcuts
        if not shortcuts.share_branch and shortcuts.branch_every == 1:
            return compute()
        key = (window, negative and not shortcuts.share_branch)
        if key not in self._kept or not 0 <= step - self._kept[key][0] < shortcuts.branch_every:
            # Dropped first, so that two sets are never alive together.
            self._kept.pop(key, None)
            self._kept[key] = (step, list(compute()))
        return self._kept[key][1]
