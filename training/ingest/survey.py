"""One video, cut into clips and measured."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from dynavid_core.camera.files import read_camera_file
from dynavid_core.camera.measure import converging_distance
from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow import edit
from dynavid_core.model.spec import Strict
from dynavid_core.parallel import map_frames

from ..data.store import Store, camera_tensors, content_key
from .flow_files import check_follows_video, clip_flow, read_video_flow
from .frames import FrameReader
from .manifest import FlowSource, Footage, digest_of
from .motion import cycle_discrepancy, lengths, load_estimator
from .timeline import Timeline, scan, split

_CHECKED_PAIRS = 8

Measures = tuple[float, float, float | None]
"""One pair of frames: the mean and largest flow, and the cycle discrepancy."""


@dataclass(frozen=True)
class Video:
    name: str
    path: Path
    flow: FlowSource
    backward_flow: Path | None = None
    poses: Path | None = None


@dataclass(frozen=True)
class Cutting:
    clip: Clip
    speed_tolerance: float = 0.05
    pairs: int = 16
    """How many of a clip's pairs of frames are measured. 0: all."""


class Survey(Strict):
    clips: list[Footage] = []  # noqa: RUF012  (pydantic copies it)
    account: str
    """What became of the video's frames, or why it was skipped."""


def survey(video: Video, cutting: Cutting, dataset: Path, device: torch.device) -> Survey:
    clip, timeline = cutting.clip, scan(video.path)
    shots = timeline.shots(clip.fps, cutting.speed_tolerance)
    pieces = [piece for shot in shots for piece in split(shot, clip)]
    account = _account(timeline, shots, cutting)
    if not pieces:
        raise DynaVidError(
            f"Too short: {account}. A clip needs {clip.frames} frames without a cut, and the longest "
            f"shot has {max(map(len, shots))}. Lower --frames."
        )
    camera = _camera_by_frame(video.poses, timeline) if video.poses else None
    from_files = video.flow.estimator == "files"
    measure = _FileMeasurer(video, timeline, clip, pieces) if from_files else _Measurer(video, clip, device)
    pairs = np.unique(np.linspace(0, clip.frames - 2, cutting.pairs or clip.frames - 1).round().astype(int))
    flow = video.flow
    if from_files and flow.path:
        flow = flow.model_copy(update={"digest": digest_of(flow.path)})
    digest, clips = digest_of(video.path), []
    for numbers in pieces:
        means, peaks, cycles = zip(*measure([numbers[t : t + 2] for t in pairs]), strict=True)
        clips.append(
            Footage(
                name=f"{video.name}@{timeline.times[round(numbers[0])]:.2f}s",
                video_path=video.path,
                video_digest=digest,
                **vars(clip),
                source_fps=timeline.fps,
                source_shape=timeline.shape,
                source_frames=tuple(numbers),
                repeats=timeline.repeats(numbers),
                flow=flow,
                camera=_save_camera(camera, numbers, clip, dataset) if camera else None,
                flow_cycle_discrepancy=None if None in cycles else np.mean(cycles),
                flow_magnitude_mean=np.mean(means),
                flow_magnitude_max=max(peaks),
            )
        )
    return Survey(clips=clips, account=f"{account}, cut into {len(clips)} clip(s)")


def _account(timeline: Timeline, shots: list[np.ndarray], cutting: Cutting) -> str:
    fps, frames = cutting.clip.fps, np.concatenate(shots)
    text = f"{len(timeline.times)} frames at {timeline.fps:.4g} fps are {len(frames)} at {fps:g} fps"
    if abs((speed := timeline.step(fps, cutting.speed_tolerance) * fps) - 1) > 0.005:
        text += f", played at {speed:.2f}x"
    if interpolated := np.count_nonzero(frames % 1):
        text += f", {interpolated} of them interpolated"
    return f"{text}, in {len(shots)} shot(s)"


class _Measurer:
    def __init__(self, video: Video, clip: Clip, device: torch.device) -> None:
        self._reader = FrameReader(video.path, (clip.width, clip.height))
        self._estimate = load_estimator(video.flow, device)

    def __call__(self, pairs: list[list[float]]) -> list[Measures]:
        frames = [self._reader.read(pair) for pair in pairs]

        def measure(n: int) -> Measures:
            return _measures(self._estimate(*frames[n]), self._estimate(*frames[n][::-1]))

        count = len(frames)
        return list(map_frames(measure, count) if self._estimate.concurrent else map(measure, range(count)))


class _FileMeasurer:
    def __init__(self, video: Video, timeline: Timeline, clip: Clip, pieces: list[list[float]]) -> None:
        assert video.flow.path is not None
        self._clip, shape = clip, timeline.shape
        self._forward = read_video_flow(video.flow.path, *shape)
        self._backward = read_video_flow(video.backward_flow, *shape) if video.backward_flow else None
        pairs = [numbers[t : t + 2] for numbers in pieces for t in range(clip.frames - 1)]
        reader = FrameReader(video.path, (clip.width, clip.height))
        checked = pairs[:: max(1, len(pairs) // _CHECKED_PAIRS)]
        check_follows_video(
            ((reader.read(pair), self._field(pair)) for pair in checked), video.flow.path.name
        )

    def __call__(self, pairs: list[list[float]]) -> list[Measures]:
        return [self._measure(pair) for pair in pairs]

    def _field(self, pair: list[float]) -> np.ndarray:
        return clip_flow(self._forward, pair, self._clip).vectors[0]

    def _measure(self, pair: list[float]) -> Measures:
        mean, peak, _ = _measures(self._field(pair), None)
        if self._backward is None:
            return mean, peak, None
        start = min(int(pair[0]), len(self._forward.vectors) - 1)
        forward, backward = (
            edit.cover(edit.trim(flow, 2, start), self._clip.width, self._clip.height).vectors[0]
            for flow in (self._forward, self._backward)
        )
        return mean, peak, cycle_discrepancy(forward, backward)


def _measures(forward: np.ndarray, backward: np.ndarray | None) -> Measures:
    speeds = lengths(forward)
    cycle = None if backward is None else cycle_discrepancy(forward, backward)
    if not np.isfinite(speeds.max() + (cycle or 0)):
        raise DynaVidError("The estimator gave NaN or infinity. Check its weights.")
    return float(speeds.mean()), float(speeds.max()), cycle


def _camera_by_frame(poses: Path, timeline: Timeline) -> CameraPath:
    """The file's camera, with the video's frame numbers as its times."""
    file, frames = read_camera_file(poses), len(timeline.times)
    camera = file.camera
    if len(camera) != frames:
        if not (file.timed and abs(camera.duration - timeline.times[-1]) <= 1.5 / timeline.fps):
            lasting = f" over {camera.duration:.2f} s" if file.timed else ""
            raise DynaVidError(
                f"{poses.name} has {len(camera)} poses{lasting}, but the video has {frames} frames over "
                f"{timeline.times[-1]:.2f} s. Trim the video to the span of its poses."
            )
        camera = camera.at(camera.times[0] + timeline.times)
    return replace(camera, times=np.arange(frames))


def _save_camera(camera: CameraPath, numbers: list[float], clip: Clip, dataset: Path) -> str:
    # A held frame repeats its number, and a path's times must rise.
    own = replace(camera.at(np.add(numbers, 1e-9 * np.arange(clip.frames))), times=clip.times)
    tensors = camera_tensors(replace(own, subject_distance=converging_distance(own)))
    key = content_key(*tensors.values())
    Store(dataset).write("camera", key, tensors)
    return key
