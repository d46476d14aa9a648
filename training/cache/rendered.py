"""The training scenes of a dataset that `build` wrote, rendered at each size as they are cached."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dynavid_core import __version__
from dynavid_core.clip import Clip

from ..data.store import Part
from ..synthetic.dataset import StoredScene, list_scenes, read_manifest, render_scene
from .encoders import Encoders, Piece, SetupError


@dataclass(frozen=True)
class SceneItem:
    scene: StoredScene
    seconds: float

    @property
    def name(self) -> str:
        return self.scene.id

    @property
    def prompt(self) -> str:
        return self.scene.caption

    def pieces(self, clip: Clip, encoders: Encoders) -> dict[Part, Piece]:
        scene, needed = self.scene, clip.times[-1]
        if needed > self.seconds + 1e-6:
            raise SetupError(
                f"The scenes in {scene.folder} last {self.seconds:g} s, but {clip} needs {needed:.4g} s. "
                "Build them with more --seconds."
            )
        # A recipe is not pixels: another version may draw it differently.
        origin = [__version__, scene.recipe.model_dump_json()]
        return {
            "text": encoders.text(scene.caption),
            "video": encoders.video(origin, clip, lambda: np.asarray(render_scene(scene, clip).frames)),
            "flow": encoders.flow(origin, clip, lambda: render_scene(scene, clip, frames=False).flow),
            "camera": encoders.camera(
                [origin, vars(clip)], lambda: scene.recipe.staged(scene.folder, clip)[1]
            ),
        }


def scene_items(folder: Path) -> list[SceneItem]:
    seconds = read_manifest(folder).seconds
    return [SceneItem(scene, seconds) for scene in list_scenes(folder, "train")]
