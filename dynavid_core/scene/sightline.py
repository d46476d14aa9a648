"""Choosing, among cameras, one whose view of the subject the scenery does not block."""

from collections.abc import Iterable

from ..camera.path import CameraPath
from ..clip import Clip
from .render import render
from .world import Scene

GLIMPSE_SIDE, GLIMPSE_FRAMES = 96, 3
CLEAR_SHARE = 0.85


def clearest(scene: Scene, clip: Clip, cameras: Iterable[CameraPath]) -> CameraPath:
    """The first camera that sees nearly all of the subjects, or else the one that sees most."""
    shrink = GLIMPSE_SIDE / max(clip.width, clip.height)
    width, height = (max(round(side * shrink), 1) for side in (clip.width, clip.height))
    glimpse = Clip(width, height, GLIMPSE_FRAMES, (GLIMPSE_FRAMES - 1) * clip.fps / max(clip.frames - 1, 1))
    tried = []
    for camera in cameras:
        seen, whole = (
            render(Scene(shapes), camera.at(glimpse.times), glimpse, ["mask"])["mask"].sum()
            for shapes in (scene.shapes, scene.subjects)
        )
        if seen >= CLEAR_SHARE * whole:
            return camera
        tried.append((seen / whole, camera))
    return max(tried, key=lambda pair: pair[0])[1]
