"""Following points through flow, frame after frame, behind other surfaces and out again."""

import numpy as np

from ..frozen import frozen
from ..progress import Progress, no_progress
from .field import Flow

# A point is sure while it is thought to be within this many pixels of its true place.
SURE = np.float32(2)


def plane_at(planes: np.ndarray | None, frame: int, dtype: type = np.float32) -> np.ndarray:
    """One frame of a flow's optional pass, as the kernels take it: read-only, and with no rows if absent."""
    return frozen(np.empty((0, 0), dtype), dtype) if planes is None else planes[frame]


def pixel_grid(width: int, height: int) -> np.ndarray:
    """float32 [H, W, 2]: each pixel's (column, row)."""
    grid = np.empty((height, width, 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(width), np.arange(height)[:, None]
    return grid


def pulled_back(plane: np.ndarray, field: np.ndarray) -> np.ndarray:
    """What a plane of the next frame holds where each pixel lands."""
    import cv2

    ends = pixel_grid(field.shape[1], field.shape[0]) + field
    return cv2.remap(plane, ends, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def pick(plane: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The values of [H, W] at the pixels nearest to [..., 2] (column, row) positions."""
    height, width = plane.shape
    columns = np.clip(positions[..., 0] + 0.5, 0, width - 1).astype(np.int32)
    return plane.take(np.clip(positions[..., 1] + 0.5, 0, height - 1).astype(np.int32) * width + columns)


class Points:
    """Surface points that start on one frame of a flow. Positions are (column, row), with centres whole.

    A point that is covered, or whose motion is unknown, coasts at its last velocity until the flow
    under it looks like its own again.
    """

    def __init__(self, flow: Flow, positions: np.ndarray, frame: int = 0) -> None:
        from . import chain_kernels as kernels

        self._flow, self.frame = flow, frame
        self.state = np.zeros((positions.size // 2, kernels.COLUMNS), np.float32)
        self.state[:, :2] = positions.reshape(-1, 2)
        kernels.begin(self.state, flow.vectors[frame], plane_at(flow.depth, frame))
        self._read_frame(0.0, frame)

    @property
    def positions(self) -> np.ndarray:
        return self.state[:, :2]

    @property
    def velocities(self) -> np.ndarray:
        return self.state[:, 2:4]

    @property
    def visible(self) -> np.ndarray:
        """In the picture, uncovered, and sure of its place."""
        from .chain_kernels import DRIFT, HIDDEN_FOR

        _, height, width, _ = self._flow.vectors.shape
        x, y = self.positions.T
        inside = (x >= -0.5) & (x < width - 0.5) & (y >= -0.5) & (y < height - 0.5)
        return inside & (self.state[:, HIDDEN_FOR] == 0) & (self.state[:, DRIFT] < SURE)

    def advance(self) -> None:
        """Go on to the next frame."""
        from .chain_kernels import HIDDEN_FOR

        self.frame += 1
        if self.frame < len(self._flow.vectors):
            self._read_frame(1.0, self.frame - 1)
            return
        # The last frame has no field that could show what covers what.
        if self._flow.occluded is not None:
            self.state[:, HIDDEN_FOR] += pick(self._flow.occluded[-1], self.positions)
        self.state[:, :2] += self.velocities

    def _read_frame(self, share: float, last: int) -> None:
        from .chain_kernels import advance

        flow, frame = self._flow, self.frame
        occluded = plane_at(flow.occluded if share else None, last, np.bool_)
        advance(
            self.state, np.float32(share),
            flow.vectors[frame], plane_at(flow.depth, frame), plane_at(flow.valid, frame, np.bool_),
            flow.vectors[last], plane_at(flow.depth, last), occluded,
        )  # fmt: skip


def track_points(
    flow: Flow, starts: np.ndarray, progress: Progress = no_progress
) -> tuple[np.ndarray, np.ndarray]:
    """(float32 [T, N, 2], visible bool [T, N]) for [N, 2] points of frame 0. Pixel centres are halves."""
    frames = flow.clip.frames
    points = Points(flow, np.asarray(starts, np.float32) - 0.5)
    tracks, visible = np.empty((frames, len(starts), 2), np.float32), np.empty((frames, len(starts)), bool)
    for frame in range(frames):
        if frame:
            points.advance()
        tracks[frame], visible[frame] = points.positions + 0.5, points.visible
        progress(frame + 1, frames)
    return tracks, visible


def usual_vector(field: np.ndarray) -> np.ndarray:
    """The median of an [H, W, 2] field, which is the background's motion in most shots."""
    step = max(1, min(field.shape[:2]) // 32)
    return np.median(field[::step, ::step], axis=(0, 1))


def origins(field: np.ndarray, share: float, depth: np.ndarray | None = None) -> np.ndarray:
    """[H, W, 2]: the (column, row) that each pixel's surface left, `share` of the way through a field."""
    from . import chain_kernels as kernels

    if depth is None:
        # What moves unlike most of the picture is usually in front of it.
        own = field - np.tile(usual_vector(field), (field.shape[1], 1))
        priority = np.abs(own[..., 0]) + np.abs(own[..., 1])
    else:
        priority = 1 / np.maximum(depth, np.float32(1e-12))
    return kernels.origins(field, np.float32(share), priority)
