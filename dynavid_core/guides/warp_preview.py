"""A flow as a video to look at: colours, arrows, or a still pushed along it."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np

from ..errors import DynaVidError
from ..flow.chain import SURE, pixel_grid
from ..flow.colors import ColorCode
from ..flow.edit import resize, scale_field
from ..flow.field import Flow
from ..flow.measure import sample_speeds, summarise
from ..parallel import map_frames
from ..pictures import cover, to_uint8
from ..progress import Progress, no_progress
from .warp import warped_frames

View = Literal["auto", "colors", "arrows", "still"]
VIEWS: tuple[View, ...] = get_args(View)

_ARROWS_ACROSS = 28
_SMALLEST_ARROW_PICTURE = 512
_SUBPIXEL_BITS = 4


class Preview:
    """Iterate for uint8 [H, W, 3] frames, then read `text`. "auto" is the still, or else colours."""

    def __init__(
        self,
        flow: Flow,
        view: View = "auto",
        still: np.ndarray | None = None,
        longest_side: int = 0,
        progress: Progress = no_progress,
    ) -> None:
        if view not in VIEWS:
            raise DynaVidError(f"View {view!r} is unknown. Use one of {', '.join(VIEWS)}.")
        if view == "still" and still is None:
            raise DynaVidError("The still view has no picture to push. Give one, or choose colors or arrows.")
        self._flow, self._progress, self._coverage = flow, progress, list[float]()
        self._view = view if view != "auto" else "colors" if still is None else "still"
        clip = flow.clip
        side = max(clip.width, clip.height)
        factor = min(1, (longest_side or side) / side)
        if self._view == "arrows":
            factor = max(factor, _SMALLEST_ARROW_PICTURE / side)
        self._size = max(1, round(clip.width * factor)), max(1, round(clip.height * factor))
        self._still = None if still is None else cover(to_uint8(still), *self._size)
        self._fast = max(float(np.percentile(sample_speeds(flow)[0], 99)), 0.1) * factor

    def __iter__(self) -> Iterator[np.ndarray]:
        if self._view == "still" and self._still is not None:
            return self._pushed(self._still)
        return map_frames(self.draw, len(self._flow.vectors), self._progress)

    def draw(self, t: int) -> np.ndarray:
        """Field t as arrows or colours. The pushed still can be had only in order."""
        return self._arrows(t) if self._view == "arrows" else self._colors(t)

    @property
    def text(self) -> str:
        if not self._coverage:
            return summarise(self._flow)
        return (
            f"{summarise(self._flow)} The still covers {np.mean(self._coverage):.0%} of the video and "
            f"{self._coverage[-1]:.0%} of its last frame. The rest is dimmed: a model must invent it."
        )

    def _pushed(self, still: np.ndarray) -> Iterator[np.ndarray]:
        import cv2

        self._coverage.clear()
        clip = self._flow.clip
        # A copy of the flow that is only a little smaller would cost more memory and time than it saves.
        flow = resize(self._flow, *self._size) if 2 * self._size[0] <= clip.width else self._flow
        for picture, doubt in warped_frames(still, flow, draft=True):
            # Lone pixels are strays, whether drawn or missed.
            shown = cv2.medianBlur((doubt < SURE).view(np.uint8), 3)
            self._coverage.append(np.count_nonzero(shown) / shown.size)
            self._progress(len(self._coverage), clip.frames)
            # Shrinking and enlarging blurs the guesses, so that the eye goes to the still.
            rest = cv2.resize(cv2.blur(picture[::8, ::8], (3, 3)) // 2 + np.uint8(16), shown.shape[::-1])
            yield cv2.resize(cv2.copyTo(picture, shown, rest), self._size)

    def _colors(self, t: int) -> np.ndarray:
        field = scale_field(self._flow.vectors[t], *self._size)
        return to_uint8(ColorCode("wide", self._fast).encode(field[None])[0])

    def _arrows(self, t: int) -> np.ndarray:
        """The fastest arrows are a little longer than their spacing, whatever the speed."""
        import cv2

        picture = (self._colors(t) if self._still is None else self._still) // 3
        spacing = max(self._size) // _ARROWS_ACROSS
        lattice = np.s_[spacing // 2 :: spacing, spacing // 2 :: spacing]
        tails = pixel_grid(*self._size)[lattice].reshape(-1, 2)
        shafts = scale_field(self._flow.vectors[t], *self._size)[lattice].reshape(-1, 2) / self._fast
        shafts *= 1.2 * spacing / np.maximum(np.linalg.norm(shafts, axis=1, keepdims=True) / 2, 1)
        tips, sideways = tails + shafts, shafts[:, ::-1] * [0.18, -0.18]
        barbs = tips - 0.3 * shafts
        strokes = np.stack([tails, tips, barbs + sideways, tips, barbs - sideways], axis=1)
        fixed = list((strokes * 2**_SUBPIXEL_BITS).astype(np.int32))
        return cv2.polylines(picture, fixed, False, (255, 255, 255), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
