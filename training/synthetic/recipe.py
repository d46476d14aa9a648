"""One synthetic scene, written out in full so that rendering it draws no random numbers of its own."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from dynavid_core.camera.lens import lens_intrinsics
from dynavid_core.camera.path import CameraPath, rigid
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.colors import PAPER_WIDTH
from dynavid_core.model.spec import Strict
from dynavid_core.scene.body import Look
from dynavid_core.scene.environments import Environment
from dynavid_core.scene.framing import subject_points
from dynavid_core.scene.geometry import placement
from dynavid_core.scene.performer import performer
from dynavid_core.scene.render import render_frames
from dynavid_core.scene.skeleton import axis_rotations
from dynavid_core.scene.source import load_scene
from dynavid_core.scene.staging import HUMAN_HEIGHT
from dynavid_core.scene.timing import looped, retimed
from dynavid_core.scene.world import Scene, Shape

Kind = Literal["human", "camera"]
Split = Literal["train", "test"]
# The paper's clips, to which every figure in pixels per frame refers.
PAPER_CLIP = Clip(PAPER_WIDTH, 704, 121, 24.0)
MOCAP_FOLDER = "mocap"


class Performer(Strict):
    motion: Annotated[str, Field(pattern=r"^\w+(\.\w+)?$")]
    """An action, or a file in the dataset's mocap folder."""
    look: Look
    start: NonNegativeFloat
    speed: PositiveFloat
    mirrored: bool
    position: tuple[float, float, float] = (0, 0, 0)

    def shapes(self, folder: Path) -> tuple[Shape, ...]:
        if "." in self.motion:
            scene = _captured(folder / MOCAP_FOLDER / self.motion, self.look)
        else:
            scene = Scene((performer(self.motion, self.look),))
        scene = retimed(scene, self.start, self.speed)
        mirror = np.diag([-1.0 if self.mirrored else 1, 1, 1, 1])
        centre = subject_points(scene, np.zeros(1))[0].mean(axis=0) * [1, 0, 1]
        return tuple(
            shape.placed(placement(self.position) @ mirror @ placement(-centre)) for shape in scene.shapes
        )


class CameraKeys(Strict):
    move: str
    lens_mm: PositiveFloat
    keys: Annotated[tuple[tuple[float, float, float, float, float, float], ...], Field(min_length=2)]
    """x, y, z, then yaw from +z towards +x, pitch up and roll in degrees, at even steps of time."""
    subject_distance: PositiveFloat

    def path(self, times: np.ndarray, seconds: float) -> CameraPath:
        """A cubic spline through the keys. It runs through angles, so whole turns survive."""
        from scipy.interpolate import CubicSpline

        keys = CubicSpline(np.linspace(0, seconds, len(self.keys)), self.keys)(times)
        yaw, pitch, roll = keys[:, 3:].T
        turns = axis_rotations(1, yaw) @ axis_rotations(0, -pitch) @ axis_rotations(2, roll + 180)
        lenses = lens_intrinsics(np.full(len(times), self.lens_mm))
        return CameraPath(rigid(turns, keys[:, :3]), lenses, times, self.subject_distance)


class Recipe(Strict):
    version: Literal[1] = 1
    id: str
    split: Split
    caption: str
    seconds: PositiveFloat
    performers: tuple[Performer, ...]
    camera: CameraKeys
    environment: Environment

    def staged(self, folder: Path, clip: Clip) -> tuple[Scene, CameraPath]:
        """The scene and its camera over the clip, in real time from zero. `folder` is the dataset's."""
        if clip.times[-1] > self.seconds + 1e-6:
            raise DynaVidError(
                f"Scene {self.id} lasts {self.seconds:g} s, less than {clip}. "
                f"Build the dataset with --seconds {np.ceil(clip.times[-1]):g}."
            )
        shapes = tuple(shape for person in self.performers for shape in person.shapes(folder))
        return self.environment.around(shapes), self.camera.path(clip.times, self.seconds)

    def speeds(self, folder: Path, step: int) -> np.ndarray:
        """Flow lengths [T - 1, H, W] at the paper's size and rate, at one pixel in `step` each way."""
        frames = max(int(self.seconds * PAPER_CLIP.fps) + 1, 2)
        clip = replace(
            PAPER_CLIP, width=PAPER_CLIP.width // step, height=PAPER_CLIP.height // step, frames=frames
        )
        fields = (frame.flow for frame in render_frames(*self.staged(folder, clip), clip, ["flow"]))
        return np.stack([step * np.hypot(f[..., 0], f[..., 1]) for f in fields if f is not None])


@lru_cache(maxsize=4)
def _captured(path: Path, look: Look) -> Scene:
    """The file's moving shapes at a person's size on y = 0, repeating if the take is short."""
    scene = load_scene(path, look=look)
    shapes = scene.subjects
    if scene.ground is None:
        points = subject_points(scene, np.linspace(0, scene.duration or 0, 24))
        scale = HUMAN_HEIGHT / np.median(np.ptp(points, axis=1).max(axis=1))
        shapes = tuple(s.placed(placement((0, -scale * points[..., 1].min(), 0), 0, scale)) for s in shapes)
    return looped(Scene(shapes, duration=scene.duration))
