"""Where `dynavid flow` writes: flow files, a video, or numbered PNGs."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import cast

import numpy as np

from ..errors import DynaVidError
from ..flow.colors import CodeName, ColorCode
from ..flow.field import Flow
from ..flow.files import WRITTEN_FLOW_SUFFIXES, write_flow
from ..guides.vace_colors import vace_frame
from ..guides.warp_preview import Preview
from ..parallel import map_frames
from ..pictures import encode_png, write_image
from ..progress import Progress
from ..sequence import is_pattern, write_sequence
from ..video import WRITTEN_VIDEO_SUFFIXES, write_video


def check_spares(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write over a file that is read, or among numbered ones that are."""
    target = output.resolve()
    numbered = output.suffix.lower() not in (".safetensors", *WRITTEN_VIDEO_SUFFIXES)
    # A camera may be a move, too long for a file's name, which only os.path takes calmly.
    for path in (Path(os.path.realpath(name)) for name in inputs):
        alike = path.parent == target.parent and path.suffix == target.suffix and is_pattern(path)
        if path == target or (numbered and (path == target.parent or alike)):
            raise DynaVidError(f"Writing {output} could overwrite the input {path}. Write elsewhere.")


class Output:
    """Checked when it is made, so that a wrong name costs no work."""

    def __init__(self, name: str, colors: str | None) -> None:
        path = Path(name)
        is_folder = name.endswith(("/", "\\")) or path.is_dir() or (colors is not None and not path.suffix)
        self.path, self._colors = path / "####.png" if is_folder else path, colors
        self._suffix = self.path.suffix.lower()
        if self._suffix not in (*WRITTEN_FLOW_SUFFIXES, *WRITTEN_VIDEO_SUFFIXES, ".png"):
            raise DynaVidError(
                f"{path.name} is no kind of output. End it with {', '.join(WRITTEN_FLOW_SUFFIXES)} for flow, "
                f"with {', '.join(WRITTEN_VIDEO_SUFFIXES)} for a video, or with / for a folder of PNGs."
            )
        if colors and self._suffix in WRITTEN_FLOW_SUFFIXES:
            raise DynaVidError(f"{path.name} holds vectors, not colours. Write to a video or a FOLDER/.")

    def write(self, flow: Flow, still: np.ndarray | None, progress: Progress) -> list[Path]:
        if self._suffix in WRITTEN_FLOW_SUFFIXES:
            return write_flow(self.path, flow, progress)
        if self._suffix != ".png" and self._colors is None and still is not None:
            write_video(self.path, Preview(flow, "still", still, progress=progress), flow.fps)
            return [self.path]
        draw, count = self._painter(flow, still)
        if self._suffix != ".png":
            write_video(self.path, map_frames(draw, count, progress), flow.fps)
        elif count > 1 or is_pattern(self.path):
            return write_sequence(
                self.path, count, lambda file, t: file.write_bytes(encode_png(draw(t))), progress
            )
        else:
            write_image(self.path, draw(0))
        return [self.path]

    def _painter(self, flow: Flow, still: np.ndarray | None) -> tuple[Callable[[int], np.ndarray], int]:
        clip = flow.clip
        if self._colors == "vace":
            return lambda t: vace_frame(flow, t), clip.frames
        if self._colors in (None, "arrows"):
            return Preview(flow, "arrows" if self._colors else "colors", still).draw, clip.frames - 1
        code = ColorCode.for_size(cast(CodeName, self._colors), clip.width, clip.height)
        return lambda t: code.encode(flow.vectors[t : t + 1])[0], clip.frames - 1
