"""The clips of a dataset that `ingest` wrote."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow import edit
from dynavid_core.flow.estimate import estimate_flow
from dynavid_core.flow.field import Flow

from ..data.store import Part, Store
from ..ingest.flow_files import clip_flow, read_video_flow
from ..ingest.frames import FrameReader
from ..ingest.manifest import MANIFEST_FILE, Footage, digest_of, read_lines
from ..ingest.motion import load_estimator
from .encoders import Encoders, Piece, SetupError, setting_up


class Reading:
    """What neighbouring clips and sizes share, so that no video is decoded or estimated twice."""

    def __init__(self) -> None:
        self._video: Path | None = None
        self._readers: dict[tuple[int, int], FrameReader] = {}
        self._file_flow: Flow | None = None
        self.frames, self.flow = lru_cache(maxsize=1)(self._frames), lru_cache(maxsize=1)(self._flow)

    def _open(self, footage: Footage) -> None:
        if footage.video_path != self._video:
            _check_unchanged(footage.video_path, footage.video_digest)
            self._video, self._readers, self._file_flow = footage.video_path, {}, None

    def _frames(self, footage: Footage, clip: Clip) -> np.ndarray:
        self._open(footage)
        size = clip.width, clip.height
        reader = self._readers.setdefault(size, FrameReader(footage.video_path, size))
        return reader.read(footage.source_frames)

    def _flow(self, footage: Footage, clip: Clip, device: torch.device) -> Flow:
        source = footage.flow
        if source.estimator != "files" or source.path is None:
            with setting_up():
                estimator = load_estimator(source, device)
            return estimate_flow(self.frames(footage, clip), clip.fps, estimator)
        self._open(footage)
        if self._file_flow is None:
            _check_unchanged(source.path, source.digest)
            self._file_flow = read_video_flow(source.path, *footage.source_shape)
        return clip_flow(self._file_flow, footage.source_frames, clip)


@dataclass(frozen=True)
class FootageItem:
    folder: Path
    footage: Footage
    reading: Reading

    @property
    def name(self) -> str:
        return self.footage.name

    @property
    def prompt(self) -> str:
        return self.footage.prompt

    def pieces(self, clip: Clip, encoders: Encoders) -> dict[Part, Piece]:
        footage, own, reading = self.footage, self.footage.clip, self.reading
        if (own.frames, own.fps) != (clip.frames, clip.fps):
            raise SetupError(
                f"{self.folder} has clips of {own.frames} frames at {own.fps:g} fps, but the model takes "
                f"{clip.frames} at {clip.fps:g}. Ingest again with --frames {clip.frames} --fps {clip.fps:g}."
            )
        # Shrinking the flow that the filter judged is cheaper and better than estimating it on small frames.
        is_reduction = clip.width <= own.width and clip.width * own.height == clip.height * own.width
        measured = own if is_reduction else clip
        frames = [footage.video_digest, footage.source_frames]
        pieces: dict[Part, Piece] = {
            "text": encoders.text(footage.prompt),
            "video": encoders.video(frames, clip, lambda: reading.frames(footage, clip)),
            "flow": encoders.flow(
                [frames, footage.flow.estimator, footage.flow.digest, vars(measured)],
                clip,
                lambda: edit.conform(reading.flow(footage, measured, encoders.device), clip),
            ),
        }
        if key := footage.camera:
            pieces["camera"] = encoders.camera(key, lambda: Store(self.folder).read_camera(key))
        return pieces


def footage_items(folder: Path) -> list[FootageItem]:
    reading = Reading()
    return [FootageItem(folder, footage, reading) for footage in read_lines(folder / MANIFEST_FILE, Footage)]


def _check_unchanged(path: Path, digest: str) -> None:
    if not path.exists() or digest_of(path) != digest:
        raise DynaVidError(f"{path} has moved or changed since it was ingested. Ingest it again.")
