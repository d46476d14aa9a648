"""A built dataset on disk, and the two calls that read it: `list_scenes` and `render_scene`.

dataset.json      how it was built
scenes/ID.json    each scene's recipe
poses/ID.json     its camera at 24 fps, for other tools
mocap/            copies of the captures that recipes name
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow
from dynavid_core.model.spec import Strict
from dynavid_core.scene.render import render

from ..config import describe_faults
from ..data.sources import LISTINGS
from .recipe import Kind, Recipe, Split

Model = TypeVar("Model", bound=BaseModel)
MANIFEST = LISTINGS["scenes"]


class Manifest(Strict):
    version: Literal[1] = 1
    kind: Kind
    scenes: Annotated[int, Field(ge=1, le=1_000_000)]
    seed: NonNegativeInt = 0
    seconds: Annotated[float, Field(ge=0.5, le=60)] = 5.0
    test_every: NonNegativeInt = 20
    """One scene in this many is held out. 0 holds out none."""
    mocap: dict[str, str] = Field(default_factory=dict)
    """Each stored capture's caption."""

    def scene_id(self, number: int) -> str:
        return f"{self.kind}_{number:05}"

    def split(self, number: int) -> Split:
        # Early in each run of scenes, so that even a trial of two has both splits.
        return "test" if self.test_every and (number - 1) % self.test_every == 0 else "train"


@dataclass(frozen=True)
class StoredScene:
    folder: Path
    recipe: Recipe

    @property
    def id(self) -> str:
        return self.recipe.id

    @property
    def caption(self) -> str:
        return self.recipe.caption


@dataclass(frozen=True)
class Rendered:
    """frames: the shaded preview, uint8 [T, H, W, 3], if asked for. camera: one pose per frame, in metres."""

    flow: Flow
    frames: np.ndarray | None
    camera: CameraPath


def is_dataset(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_manifest(folder: Path) -> Manifest:
    if not is_dataset(folder):
        raise DynaVidError(f"{folder} has no {MANIFEST}. Make a dataset with `dynavid-train build`.")
    return _read(folder / MANIFEST, Manifest)


def recipe_path(folder: Path, scene_id: str) -> Path:
    return folder / "scenes" / f"{scene_id}.json"


def list_scenes(folder: Path, split: Split | None = "train", limit: int | None = None) -> list[StoredScene]:
    """The first `limit` scenes of a split, or of both, in order. An unfinished dataset is refused."""
    manifest = read_manifest(folder)
    paths = [recipe_path(folder, manifest.scene_id(number)) for number in range(manifest.scenes)]
    if missing := sum(not path.is_file() for path in paths):
        raise DynaVidError(
            f"{folder} lacks {missing} of its {len(paths)} scenes. "
            "Run the same `dynavid-train build` to finish it."
        )
    chosen = [path for number, path in enumerate(paths) if split in (None, manifest.split(number))]
    return [StoredScene(folder, _read(path, Recipe)) for path in chosen[:limit]]


def render_scene(stored: StoredScene, clip: Clip, frames: bool = True) -> Rendered:
    """The scene from its start, in real time, at any size and rate."""
    scene, camera = stored.recipe.staged(stored.folder, clip)
    passes = render(scene, camera, clip, ["flow", "preview"] if frames else ["flow"])
    return Rendered(passes.as_flow(clip.fps), passes.preview, camera)


def _read(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise DynaVidError(
            f"{path} is damaged or from another version ({describe_faults(error)}). "
            "Delete it and run `dynavid-train build` again."
        ) from None
