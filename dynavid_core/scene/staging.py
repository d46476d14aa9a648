"""A loaded scene made ready to render: given a camera, and a place to stand in."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from ..camera.path import CameraPath
from ..clip import Clip
from ..errors import DynaVidError
from .environments import SETTINGS, make_environment, shot_space
from .framing import Survey
from .sightline import clearest
from .world import Scene

Framing = Literal["auto", "follow", "fixed", "world"]
FRAMINGS: tuple[Framing, ...] = get_args(Framing)
ENVIRONMENTS = ("auto", "none", *SETTINGS)

ENDLESS_SECONDS = 5.0
HUMAN_HEIGHT = 1.7
# What is tried, in order, when scenery blocks the best view.
OTHER_VIEWS_DEG, OTHER_ZOOMS = (0, -45, 45, 180, -90, 90), (1, 1.6, 2.5)


@dataclass(frozen=True)
class Staging:
    """framing: "follow" walks with the subject, and "fixed" stands back to see all of its path. "auto"
        uses the scene's own camera if it has one; otherwise it follows, unless it is given a move.
        "world" takes the move's poses as they are, for a camera that was made in the scene's own world.
    view_deg, zoom: turn round the subject from the best view, and go nearer. Not for a scene's own camera.
    environment: "auto" lays a floor under a subject that has neither scenery nor a camera.
    """

    framing: Framing = "auto"
    view_deg: float = 0.0
    zoom: float = 1.0
    environment: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("framing", FRAMINGS), ("environment", ENVIRONMENTS)):
            if getattr(self, name) not in choices:
                raise DynaVidError(
                    f"There is no {name} {getattr(self, name)!r}. Choose from {', '.join(choices)}."
                )
        if not (0 < self.zoom < np.inf and np.isfinite(self.view_deg)):
            raise DynaVidError(
                f"Zoom {self.zoom:g} at {self.view_deg:g} degrees is no view. Use a zoom above 0."
            )


def whole_clip(scene: Scene, width: int, height: int, frames: int | None, fps: float) -> Clip:
    """Without a frame count: the whole animation, or five seconds of one that has no end."""
    shape = Clip(width, height, 2, fps)
    if frames is None:
        frames = max(int(min((scene.duration or ENDLESS_SECONDS) * fps, 1e15) + 1e-3) + 1, 2)
    if frames < 2:
        raise DynaVidError(f"{frames} is too few frames to hold motion. Use at least 2.")
    return replace(shape, frames=frames)


def stage(
    scene: Scene, clip: Clip, move: CameraPath | None = None, staging: Staging | None = None
) -> tuple[Scene, CameraPath]:
    """The scene to render, and one camera pose per frame in its world.

    A move is stretched over the clip and scaled to the subject's distance. It starts from the scene's
    own camera, or else from where it frames the subject.
    """
    staging, survey = staging or Staging(), Survey(scene, clip)
    camera = _camera(scene, survey, move, staging)
    subjects = set(scene.subjects)
    shapes = tuple(replace(shape, subject=shape in subjects) for shape in scene.shapes)
    alone = all(shape.subject for shape in scene.shapes) and scene.camera is None
    setting = ("floor" if alone else "none") if staging.environment == "auto" else staging.environment
    if setting == "none":
        return replace(scene, shapes=shapes, ground=None), camera
    # A scene with a ground is in metres. Any other is taken to show something of a person's size.
    metre = 1.0 if scene.ground else survey.size / HUMAN_HEIGHT
    floor = scene.ground.height if scene.ground else survey.points[..., 1].min() - 1e-3 * metre
    space = np.vstack([shot_space(camera.at(survey.times).centres, survey.points), camera.centres])
    random = np.random.default_rng(staging.seed)
    environment = make_environment(setting, random, (space - [0, floor, 0]) / metre)
    return environment.around(shapes, floor, metre), camera


def _camera(scene: Scene, survey: Survey, move: CameraPath | None, staging: Staging) -> CameraPath:
    clip = survey.clip
    if staging.framing == "world":
        if move is None:
            raise DynaVidError("The framing `world` places a given camera as it is. Give one, or use `auto`.")
        return survey.measured(move.resampled(clip.frames, clip.fps))
    if scene.camera and staging.framing == "auto":
        own = survey.measured(scene.camera(clip.times))
        if move is None:
            return own
        assert own.subject_distance
        move = move.resampled(clip.frames, clip.fps).scaled_to(own.subject_distance)
        return move.starting_at(own.world_from_camera[0])
    follow = staging.framing == "follow" or (staging.framing == "auto" and move is None)
    # A view that the user has chosen stands, whatever is in the way.
    if len(scene.subjects) == len(scene.shapes) or (staging.view_deg, staging.zoom) != (0, 1):
        return survey.camera(move, follow, staging.view_deg, staging.zoom)
    views = (survey.camera(move, follow, turn, zoom) for zoom in OTHER_ZOOMS for turn in OTHER_VIEWS_DEG)
    return clearest(scene, clip, views)
