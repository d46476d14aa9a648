"""Files that a workflow names. A workflow is untrusted, so every path is held inside ComfyUI's folders.

inputs=[file_input("file", (".bvh", ".glb"))]          # in define_schema
def fingerprint_inputs(cls, file=None, **_): return fingerprint(file)
def execute(cls, file): read(input_path(file))
"""

import hashlib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import io, ui

from dynavid_core.errors import DynaVidError

NO_FILE = "none"
# For a name that arrives by a link, and so is not known in advance. NaN makes the node run every time.
UNKNOWN_FINGERPRINT = float("nan")

_FINGERPRINT_BYTES = 2**18


def file_input(
    name: str, suffixes: Collection[str], allow_none: bool = False, folders: bool = False, **options: Any
) -> io.Combo.Input:
    """A list of the input folder's files of these types, with an upload button.

    `allow_none` puts `NO_FILE` first. `folders` also lists each subfolder that holds such a file, as
    "name/". `options` go to `io.Combo.Input`.
    """
    found, _ = folder_paths.recursive_search(folder_paths.get_input_directory())
    files = [Path(file) for file in found if file.lower().endswith(tuple(suffixes))]
    names = {file.as_posix() for file in files if not file.name.startswith(".")}
    if folders:
        names |= {f"{file.parent.as_posix()}/" for file in files if file.parent.name}
    choices = [NO_FILE] * allow_none + sorted(names, key=str.casefold)
    upload = {"dynavid_upload": ",".join(suffixes)}
    return io.Combo.Input(name, options=choices, extra_dict=upload, **options)


def input_path(name: str, companions: Callable[[Path], Iterable[Path]] = lambda _: ()) -> Path:
    """The existing file or folder that a widget names. "name [output]" and "name [temp]" work too.

    `companions` lists the other files that reading it opens, which must lie inside as well.
    """
    relative, root = folder_paths.annotated_filepath(name)
    root = root or folder_paths.get_input_directory()
    path = _inside(root, relative)
    if not path.exists():
        raise DynaVidError(f"{name!r} is not in ComfyUI's input folder. Upload it, or choose another file.")
    for file in companions(path):
        if not folder_paths.is_within_directory(root, str(file)):
            raise DynaVidError(f"{file.name} links outside ComfyUI's {Path(root).name} folder. Copy it in.")
    return path


def fingerprint(name: str | None, companions: Callable[[Path], Iterable[Path]] = lambda _: ()) -> object:
    """For `fingerprint_inputs`: changes when the file, a folder's files or the file's companions do."""
    if name == NO_FILE:
        return name
    return UNKNOWN_FINGERPRINT if name is None else fingerprint_path(input_path(name), companions)


def fingerprint_path(path: Path, companions: Callable[[Path], Iterable[Path]] = lambda _: ()) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*") if path.is_dir() else {path, *companions(path)}):
        if file.is_file():
            # Hashing all of a gigabyte of flow at every queue would take longer than reading it.
            status = file.stat()
            digest.update(repr((file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
            with file.open("rb") as stream:
                digest.update(stream.read(_FINGERPRINT_BYTES))
    return digest.hexdigest()


def output_path(prefix: str, suffix: str) -> Path:
    """The next free `prefix_00001_<suffix>` in the output folder, numbered as core's save nodes do."""
    root = folder_paths.get_output_directory()
    if _inside(root, prefix) == Path(root).resolve():
        raise DynaVidError(f"The file name prefix {prefix!r} names no file. Use one like 'dynavid/shot'.")
    folder, stem, number, _, _ = folder_paths.get_save_image_path(prefix.replace("\\", "/"), root)
    return Path(folder) / f"{stem}_{number:05}_{suffix}"


def saved_result(path: Path) -> ui.SavedResult:
    """How the frontend and the history refer to a file in the output or temp folder."""
    in_temp = folder_paths.is_within_directory(folder_paths.get_temp_directory(), str(path))
    kind = io.FolderType.temp if in_temp else io.FolderType.output
    folder = path.resolve().parent.relative_to(Path(folder_paths.get_directory_by_type(kind.value)).resolve())
    return ui.SavedResult(path.name, "/".join(folder.parts), kind)


def safetensors_in(folder: str) -> list[str]:
    """The choices for `model_path`. Other formats are pickles, which are never opened."""
    return [name for name in folder_paths.get_filename_list(folder) if is_safetensors(name)]


def is_safetensors(name: str) -> bool:
    return name.lower().endswith((".safetensors", ".sft"))


def model_path(folder: str, name: str) -> Path:
    """A file in one of ComfyUI's model folders, such as "model_patches"."""
    path = folder_paths.get_full_path(folder, name)
    if path is None or not is_safetensors(name):
        raise DynaVidError(f"{name!r} is not a safetensors file in models/{folder}. Choose one that is.")
    return Path(path)


def _inside(root: str, relative: str) -> Path:
    # Workflows travel between systems, so either slash separates folders.
    path = Path(root) / relative.replace("\\", "/")
    # The first test touches no disk: merely resolving a UNC path on Windows contacts its host.
    if not path.is_relative_to(root) or not folder_paths.is_within_directory(root, str(path)):
        raise DynaVidError(f"{relative!r} lies outside ComfyUI's {Path(root).name} folder. Use a name in it.")
    return path.resolve()
