"""Changing a flow's size, length and rate. Vectors stay in pixels per frame of the result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..parallel import for_each_frame
from ..pictures import cover_box, scale, size_from
from ..progress import Progress, no_progress
from .chain import Points, origins, pick, pixel_grid
from .field import Flow

Box = tuple[int, int, int, int]
"""(left, top, width, height) in pixels."""

# Rates such as 30000/1001 are stored rounded, so times this close to a frame are that frame.
_SAME_FRAME = 1e-3
# Points are followed a band of rows at a time, which stays in the processor's cache.
_BAND_PIXELS = 2**15


def scale_field(field: np.ndarray, width: int, height: int) -> np.ndarray:
    """Stretch one [H, W, 2] field, and its vectors with it."""
    if field.shape[:2] == (height, width):
        return field
    factors = np.array([width / field.shape[1], height / field.shape[0]], np.float32)
    return scale(field, width, height) * np.tile(factors, (width, 1))


def stacked(
    make: Callable[[int], np.ndarray], shape: tuple[int, ...], dtype: type, progress: Progress = no_progress
) -> np.ndarray:
    """An array whose slice t is make(t), filled on all cores."""
    result: np.ndarray = np.empty(shape, dtype)
    for_each_frame(lambda t: np.copyto(result[t], make(t)), shape[0], progress)
    return result


def weighted(field: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[H, W, 2] times [H, W]. Broadcasting along an axis of two would be several times slower."""
    return (field.view(np.complex64) * weights.astype(np.float32, copy=False)[..., None]).view(np.float32)


def resize(flow: Flow, width: int, height: int, progress: Progress = no_progress) -> Flow:
    """Stretch to a size."""
    return reframe(flow, None, (width, height), stretch=True, progress=progress)


def cover(flow: Flow, width: int, height: int, progress: Progress = no_progress) -> Flow:
    """Scale to cover a size, and crop the centre, as `pictures.cover` does to frames."""
    return reframe(flow, None, (width, height), progress=progress)


def reframe(
    flow: Flow,
    box: Box | None = None,
    size: tuple[int, int] = (0, 0),
    *,
    stretch: bool = False,
    flip: tuple[bool, bool] = (False, False),
    progress: Progress = no_progress,
) -> Flow:
    """Crop to `box`, cover or stretch to `size` (see `pictures.size_from`), and mirror (across, down)."""
    clip = flow.clip
    left, top, box_width, box_height = box or (0, 0, clip.width, clip.height)
    if not (0 <= left < left + box_width <= clip.width and 0 <= top < top + box_height <= clip.height):
        raise DynaVidError(
            f"A crop of {box_width}x{box_height} at ({left}, {top}) is not a part of the "
            f"{clip.width}x{clip.height} flow. Keep at least one pixel, and stay inside it."
        )
    width, height = size_from(box_width, box_height, *size)
    Clip(width, height, clip.frames)
    if not stretch:
        inset_left, inset_top, box_width, box_height = cover_box(box_width, box_height, width, height)
        left, top = left + inset_left, top + inset_top
    if (box_width, box_height) == (width, height) == (clip.width, clip.height) and not any(flip):
        return flow
    window = np.s_[top : top + box_height, left : left + box_width]
    across, down = (-1 if flipped else 1 for flipped in flip)

    def sampled(planes: np.ndarray | None) -> np.ndarray | None:
        if planes is None:
            return None
        return stacked(
            lambda t: scale(planes[t][window], width, height, nearest=True)[::down, ::across],
            (len(planes), height, width),
            planes.dtype.type,
        )

    def field(t: int) -> np.ndarray:
        vectors = scale_field(flow.vectors[t][window], width, height)
        if flow.valid is not None and not (valid := flow.valid[t][window]).all():
            # Unknown vectors are zeros, which must not slow their neighbours down.
            known = scale(valid.astype(np.float32), width, height)
            vectors = weighted(vectors, scale(valid, width, height) / np.maximum(known, 1e-6))
        if not any(flip):
            return vectors
        # Adding zero clears the sign of -0, which VACE's colour wheel would read.
        return vectors[::down, ::across] * np.tile(np.array([across, down], np.float32), (width, 1)) + 0

    vectors = stacked(field, (clip.frames - 1, height, width, 2), np.float32, progress)
    return Flow(vectors, flow.fps, sampled(flow.valid), sampled(flow.depth), sampled(flow.occluded))


def trim(flow: Flow, frames: int | None = None, start: int = 0) -> Flow:
    """`frames` frames from frame `start`, or all the rest. The result shares the flow's memory."""
    total = flow.clip.frames
    frames = total - start if frames is None else frames
    if start < 0 or frames < 2 or start + frames > total:
        raise DynaVidError(
            f"The motion has {total} frames, so it cannot give {frames} from frame {start}. "
            f"Keep at least 2, and end by frame {total - 1}."
        )
    if frames == total:
        return flow
    fields, pictures = slice(start, start + frames - 1), slice(start, start + frames)
    return Flow(
        flow.vectors[fields],
        flow.fps,
        None if flow.valid is None else flow.valid[fields],
        None if flow.depth is None else flow.depth[pictures],
        None if flow.occluded is None else flow.occluded[fields],
    )


def frames_at(flow: Flow, fps: float, speed: float = 1.0) -> int:
    """How many frames the flow fills at another rate."""
    return math.floor((len(flow.vectors) + _SAME_FRAME) * fps / (flow.fps * speed)) + 1


def _check_length(flow: Flow, fps: float, frames: int, speed: float = 1.0) -> None:
    if not 2 <= frames <= (available := frames_at(flow, fps, speed)):
        raise DynaVidError(
            f"The motion has {flow.clip.frames} frames at {flow.fps:g} fps, which is {available} at {fps:g} "
            f"fps, but {frames} are needed. Use a length from 2 to {available}, or a longer or slower motion."
        )


def retime(
    flow: Flow, fps: float, frames: int | None = None, speed: float = 1.0, progress: Progress = no_progress
) -> Flow:
    """The same motion at another rate, played `speed` times as fast, for `frames` frames or all it has."""
    if not (0 < speed < math.inf and 0 < fps < math.inf):
        raise DynaVidError(f"Speed {speed:g} at {fps:g} fps is not possible. Use numbers above 0.")
    frames = max(frames_at(flow, fps, speed), 2) if frames is None else frames
    _check_length(flow, fps, frames, speed)
    replace(flow.clip, frames=frames, fps=fps)
    return resample(flow, np.arange(frames) * (flow.fps * speed / fps), fps, progress)


def stretch_time(flow: Flow, frames: int, fps: float, progress: Progress = no_progress) -> Flow:
    """All of the motion in this many frames."""
    if frames < 2:
        raise DynaVidError(f"Motion needs at least 2 frames, not {frames}. Use a greater length.")
    replace(flow.clip, frames=frames, fps=fps)
    return resample(flow, np.linspace(0, len(flow.vectors), frames), fps, progress)


def resample(
    flow: Flow, moments: Sequence[float] | np.ndarray, fps: float, progress: Progress = no_progress
) -> Flow:
    """A flow whose frames fall at these increasing, fractional frame numbers, made by chaining vectors."""
    clip = replace(flow.clip, frames=len(moments), fps=fps)
    whole = np.round(moments)
    at = np.minimum(np.where(np.abs(moments - whole) <= _SAME_FRAME, whole, moments), len(flow.vectors))
    if np.array_equal(at, int(at[0]) + np.arange(clip.frames)):
        same = trim(flow, clip.frames, int(at[0]))
        return same if fps == flow.fps else replace(same, fps=fps)

    shape = (clip.frames - 1, clip.height, clip.width)
    vectors = np.empty((*shape, 2), np.float32)
    valid, occluded = (
        None if mask is None else np.empty(shape, bool) for mask in (flow.valid, flow.occluded)
    )
    depth = None if flow.depth is None else np.empty((clip.frames, *shape[1:]), np.float32)
    grid, rows = pixel_grid(clip.width, clip.height), _BAND_PIXELS // clip.width

    def fill(index: int) -> None:
        frame, share = int(at[index]), float(at[index] % 1)
        own_depth = None if flow.depth is None else flow.depth[frame]
        starts = origins(flow.vectors[frame], share, own_depth) if share else grid
        if depth is not None and own_depth is not None:
            depth[index] = pick(own_depth, starts) if share else own_depth
        if index == len(vectors):
            return
        for top in range(0, clip.height, rows):
            band = np.s_[index, top : top + rows]
            moved, unknown, covered = _follow(flow, starts[band[1]], at[index], at[index + 1])
            vectors[band] = moved
            if valid is not None:
                valid[band] = ~unknown
            if occluded is not None:
                occluded[band] = covered

    for_each_frame(fill, clip.frames - (depth is None), progress)
    return Flow(vectors, fps, valid, depth, occluded)


def _follow(flow: Flow, starts: np.ndarray, start: float, end: float) -> tuple[np.ndarray, ...]:
    """(move, whether it is unknown, whether it gets covered) between two moments, for [h, w, 2] points."""
    points = Points(flow, starts, min(int(start), len(flow.vectors) - 1))
    # As complex numbers, because NumPy is slow along an axis of two.
    moved = np.float32(-(start % 1)) * points.velocities.view(np.complex64)[:, 0]
    unknown, covered = np.zeros((2, len(moved)), bool)
    while True:
        moved += np.float32(min(end - points.frame, 1)) * points.velocities.view(np.complex64)[:, 0]
        if flow.valid is not None:
            unknown |= ~pick(flow.valid[points.frame], points.positions)
        if flow.occluded is not None:
            covered |= pick(flow.occluded[points.frame], points.positions)
        if points.frame + 1 >= end:
            break
        points.advance()
    moved[unknown] = 0
    shape = starts.shape[:2]
    return moved.view(np.float32).reshape(starts.shape), unknown.reshape(shape), covered.reshape(shape)


def conform(flow: Flow, clip: Clip, progress: Progress = no_progress) -> Flow:
    """The flow at a clip's rate, length and size. It is refused if it is too short."""
    if clip.width * clip.height < flow.clip.width * flow.clip.height and clip.frames <= frames_at(
        flow, clip.fps
    ):
        # Chaining costs by the pixel, so it runs at the smaller of the two sizes.
        used = min(math.ceil((clip.frames - 1) * flow.fps / clip.fps) + 1, flow.clip.frames)
        flow = cover(trim(flow, used), clip.width, clip.height, progress)
    return cover(retime(flow, clip.fps, clip.frames, progress=progress), clip.width, clip.height, progress)


def conformed_steps(flow: Flow, clip: Clip) -> Callable[[int], Flow]:
    """As `conform`, but from frame t to the next on demand, so that the whole result is never held."""
    _check_length(flow, clip.fps, clip.frames)
    moments = clip.times * flow.fps
    return lambda t: cover(resample(flow, moments[t : t + 2], clip.fps), clip.width, clip.height)
