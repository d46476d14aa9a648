"""`dynavid-train ingest`: each process surveys its share of the videos, and the first writes the manifest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from operator import truediv
from pathlib import Path

from dynavid_core.errors import DynaVidError
from dynavid_core.progress import Progress, no_progress

from ..data.store import Store, content_key
from ..processes import Processes
from .discovery import discover
from .manifest import MANIFEST_FILE, SKIPPED_FILE, FlowSource, Footage, Skip, read_lines, write_lines
from .motion import load_estimator
from .selection import consistent, in_motion_band, without_stutter
from .survey import Cutting, Survey, Video, survey


@dataclass(frozen=True)
class IngestSettings:
    cutting: Cutting
    flow: FlowSource
    tables: list[Path] = field(default_factory=list)
    default_caption: str | None = None
    cycle_percentile: float = 90.0
    motion_band: tuple[float, float] = (0.0, 100.0)
    posed_only: bool = False
    keep_repeats: bool = False


def ingest(
    folder: Path,
    dataset: Path,
    settings: IngestSettings,
    say: Callable[[str], object] = print,
    progress: Progress = no_progress,
) -> list[Footage]:
    """Returns the kept clips on the first process. Videos that were surveyed before are not read again."""
    folder, dataset, processes = folder.resolve(), dataset.resolve(), Processes()
    if not folder.is_dir():
        raise DynaVidError(f"{folder} is not a folder. Give the folder that holds the videos.")
    _check_output(folder, dataset)
    found = discover(folder, dataset, settings.flow, settings.tables, settings.default_caption is not None)
    if settings.posed_only:
        found.skips[:0] = [
            Skip(name=v.name, reason="It has no poses.") for v, _ in found.videos if not v.poses
        ]
        found.videos = [(video, caption) for video, caption in found.videos if video.poses]
    if found.videos and settings.flow.estimator != "files":
        # Here, so that missing weights are one error and not a reason to skip every video.
        load_estimator(settings.flow, processes.device)

    records = {video: _record(video, settings.cutting, dataset) for video, _ in found.videos}
    share = processes.share(list(records))
    for done, video in enumerate(share, 1):
        if not _is_surveyed(records[video], dataset):
            try:
                result = survey(video, settings.cutting, dataset, processes.device)
            except (DynaVidError, OSError) as error:
                result = Survey(account=str(error))
            write_lines(records[video], [result])
        progress(done, len(share))
    processes.wait()
    if processes.rank > 0:
        return []

    clips, skips, first_of = [], [], dict[str, str]()
    for video, caption in found.videos:
        (result,) = read_lines(records[video], Survey)
        if not result.clips:
            skips.append(Skip(name=video.name, reason=result.account))
        elif (first := first_of.setdefault(result.clips[0].video_digest, video.name)) != video.name:
            skips.append(Skip(name=video.name, reason=f"It is a copy of {first}."))
        else:
            say(f"{video.name}: {result.account}.")
            prompt = caption or settings.default_caption
            clips += [clip.model_copy(update={"prompt": prompt}) for clip in result.clips]
    clips, stuttering = (clips, []) if settings.keep_repeats else without_stutter(clips)
    clips, inconsistent = consistent(clips, settings.cycle_percentile)
    clips, off_band = in_motion_band(clips, settings.motion_band)
    _finish(folder, dataset, clips, [*skips, *stuttering, *off_band, *found.skips, *inconsistent], say)
    for doubt, names in _doubts(clips, settings.default_caption).items():
        if names:
            say(f"{len(names)} of them, such as {names[0]}, {doubt}.")
    return clips


def _finish(
    folder: Path, dataset: Path, clips: list[Footage], skips: list[Skip], say: Callable[[str], object]
) -> None:
    write_lines(dataset / SKIPPED_FILE, skips)
    for skip in skips:
        say(f"Skipped {skip}")
    if not clips:
        cause = (
            f"{len(skips)} skipped, listed in {dataset / SKIPPED_FILE}. {skips[0]}"
            if skips
            else "It holds no files."
        )
        raise DynaVidError(f"No clip was kept from {folder}. {cause}")
    write_lines(dataset / MANIFEST_FILE, clips)
    posed = sum(clip.camera is not None for clip in clips)
    say(f"Kept {len(clips)} clip(s) of {clips[0].clip}, {posed} with poses, in {dataset / MANIFEST_FILE}.")


def _doubts(clips: list[Footage], default_caption: str | None) -> dict[str, list[str]]:
    """What may be meant, but would spoil a run if it is not. Each with the clips that it holds for."""

    def stretches(clip: Footage) -> list[float]:
        return sorted([clip.width / clip.source_shape[0], clip.height / clip.source_shape[1]])

    tests: dict[str, Callable[[Footage], bool]] = {
        "have the default caption": lambda clip: clip.prompt == default_caption,
        "are enlarged more than 1.5 times, and will teach blur": lambda clip: stretches(clip)[1] > 1.5,
        "lose over half of their picture to the crop": lambda clip: truediv(*stretches(clip)) < 0.5,
        "have no backward flow for the cycle filter": lambda clip: clip.flow_cycle_discrepancy is None,
    }
    return {doubt: [clip.name for clip in clips if holds(clip)] for doubt, holds in tests.items()}


def _check_output(folder: Path, dataset: Path) -> None:
    if dataset == folder:
        raise DynaVidError("The dataset would be written among the videos. Give -o a folder of its own.")
    if (dataset / MANIFEST_FILE).exists():
        try:
            clips = read_lines(dataset / MANIFEST_FILE, Footage)
        except DynaVidError:
            raise DynaVidError(
                f"{dataset} has a manifest that ingest did not write. Give -o a new folder."
            ) from None
        if clips and not clips[0].video_path.is_relative_to(folder) and clips[0].video_path.exists():
            raise DynaVidError(
                f"{dataset} lists other footage, such as {clips[0].video_path}, and would be replaced. "
                "Give -o a new folder; a config can mix datasets."
            )


def _record(video: Video, cutting: Cutting, dataset: Path) -> Path:
    """Where a video's survey is kept. Its name changes with any setting or file that the survey reads."""
    paths = [path for path in (video.path, video.flow.path, video.backward_flow, video.poses) if path]
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
    names = [video.name, *(path.as_posix() for path in paths)]
    return dataset / "surveys" / f"{content_key(names, stamps, video.flow.estimator, cutting)}.json"


def _is_surveyed(record: Path, dataset: Path) -> bool:
    """A skip is tried again, since its cause may have been a full disk or a lost mount."""
    with suppress(OSError, ValueError):
        (result,) = read_lines(record, Survey)
        cameras = [clip.camera for clip in result.clips if clip.camera]
        return bool(result.clips) and all(Store(dataset).has("camera", key) for key in cameras)
    return False
