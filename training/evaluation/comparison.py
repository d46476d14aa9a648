"""Folders of videos, one for each method, measured alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dynavid_core.camera.recover_video import recover_from_video
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.estimate import Estimator
from dynavid_core.flow.files import FLOW_SUFFIXES, read_flow
from dynavid_core.flow.score import score_file, working_size
from dynavid_core.progress import Progress, no_progress
from dynavid_core.scene.any_camera import CAMERA_SUFFIXES, read_any_camera
from dynavid_core.video import VIDEO_SUFFIXES, frame_times, read_video, stream_video, video_info

from . import vbench
from .folders import clips_in
from .frechet import Features, first_frames, frechet_distance
from .motion_error import compare_cameras


@dataclass
class Method:
    """One folder. clips: each clip's measures. distances: by the features' label."""

    name: str
    folder: Path
    videos: dict[str, Path]
    clips: dict[str, dict[str, float]] = field(default_factory=dict)
    error_curves: list[np.ndarray] = field(default_factory=list)
    distances: dict[str, float] = field(default_factory=dict)
    left_out: int = 0


@dataclass(frozen=True)
class Comparison:
    """`guides` and `cameras` are folders with one file, or one folder, named after each video."""

    guides: Path | None = None
    guide_fps: float = 0
    cameras: Path | None = None
    reference: Path | None = None
    features: Sequence[Features] = ()
    frechet_frames: int = 16
    vbench_results: Sequence[Path] = ()
    estimator: Estimator | None = None

    def measure(self, methods: Sequence[Method], progress: Progress = no_progress) -> None:
        """Fills the methods in. What can be refused without decoding whole videos is refused first."""
        names = list(methods[0].videos)
        guides = _partners(self.guides, FLOW_SUFFIXES, names, "flow")
        cameras = {
            n: read_any_camera(p)
            for n, p in _partners(self.cameras, CAMERA_SUFFIXES, names, "camera").items()
        }
        rates = {video: video_info(video).fps for method in methods for video in method.videos.values()}
        for video in rates:
            if len(frame_times(video, seconds=1e-6)) < 2:
                raise DynaVidError(
                    f"{video} has one frame, so it shows no motion. Remove it from the folder."
                )
        sources = [*(method.folder for method in methods), *self.vbench_results]
        learned = vbench.read_results(
            [file for source in sources for file in vbench.results_in(source)], [*rates]
        )
        self._measure_distances(methods, progress)
        for index, name in enumerate(names):
            guide = None
            if guides:
                guide = read_flow(guides[name], fps=self.guide_fps or rates[methods[0].videos[name]])
            for method in methods:
                video = method.videos[name]
                measures = method.clips[name] = dict(learned[video])
                measures["temporal_flickering"] = vbench.temporal_flickering(
                    f for _, f in stream_video(video)
                )
                if guide:
                    score = score_file(video, guide, self.estimator)
                    measures |= score.figures
                    method.error_curves.append(
                        np.stack([np.arange(len(score.sums)) / score.fps, score.curves["error_px"]])
                    )
                if cameras:
                    info = video_info(video)
                    frames = read_video(video, size=working_size(info.width, info.height))[0]
                    found = recover_from_video(frames, cameras[name], self.estimator)
                    measures["mroterr_deg"] = compare_cameras(found, cameras[name]).rotation_deg
            progress(index + 1, len(names))

    def _measure_distances(self, methods: Sequence[Method], progress: Progress) -> None:
        if not self.features or self.reference is None:
            return
        sets = [_videos_in(self.reference), *(method.videos for method in methods)]
        if min(map(len, sets)) < 2:
            raise DynaVidError("A Fréchet distance needs at least 2 videos in every folder. Add more.")
        vectors = []
        for done, videos in enumerate(sets, 1):
            clips = (first_frames(video, self.frechet_frames) for video in videos.values())
            vectors.append([[describe(frames) for describe in self.features] for frames in clips])
            progress(done, len(sets))
        reference, *generated = ([np.array(kind) for kind in zip(*each, strict=True)] for each in vectors)
        for method, own in zip(methods, generated, strict=True):
            labels = (features.label for features in self.features)
            method.distances = dict(zip(labels, map(frechet_distance, own, reference), strict=True))


def find_methods(folders: Sequence[Path]) -> list[Method]:
    """Each keeps only the clips that all of them have, since means over different clips do not compare."""
    videos = [_videos_in(folder) for folder in folders]
    shared = sorted(set.intersection(*map(set, videos)))
    if not shared:
        raise DynaVidError(
            "The folders have no video name in common. Give each clip the same name in all of them."
        )
    return [
        Method(name, folder, {clip: own[clip] for clip in shared}, left_out=len(own) - len(shared))
        for name, folder, own in zip(_names(folders), folders, videos, strict=True)
    ]


def _names(folders: Sequence[Path]) -> list[str]:
    """The shortest ends of their paths that tell the folders apart."""
    paths = [folder.resolve().parts for folder in folders]
    for length in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-length:]) for parts in paths]
        if len(set(names)) == len(names):
            return names
    raise DynaVidError("A folder is given twice. Name each method's folder once.")


def _videos_in(folder: Path) -> dict[str, Path]:
    if not (videos := clips_in(folder, VIDEO_SUFFIXES)):
        raise DynaVidError(f"{folder} holds no videos. Give the folder that the files themselves are in.")
    return videos


def _partners(folder: Path | None, suffixes: Collection[str], names: list[str], what: str) -> dict[str, Path]:
    if folder is None:
        return {}
    found = clips_in(folder, suffixes, folders=True)
    if missing := [name for name in names if name not in found]:
        raise DynaVidError(
            f"{folder} has no {what} for {len(missing)} of the {len(names)} videos, such as {missing[0]}. "
            f"Name each {what} file after its video."
        )
    return {name: found[name] for name in names}
