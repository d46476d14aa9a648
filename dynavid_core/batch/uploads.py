"""Files that a shot list names on this machine, and where they go in the server's input folder."""

import hashlib
import mimetypes
from dataclasses import dataclass
from pathlib import Path

from ..errors import DynaVidError
from ..sequence import numbered_like
from .server import Server
from .workflow import Widget

_FOLDER = "dynavid_batch"
_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class Upload:
    """`value` is what the widget is set to, and `files` maps names on the server to files here.

    The names hold a hash of the contents, so a changed file makes a different shot, and no upload
    replaces someone else's.
    """

    value: str
    files: dict[str, Path]

    async def send(self, server: Server) -> None:
        for name, file in self.files.items():
            # Sending it again would make the server compute again what it has cached.
            if await server.input_size(name) != file.stat().st_size:
                await server.upload(file, name)


def plan_upload(path: Path, widget: Widget, sequence: bool, max_bytes: int) -> Upload:
    """The file with those that it is read with, or a folder's files."""
    suffixes = tuple(filter(None, widget.options.get("dynavid_upload", "").split(",")))
    if path.is_dir():
        files = [f for f in path.iterdir() if f.name.lower().endswith(suffixes) and f.name[0] != "."]
        if not files:
            raise DynaVidError(f"The folder {path.name} holds nothing that this input reads. Name a file.")
    elif suffixes:
        from ..scene.any_camera import camera_companions

        if not path.name.lower().endswith(suffixes):
            raise DynaVidError(f"This input does not read {path.name}. Use one of {', '.join(suffixes)}.")
        files = [path, *camera_companions(path), *(numbered_like(path) if sequence else ())]
    else:
        _check_media(path, widget)
        files = [path]
    names = {file.relative_to(path.parent).as_posix(): file for file in sorted(files)}
    digest = hashlib.sha256()
    for name, file in names.items():
        if not file.is_file():
            raise DynaVidError(f"{path.name} needs the file {name}, which is not there. Add it.")
        if (size := file.stat().st_size) >= max_bytes:
            raise DynaVidError(
                f"{name} is {size / 2**20:,.0f} MB, and the server takes {max_bytes / 2**20:,.0f}. "
                "Start ComfyUI with a larger --max-upload-size."
            )
        digest.update(ascii((name, size)).encode())
        with file.open("rb") as stream:
            while block := stream.read(_BLOCK_BYTES):
                digest.update(block)
    folder = f"{_FOLDER}/{digest.hexdigest()[:16]}"
    value = f"{folder}/{path.name}" + "/" * path.is_dir()
    return Upload(value, {f"{folder}/{name}": file for name, file in names.items()})


def _check_media(path: Path, widget: Widget) -> None:
    """Catch a file in the wrong column. ComfyUI's loaders open video as pictures or as sound too."""
    kind = (mimetypes.guess_type(path.name)[0] or "").partition("/")[0]
    for wanted in ("image", "video", "audio"):
        if widget.options.get(f"{wanted}_upload") and kind not in ("", "image", "video", wanted):
            raise DynaVidError(f"This input does not read {path.name}. Name a file of {wanted}.")
