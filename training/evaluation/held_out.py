"""Shots of mini's world that it never trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dynavid_core.errors import DynaVidError
from dynavid_core.scene.bvh import read_bvh
from dynavid_core.scene.render import Passes, render
from dynavid_core.scene.world import Shape

from ..mini.scenes import CLIP, COLOURS, SETTINGS, Shot, centred, look, random_shot, stage_shot

FIRST_SEED = 1_000_000


def held_out_shots(count: int) -> list[Shot]:
    return [random_shot(FIRST_SEED + number) for number in range(count)]


def mocap_shots(folder: Path, count: int) -> list[Shot]:
    """Random stretches of the folder's captures at their real speed, under held-out cameras."""
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() == ".bvh" and file.name[0] != ".")
    if not files:
        raise DynaVidError(f"{folder} holds no .bvh file. Give a folder of captures.")
    random, shots = np.random.default_rng(FIRST_SEED), []
    for number, shot in enumerate(held_out_shots(count)):
        words = {"colour": str(random.choice(list(COLOURS))), "setting": str(random.choice(list(SETTINGS)))}
        scene = read_bvh(files[number % len(files)], look(words["colour"]))
        start = random.uniform(0, max((scene.duration or 0) - CLIP.times[-1], 0))
        figure = centred(_from(scene.shapes[0], start), random.uniform(0, 360))
        shots.append(stage_shot(figure, words["setting"], shot.camera, words))
    return shots


def _from(figure: Shape, start: float) -> Shape:
    return replace(figure, motion=lambda times: figure.vertices_at(times + start))


def truth(shot: Shot) -> Passes:
    """The true flow with its occlusions, the figure's mask, and the frames."""
    return render(shot.scene, shot.camera, CLIP, ("flow", "occluded", "mask", "preview"))
