"""The clips in a folder, and their partners by name in another."""

import unicodedata
from collections.abc import Collection
from pathlib import Path

from dynavid_core.errors import DynaVidError


def files_in(folder: Path, suffixes: Collection[str], folders: bool = False) -> list[Path]:
    """In name order. Hidden files include the "._" twins that macOS leaves on shared drives."""
    if not folder.is_dir():
        raise DynaVidError(f"{folder} is not a folder. Check its name.")
    shown = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    return [path for path in shown if (folders if path.is_dir() else path.suffix.lower() in suffixes)]


def clips_in(folder: Path, suffixes: Collection[str], folders: bool = False) -> dict[str, Path]:
    """Each file by its name without the suffix, and each subfolder by its name if `folders`."""
    clips: dict[str, Path] = {}
    for path in files_in(folder, suffixes, folders):
        # macOS spells accents differently from other systems.
        name = unicodedata.normalize("NFC", path.name if path.is_dir() else path.stem)
        if clips.setdefault(name, path) != path:
            raise DynaVidError(
                f"{folder} has both {clips[name].name} and {path.name}. Keep one for each clip."
            )
    return clips
