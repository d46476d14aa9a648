"""Video files as upright RGB frames with square pixels."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from .atomic import atomic_path
from .clip import Clip
from .errors import DynaVidError
from .pictures import cover, to_uint8

VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".gif"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".mxf", ".wmv", ".flv", ".ogv"),
)
_CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".webm": "libvpx-vp9"}
WRITTEN_VIDEO_SUFFIXES = tuple(_CODECS)

# FFmpeg goes by content, and its playlist formats open whatever files and URLs they name.
_SELF_CONTAINED = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,gif,apng,mxf,flv,asf,ogg"}
# Other containers have no index, and a seek in them may land late.
_INDEXED, _SEEK_BEYOND_S = ("mov", "matroska"), 2.0
_BT709, _LIMITED_RANGE = 1, 1


@dataclass(frozen=True)
class VideoInfo:
    """The size as shown, and the average rate. Only decoding gives a frame count that can be trusted."""

    width: int
    height: int
    fps: float
    codec: str
    rotation: int
    mirrored: bool
    header_frames: int


@contextmanager
def _video_stream(path: Path) -> Iterator[Any]:
    import av

    file = path.open("rb")
    try:
        with file, av.open(file, options=_SELF_CONTAINED) as box:
            stream = box.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise DynaVidError(f"{path.name} has no video track that can be decoded. Export it as H.264.")
            Clip(max(stream.codec_context.width, 1), max(stream.codec_context.height, 1), 1)
            stream.codec_context.thread_type = "AUTO"
            yield stream
    except (av.FFmpegError, OSError) as error:
        raise DynaVidError(
            f"{path.name} is damaged or is not a video ({error.strerror}). Export it again as H.264 MP4."
        ) from None


def _decoded(path: Path, stream: Any) -> Iterator[Any]:
    empty = True
    for packet in stream.container.demux(stream):
        if packet.is_corrupt:
            raise DynaVidError(f"{path.name} is cut short or damaged. Copy or export it again.")
        for frame in packet.decode():
            empty = False
            yield frame
    if empty:
        raise DynaVidError(f"{path.name} holds no frames. Export it again.")


def _info(stream: Any, first: Any) -> VideoInfo:
    width, height = round(first.width * (stream.sample_aspect_ratio or 1)), first.height
    matrix = first.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[:5].tolist()
    rotation, mirrored = round(math.atan2(-b, a) / (math.pi / 2)) % 4 * 90, a * d < b * c
    if rotation % 180:
        width, height = height, width
    clip = Clip(width, height, 1, float(stream.average_rate or stream.guessed_rate or 24))
    return VideoInfo(width, height, clip.fps, stream.codec_context.name, rotation, mirrored, stream.frames)


def video_info(path: Path) -> VideoInfo:
    with _video_stream(path) as stream:
        return _info(stream, next(_decoded(path, stream)))


def _timed(path: Path, stream: Any, start: float) -> Iterator[tuple[float, Any, VideoInfo]]:
    if not start >= 0:
        raise DynaVidError(f"A start at {start:g} s is before the video. Use 0 or more.")
    frames = _decoded(path, stream)
    first = next(frames)
    info = _info(stream, first)
    frames, time = chain([first], frames), -1 / info.fps
    if (
        start > _SEEK_BEYOND_S
        and first.time is not None
        and stream.container.format.name.startswith(_INDEXED)
    ):
        stream.container.seek(int((first.time + min(start, 1e9) - 1) / stream.time_base), stream=stream)
        frames = _decoded(path, stream)
    for frame in frames:
        stamped = -math.inf if frame.time is None else frame.time - (first.time or 0.0)
        time = stamped if stamped > time else time + 1 / info.fps
        if time >= start - 0.5 / info.fps:
            yield time, frame, info
    if not time >= start - 0.5 / info.fps:
        raise DynaVidError(
            f"{path.name} ends at {time:.3g} s, before the start at {start:g} s. Start earlier."
        )


def frame_times(path: Path, *, start: float = 0.0, seconds: float = math.inf) -> np.ndarray:
    """The times that `stream_video` gives, up to the first that is `seconds` after the first."""
    times: list[float] = []
    with _video_stream(path) as stream:
        for time, _, _ in _timed(path, stream, start):
            times.append(time)
            if time - times[0] >= seconds:
                break
    return np.array(times)


def stream_video(
    path: Path, *, start: float = 0.0, size: tuple[int, int] | None = None
) -> Generator[tuple[float, np.ndarray], None, None]:
    """Yield (seconds since the first frame, uint8 [H, W, 3]) from `start` seconds on.

    `size` is a (width, height) to cover. Times increase strictly, even where the file's do not.
    """
    from av.video.reformatter import VideoReformatter

    with _video_stream(path) as stream:
        reformatter = VideoReformatter()
        for time, frame, info in _timed(path, stream, start):
            width, height = (info.height, info.width) if info.rotation % 180 else (info.width, info.height)
            stored = reformatter.reformat(frame, width, height, "rgb24").to_ndarray()
            # The rotation is that of the x axis, so a mirror is a flip of y before it.
            upright = np.rot90(stored[::-1] if info.mirrored else stored, info.rotation // 90)
            picture = np.ascontiguousarray(upright)
            yield time, picture if size is None else cover(picture, *size)


def read_video(
    path: Path, *, max_frames: int | None = None, start: float = 0.0, size: tuple[int, int] | None = None
) -> tuple[np.ndarray, float]:
    """(uint8 [T, H, W, 3], average fps): the frames as they are decoded, none dropped or repeated."""
    info = video_info(path)
    width, height = size or (info.width, info.height)
    pixels, count = bytearray(), 0
    with closing(stream_video(path, start=start, size=size)) as frames:
        for count, (_, picture) in enumerate(islice(frames, max_frames), 1):
            Clip(width, height, count)
            pixels += np.ascontiguousarray(picture).data
    return np.frombuffer(pixels, np.uint8).reshape(count, height, width, 3), info.fps


def check_video_name(path: Path) -> None:
    """Refuse a name that `write_video` cannot write, before the work of making its frames."""
    if path.suffix.lower() not in _CODECS or path.is_dir():
        raise DynaVidError(f"{path.name} is not a video name. End it with one of {', '.join(_CODECS)}.")


def write_video(
    path: Path, frames: Iterable[np.ndarray], fps: float, *, crf: int = 17, preset: str = "veryfast"
) -> None:
    """Encode [H, W, 3] frames, uint8 or float in 0..1. An odd side gains one repeated row or column."""
    import av
    from av.video.reformatter import VideoReformatter

    check_video_name(path)
    codec = _CODECS[path.suffix.lower()]
    pictures = map(to_uint8, frames)
    first = next(pictures, None)
    if first is None:
        raise DynaVidError(f"There are no frames to write to {path.name}. Give at least one.")
    clip = Clip(first.shape[1], first.shape[0], 1, fps)
    padding = ((0, clip.height % 2), (0, clip.width % 2), (0, 0))
    options = {"crf": str(crf), **({"preset": preset} if codec == "libx264" else {"cpu-used": "4"})}
    with atomic_path(path) as partial, av.open(str(partial), "w") as box:
        stream = box.add_stream(codec, rate=Fraction(fps).limit_denominator(1001), options=options)
        context = stream.codec_context
        context.width, context.height = clip.width + clip.width % 2, clip.height + clip.height % 2
        context.pix_fmt = "yuv420p"
        # Players guess the matrix of an untagged file from its size, which would shift the hues.
        context.colorspace = context.color_primaries = context.color_trc = _BT709
        context.color_range, context.thread_type = _LIMITED_RANGE, "AUTO"
        reformatter = VideoReformatter()
        for picture in chain([first], pictures):
            even = np.pad(picture, padding, "edge") if clip.width % 2 or clip.height % 2 else picture
            rgb = av.VideoFrame.from_ndarray(even, "rgb24")
            yuv = reformatter.reformat(rgb, format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
            box.mux(stream.encode(yuv))
        box.mux(stream.encode())
