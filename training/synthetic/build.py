"""Writing a dataset's recipes: seeded, resumable, and shared out among processes."""

import hashlib
import re
import shutil
from pathlib import Path

import numpy as np

from dynavid_core.atomic import atomic_path
from dynavid_core.camera.files import write_camera
from dynavid_core.errors import DynaVidError
from dynavid_core.progress import Progress, no_progress
from dynavid_core.scene.gltf import companion_files
from dynavid_core.scene.source import SCENE_SUFFIXES, is_scene, load_scene
from dynavid_core.tables import read_utf8

from .camera import camera_recipe
from .dataset import MANIFEST, Manifest, is_dataset, read_manifest, recipe_path
from .human import ACTION_TAKES, Take, human_recipe
from .recipe import MOCAP_FOLDER, PAPER_CLIP

DEFAULT_SCENES = {"human": 500, "camera": 1000}


def build_dataset(
    folder: Path,
    manifest: Manifest,
    mocap: Path | None = None,
    rank: int = 0,
    processes: int = 1,
    progress: Progress = no_progress,
) -> int:
    """Write this process's share of the missing scenes, and return their number."""
    captures = _find_captures(mocap) if mocap else {}
    manifest = manifest.model_copy(
        update={"mocap": {name: take.caption for name, (_, take) in captures.items()}}
    )
    _claim(folder, manifest)
    for name, (source, _) in captures.items():
        if not (folder / MOCAP_FOLDER / name).exists():
            with atomic_path(folder / MOCAP_FOLDER / name) as partial:
                shutil.copyfile(source, partial)
    takes = [take for _, take in captures.values()] or ACTION_TAKES

    share = range(rank, manifest.scenes, processes)
    missing = [number for number in share if not recipe_path(folder, manifest.scene_id(number)).exists()]
    times = np.arange(int(manifest.seconds * PAPER_CLIP.fps) + 1) / PAPER_CLIP.fps
    for done, number in enumerate(missing, 1):
        name, split = manifest.scene_id(number), manifest.split(number)
        random = np.random.default_rng([manifest.seed, number, manifest.kind == "human"])
        if manifest.kind == "human":
            recipe = human_recipe(name, split, manifest.seconds, random, takes, folder)
        else:
            recipe = camera_recipe(name, split, manifest.seconds, random)
        write_camera(folder / "poses" / f"{name}.json", recipe.camera.path(times, manifest.seconds))
        # Written last, because its presence marks the scene as done.
        _write(recipe_path(folder, name), recipe.model_dump_json())
        progress(done, len(missing))
    return len(missing)


def _claim(folder: Path, manifest: Manifest) -> None:
    """Record the settings. A dataset may grow, but scenes of two settings never share a folder."""
    if is_dataset(folder):
        built = read_manifest(folder)
        changed = [name for name, value in manifest if value != getattr(built, name)]
        if not changed:
            return
        if not (changed == ["scenes"] and manifest.scenes > built.scenes):
            name = next((name for name in changed if name != "scenes"), "scenes")
            was = "other captures or captions" if name == "mocap" else f"{name} {getattr(built, name)}"
            raise DynaVidError(f"{folder} holds a dataset built with {was}. Use the same, or another folder.")
    _write(folder / MANIFEST, manifest.model_dump_json(indent=1))


def _find_captures(mocap: Path) -> dict[str, tuple[Path, Take]]:
    """Each capture under its content's hash, read once now so that a bad one stops nothing half-way."""
    files = [file for file in sorted(mocap.rglob("*")) if file.is_file() and not file.name.startswith(".")]
    captures = {}
    for file in (file for file in files if is_scene(file)):
        scene = load_scene(file)
        if not scene.duration or not any(shape.motion for shape in scene.shapes):
            raise DynaVidError(f"{file} holds no moving figure. Remove it from the mocap folder.")
        if companion_files(file):
            raise DynaVidError(f"{file} keeps its data in other files. Export it as one .glb.")
        name = hashlib.sha256(file.read_bytes()).hexdigest()[:16] + file.suffix.lower()
        captures[name] = file, Take(name, _caption(file), scene.duration, repeats=False)
    if not captures:
        raise DynaVidError(
            f"{mocap} is not a folder with {', '.join(SCENE_SUFFIXES)} files. Give one that is."
        )
    return dict(sorted(captures.items()))


def _caption(capture: Path) -> str:
    """The text file beside the capture, or else the words in its name."""
    note = capture.with_suffix(".txt")
    if note.is_file() and (caption := " ".join(read_utf8(note).split()).rstrip(".")):
        return caption
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", capture.stem))
    return "{} performs " + (" ".join(words).lower() or "a move")


def _write(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
