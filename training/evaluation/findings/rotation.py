"""The check of mRotErr's camera recovery, on rendered videos whose cameras are known."""

import numpy as np

from dynavid_core.camera.measure import turn_deg
from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.recover_video import recover_from_video
from dynavid_core.clip import Clip
from dynavid_core.progress import Progress, no_progress
from dynavid_core.scene.actions import ACTIONS
from dynavid_core.scene.environments import SETTINGS
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene
from dynavid_core.scene.staging import Staging, stage

from ..finding import Cell, Finding
from ..held_out import FIRST_SEED
from ..intervals import mean_interval

CLIP = Clip(640, 352, 49)
MOVES = ("orbit:30", "orbit:90", "orbit:-180", "pan:60", "orbit:60 dolly:1 roll:20")


def rotation_errors(move: str, seed: int, clip: Clip = CLIP) -> tuple[float, float]:
    """(mRotErr in degrees, the last frame's error as a share of the whole turn), with an acrobat in view."""
    staging = Staging(environment=list(SETTINGS)[seed % len(SETTINGS)], seed=seed)
    scene, camera = stage(load_scene(list(ACTIONS)[seed % len(ACTIONS)]), clip, parse_move(move), staging)
    found = recover_from_video(render(scene, camera, clip, ("preview",))["preview"], camera)
    true = camera.relative().rotations
    errors = turn_deg(found.rotations, true)
    return float(errors.mean()), float(errors[-1] / turn_deg(true[:-1], true[1:]).sum())


def rotation_finding(clips: int, progress: Progress = no_progress) -> Finding:
    rows: list[list[Cell]] = []
    for done, move in enumerate(MOVES, 1):
        degrees, shares = np.array([rotation_errors(move, FIRST_SEED + n) for n in range(clips)]).T
        rows.append([move, mean_interval(degrees), mean_interval(shares), float(shares.max())])
        progress(done, len(MOVES))
    columns = {
        "Move": "",
        "mRotErr (deg)": ".2f",
        "Last frame's error / total turn": ".1%",
        "Worst clip": ".1%",
    }
    method = f"{clips} rendered clips a move ({CLIP}), each with its own setting and a moving figure."
    return Finding("rotation", method, columns, rows)
