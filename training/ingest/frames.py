"""A clip's frames, from its video. Ingest and the cache both read them here, so they see the same ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.chain import pixel_grid
from dynavid_core.flow.estimate import Dis
from dynavid_core.pictures import cover
from dynavid_core.video import stream_video


class FrameReader:
    """Keeps its place, so that a long video's clips, asked for in order, cost one pass."""

    def __init__(self, video: Path, size: tuple[int, int]) -> None:
        self._video, self._size = video, size
        self._estimator = Dis()
        self._stream: Iterator[tuple[int, tuple[float, np.ndarray]]] = iter(())
        self._recent: dict[int, np.ndarray] = {}

    def read(self, numbers: Sequence[float]) -> np.ndarray:
        """uint8 [T, H, W, 3] at source frame numbers, which may be fractions."""
        frames = np.empty((len(numbers), self._size[1], self._size[0], 3), np.uint8)
        for frame, number in zip(frames, numbers, strict=True):
            frame[:] = self._frame(int(number))
            if share := number % 1:
                frame[:] = self._between(frame, self._frame(int(number) + 1), share)
        return frames

    def _frame(self, number: int) -> np.ndarray:
        if not self._recent or number < min(self._recent):
            self._stream, self._recent = enumerate(stream_video(self._video)), {}
        while number not in self._recent:
            if (decoded := next(self._stream, None)) is None:
                raise DynaVidError(f"{self._video.name} has no frame {number}. Ingest it again.")
            self._recent[decoded[0]] = decoded[1][1]
            self._recent.pop(decoded[0] - 2, None)
        return cover(self._recent[number], *self._size)

    def _between(self, first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
        """The nearer frame, moved along its flow. Blending both leaves ghosts where the flow is wrong."""
        import cv2

        near, far, distance = (first, second, share) if share <= 0.5 else (second, first, 1 - share)
        sources = pixel_grid(*self._size) - np.float32(distance) * self._estimator(near, far)
        return cv2.remap(near, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
