"""A shot's motion taken apart into its camera's and its subject's, and put together again."""

from typing import NamedTuple

import numpy as np

from ..parallel import for_each_frame
from ..progress import Progress, no_progress
from .chain import origins, pick
from .edit import conformed_steps, stacked
from .field import Flow
from .split_fit import Separator

_LONGEST_LEAP_S = 0.6


def split(flow: Flow, masks: np.ndarray | None = None, progress: Progress = no_progress) -> tuple[Flow, Flow]:
    """(camera, subject), which add up to the flow. The subject is valid only where it is.

    Around the subject the camera's part is the flow itself, parallax and all. Under it, it is a fit to
    the background. `masks` (see `mask_at`) mark the subject; without them it is what strays from the fit.
    """
    separate = Separator(flow, masks)
    camera, subject = np.empty_like(flow.vectors), np.zeros(flow.vectors.shape, np.float32)
    is_subject = np.empty(flow.vectors.shape[:3], bool)

    def fill(t: int) -> None:
        is_subject[t], own = separate(t)
        subject[t][is_subject[t]] = own
        np.subtract(flow.vectors[t], subject[t], out=camera[t])

    for_each_frame(fill, len(camera), progress)
    return Flow(camera, flow.fps, flow.valid), Flow(subject, flow.fps, is_subject)


def subject_masks(subject: Flow) -> np.ndarray:
    """bool [T, H, W] from the subject of a `split`. The last frame's is the one before, moved along."""
    marked = np.ones(subject.vectors.shape[:3], bool) if subject.valid is None else subject.valid
    return np.concatenate([marked, pick(marked[-1], origins(subject.vectors[-1], 1.0))[None]])


class Subject(NamedTuple):
    """For each field: its pixels, the (column, row) of its feet, and the camera's motion there.

    The feet are NaN if there is no subject in any field.
    """

    marked: np.ndarray
    feet: np.ndarray
    ground_motion: np.ndarray


def find_subject(flow: Flow, masks: np.ndarray | None = None, progress: Progress = no_progress) -> Subject:
    """What `recombine` needs of a `split`, in a sixteenth of its memory."""
    separate, count = Separator(flow, masks), len(flow.vectors)
    subject = Subject(
        np.empty(flow.vectors.shape[:3], bool), np.full((count, 2), np.nan), np.zeros((count, 2))
    )

    def fill(t: int) -> None:
        subject.marked[t], own = separate(t)
        if len(own):
            feet = slice(len(own) * 9 // 10, None)
            rows, columns = (axis[feet] for axis in np.nonzero(subject.marked[t]))
            subject.feet[t] = columns.mean(), rows.mean()
            subject.ground_motion[t] = (flow.vectors[t][rows, columns] - own[feet]).mean(axis=0)

    for_each_frame(fill, count, progress)
    # In the air, the subject is still as far away as the ground that it left or will land on.
    reach, rows = round(_LONGEST_LEAP_S * flow.fps), np.nan_to_num(subject.feet[:, 1])
    found = np.isfinite(subject.feet[:, 1])
    for t in np.flatnonzero(found):
        below = np.array([subject.feet[t, 0], rows[max(t - reach, 0) : t + reach + 1].max()])
        if below[1] > rows[t] + 1 and not pick(subject.marked[t], below):
            subject.feet[t], subject.ground_motion[t] = below, _vector_at(flow.vectors[t], below)
    if found.any():
        _stand_still(flow, subject, found)
    return subject


def _stand_still(flow: Flow, subject: Subject, found: np.ndarray) -> None:
    """A subject that stands still is not found, but it goes with the ground until it moves again."""
    feet, ground_motion, first = subject.feet, subject.ground_motion, int(found.argmax())
    for t in reversed(range(first)):
        ground_motion[t] = _vector_at(flow.vectors[t], feet[t + 1])
        feet[t] = feet[t + 1] - ground_motion[t]
    for t in (first + np.flatnonzero(~found[first:])).tolist():
        feet[t] = feet[t - 1] + ground_motion[t - 1]
        ground_motion[t] = _vector_at(flow.vectors[t], feet[t])


def _vector_at(field: np.ndarray, position: np.ndarray) -> np.ndarray:
    column, row = np.clip(position + 0.5, 0, [field.shape[1] - 1, field.shape[0] - 1]).astype(int)
    return field[row, column]


def recombine(flow: Flow, subject: Subject, camera: Flow, progress: Progress = no_progress) -> Flow:
    """A flow's subject over another camera's flow, which is fitted to it.

    The subject slides to where the new camera would show it, but is not turned or resized.
    """
    clip = flow.clip
    step_at = conformed_steps(camera, clip)
    vectors = stacked(lambda t: step_at(t).vectors[0], flow.vectors.shape, np.float32, progress)
    # The subject's feet are at the ground's depth, so a camera moves the two alike.
    offsets = np.zeros((clip.frames, 2), np.float32)
    for t, feet in enumerate(subject.feet):
        offsets[t + 1] = offsets[t]
        if np.isfinite(feet).all():
            offsets[t + 1] += _vector_at(vectors[t], feet + offsets[t]) - subject.ground_motion[t]

    def paste(t: int) -> None:
        rows, columns = np.divmod(np.flatnonzero(subject.marked[t]), clip.width)
        across, down = offsets[t].round().astype(int)
        own = flow.vectors[t][rows, columns] + (offsets[t + 1] - offsets[t])
        rows, columns = rows + down, columns + across
        shown = (rows >= 0) & (rows < clip.height) & (columns >= 0) & (columns < clip.width)
        vectors[t][rows[shown], columns[shown]] = own[shown]

    for_each_frame(paste, len(vectors), progress)
    return Flow(vectors, clip.fps)
