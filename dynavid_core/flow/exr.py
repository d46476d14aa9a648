"""OpenEXR files as named planes on the display window, through the OpenEXR library: OpenCV's cannot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..limits import MAX_CLIP_PIXELS, check_limit

# Cycles writes 1e10 for the sky, and a half-float file turns that into 65504 or infinity.
_SKY_DEPTH = 65_000


@dataclass(frozen=True)
class ExrHeader:
    """`channels` are those of every part. Windows are (left, top, right, bottom), all inclusive."""

    channels: tuple[str, ...]
    display_window: tuple[int, ...]
    data_window: tuple[int, ...]
    attributes: dict[str, Any]

    @property
    def depth_channel(self) -> str | None:
        """Z, unless it is one component of a vector or a normal."""
        names = [
            name for name in self.channels
            if name == "Z" or name.lower() == "depth" or name.lower().endswith(("depth.z", "depth.v"))
        ]  # fmt: skip
        return next((name for name in names if name != "Z" or "X" not in self.channels), None)


def _open(path: Path, header_only: bool) -> Any:
    import OpenEXR

    path.stat()
    try:
        file = OpenEXR.File(str(path), separate_channels=True, header_only=header_only)
        if file.parts:
            return file
    except (RuntimeError, ValueError, TypeError):
        pass
    raise DynaVidError(f"{path.name} is damaged or is not an OpenEXR file. Render or copy it again.")


def _window(part: Any, name: str) -> tuple[int, ...]:
    return tuple(int(value) for corner in part.header[name] for value in corner)


def _size(window: tuple[int, ...]) -> Clip:
    return Clip(window[2] - window[0] + 1, window[3] - window[1] + 1, 1)


def _channel_name(part: Any, name: str, parts: int) -> str:
    # Some renderers call every part's channels R, G and B, and tell them apart by the part's name.
    return f"{part.name()}.{name}" if parts > 1 and "." not in name and part.name() else name


def read_header(path: Path) -> ExrHeader:
    file = _open(path, header_only=True)
    parts, names, samples = file.parts, [], 0
    try:
        for part in parts:
            size, channels = _size(_window(part, "dataWindow")), part.header["channels"]
            names += [_channel_name(part, channel.name, len(parts)) for channel in channels]
            samples += size.width * size.height * len(channels)
    except UnicodeDecodeError:
        raise DynaVidError(f"{path.name} has damaged channel names. Render or copy it again.") from None
    check_limit(f"The sample count of {path.name}", samples, MAX_CLIP_PIXELS, "Write fewer passes to it.")
    display = _window(parts[0], "displayWindow")
    _size(display)
    return ExrHeader(tuple(names), display, _window(parts[0], "dataWindow"), dict(parts[0].header))


def read_planes(path: Path, names: Sequence[str]) -> list[np.ndarray]:
    """float32 [H, W] for each name, NaN outside the data window."""
    display = read_header(path).display_window
    file, size, planes = _open(path, header_only=False), _size(display), {}
    for part in file.parts:
        window = _window(part, "dataWindow")
        left, top, data = window[0] - display[0], window[1] - display[1], _size(window)
        for name, channel in part.channels.items():
            full_name = _channel_name(part, name, len(file.parts))
            pixels = channel.pixels
            if full_name in names and pixels.dtype != object and pixels.shape == (data.height, data.width):
                plane = planes[full_name] = np.full((size.height, size.width), np.nan, np.float32)
                shown = pixels[
                    max(-top, 0) : max(size.height - top, 0), max(-left, 0) : max(size.width - left, 0)
                ]
                plane[max(top, 0) :, max(left, 0) :][: shown.shape[0], : shown.shape[1]] = shown
    if missing := [name for name in names if name not in planes]:
        raise DynaVidError(f"{path.name} has no whole, flat channel {missing[0]}. Render it again.")
    return [planes[name] for name in names]


def with_infinite_sky(depth: np.ndarray) -> np.ndarray:
    """A renderer's depth, with its markers for "nothing here" made infinite."""
    return np.where((depth > 0) & (depth < _SKY_DEPTH), depth, np.float32(np.inf))


def write_planes(path: Path, planes: dict[str, np.ndarray], attributes: dict[str, Any]) -> None:
    import OpenEXR

    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage, **attributes}
    channels = {name: np.array(plane, np.float32, order="C") for name, plane in planes.items()}
    OpenEXR.File(header, channels).write(str(path))
