"""Draw the thumbnails of the public-model templates, which cannot run without their downloads.

Each shows what its route sends to the model, for a rendered scene. None is a model's output.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.guides.guide_video import warped_guide
from dynavid_core.guides.tracks import draw_tracks, flow_tracks
from dynavid_core.guides.vace import vace_control
from dynavid_core.pictures import to_uint8
from dynavid_core.scene.passes import Passes
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene
from dynavid_core.scene.staging import Staging, stage
from dynavid_core.scene.timing import retimed

WORKFLOWS = Path(__file__).resolve().parents[1] / "workflows"
# Twice the size that is saved, which smooths the edges.
CLIP = Clip(800, 800, 9, 16.0)


def shot(action: str, move: str, environment: str, speed: float = 1e-3, zoom: float = 1.0) -> Passes:
    scene = retimed(load_scene(action), 0.3, speed)
    staged = stage(scene, CLIP, parse_move(move), Staging(environment=environment, zoom=zoom))
    return render(*staged, CLIP, ("flow", "depth", "occluded", "preview"))


def warped_photo() -> np.ndarray:
    passes = shot("run", "orbit:7", "desert")
    guide, held = warped_guide(passes["preview"][0] / np.float32(255), passes.as_flow(CLIP.fps), CLIP)
    return guide[-1] * (0.3 + 0.7 * held[-1, ..., None])


def flow_colours() -> np.ndarray:
    control, _ = vace_control(
        shot("cartwheel", "hold", "floor", speed=1.5, zoom=1.35).as_flow(CLIP.fps), CLIP
    )
    return control[1::3].min(axis=0)


def tracks() -> np.ndarray:
    passes = shot("run", "orbit:16 + dolly:15%", "forest")
    return list(draw_tracks(flow_tracks(passes.as_flow(CLIP.fps), CLIP, 900), passes["preview"][0]))[4]


def camera_views() -> np.ndarray:
    views = shot("run", "orbit:120 + crane:1 + aim", "town")["preview"][[0, 3, 5, 8]]
    framed = np.pad(views, ((0, 0), (12, 12), (12, 12), (0, 0)), constant_values=20)
    return np.vstack([np.hstack(framed[:2]), np.hstack(framed[2:])])


THUMBNAILS = {
    "Orbit around a photo": warped_photo,
    "Mocap to video": flow_colours,
    "Copy motion from a clip": tracks,
    "Film a photo with any camera": camera_views,
}

if __name__ == "__main__":
    for name, draw in THUMBNAILS.items():
        Image.fromarray(to_uint8(draw())).resize((400, 400)).save(WORKFLOWS / f"{name}.jpg", quality=85)
