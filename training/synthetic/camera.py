"""DynaVid-Camera: still places, seen along fast splines that turn by 180 degrees and more."""

import numpy as np
from numpy.random import Generator

from dynavid_core.scene.environments import SETTINGS, make_environment
from dynavid_core.scene.framing import bearing_direction

from .recipe import CameraKeys, Recipe, Split

KEYS = 7
LOWEST_EYE = 0.6
# Dense enough that the path between two samples stays well inside the clearance round them.
CLEARANCE_SAMPLES_PER_SECOND = 60
PLACES = tuple(name for name, setting in SETTINGS.items() if setting.objects)


def camera_recipe(name: str, split: Split, seconds: float, random: Generator) -> Recipe:
    place, move = str(random.choice(PLACES)), str(random.choice(list(MOVES)))
    indoors = SETTINGS[place].ceiling is not None
    turn = random.choice([-1, 1]) * random.triangular(180, 180, 330)
    yaws = random.uniform(0, 360) + turn * _pacing(random)
    reach = random.uniform(3, 6) if indoors else random.uniform(5, 11)
    eyes = MOVES[move](yaws, reach)
    heights = LOWEST_EYE + _wander(random) * (2.4 if indoors else 4.5)
    eyes[:, 1] = heights
    pitches = 0.6 * np.degrees(np.arctan2(1.2 - heights, reach)) + 14 * (_wander(random) - 0.5)
    rolls = (_wander(random) - 0.5) * 30 * (random.random() < 0.3)
    camera = CameraKeys(
        move=move,
        lens_mm=round(random.uniform(20, 32), 1),
        keys=np.column_stack([eyes, yaws, pitches, rolls]).round(3).tolist(),
        subject_distance=round(reach, 3),
    )
    times = np.linspace(0, seconds, int(seconds * CLEARANCE_SAMPLES_PER_SECOND) + 2)
    return Recipe(
        id=name,
        split=split,
        caption=f"A still scene {SETTINGS[place].phrase}.",
        seconds=seconds,
        performers=(),
        camera=camera,
        environment=make_environment(place, random, camera.path(times, seconds).centres),
    )


def _orbit(yaws: np.ndarray, reach: float) -> np.ndarray:
    """Round a point, facing it."""
    return -bearing_direction(yaws) * reach


def _spiral(yaws: np.ndarray, reach: float) -> np.ndarray:
    """The same while closing in."""
    return _orbit(yaws, reach) * np.linspace(1.4, 0.5, KEYS)[:, None]


def _fly(yaws: np.ndarray, reach: float) -> np.ndarray:
    """Forwards round a bend, facing the way it goes."""
    steps = bearing_direction((yaws[1:] + yaws[:-1]) / 2) * 2.4 * reach / (KEYS - 1)
    return np.vstack([np.zeros(3), steps.cumsum(axis=0)])


def _retreat(yaws: np.ndarray, reach: float) -> np.ndarray:
    """The same backwards."""
    return -_fly(yaws, reach)


def _fly_by(yaws: np.ndarray, reach: float) -> np.ndarray:
    """Straight on, turning to look back."""
    return np.linspace(0, 2 * reach, KEYS)[:, None] * bearing_direction(yaws[0])


MOVES = {"orbit": _orbit, "spiral": _spiral, "fly": _fly, "retreat": _retreat, "fly_by": _fly_by}


def _pacing(random: Generator) -> np.ndarray:
    """From 0 to 1, at an uneven pace."""
    steps = random.uniform(0.6, 1.4, KEYS - 1)
    return np.cumsum([0, *steps]) / steps.sum()


def _wander(random: Generator) -> np.ndarray:
    """A slow curve within 0..1."""
    u = np.linspace(0, 1, KEYS)
    start, middle, end = random.random(3)
    return (1 - u) ** 2 * start + 2 * u * (1 - u) * middle + u**2 * end
