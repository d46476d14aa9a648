"""DynaVid-Human: vigorous actions, filmed by a camera that walks with them and drifts round them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from dynavid_core.camera.lens import lens_intrinsics
from dynavid_core.scene.actions import ACTIONS
from dynavid_core.scene.body import Look
from dynavid_core.scene.environments import SETTINGS, make_environment, shot_space
from dynavid_core.scene.framing import Survey, bearing_direction
from dynavid_core.scene.world import Scene

from .recipe import PAPER_CLIP, CameraKeys, Performer, Recipe, Split

GROUP_SHARES = {1: 0.8, 2: 0.14, 3: 0.06}
GROUP_SPACING = 2.3
KEYS_PER_SECOND = 4
# A take's mean flow in pixels per frame. A camera is drawn again until the take is neither tame nor a blur.
MEAN_FLOW_RANGE, CAMERA_DRAWS = (4.0, 11.0), 12


@dataclass(frozen=True)
class Take:
    """A motion to draw from. A caption's `{}` stands for who performs it."""

    motion: str
    caption: str
    seconds: float
    repeats: bool = True


ACTION_TAKES = tuple(Take(name, "{} " + action.caption, action.duration) for name, action in ACTIONS.items())


def human_recipe(
    name: str, split: Split, seconds: float, random: Generator, takes: Sequence[Take], folder: Path
) -> Recipe:
    take = takes[int(random.integers(len(takes)))]
    count = int(random.choice(list(GROUP_SHARES), p=list(GROUP_SHARES.values())))
    # A caption that names its own subject would be wrong of a group.
    count = count if "{}" in take.caption else 1
    setting = str(random.choice(list(SETTINGS)))
    performers = _line_up(take, count, seconds, random, folder)
    clip = replace(PAPER_CLIP, frames=int(np.ceil(seconds * PAPER_CLIP.fps)) + 1)
    survey = Survey(Scene(tuple(shape for person in performers for shape in person.shapes(folder))), clip)
    who = "A person" if count == 1 else f"Each of {('two', 'three')[count - 2]} people"
    caption = f"{take.caption.replace('{}', who)} {SETTINGS[setting].phrase}."

    drawn: list[tuple[float, Recipe]] = []
    stand_back = 1.0
    for _ in range(CAMERA_DRAWS):
        camera = _camera(survey, seconds, stand_back, random)
        eyes = camera.path(survey.times, seconds).centres
        environment = make_environment(setting, random, shot_space(eyes, survey.points))
        recipe = Recipe(
            id=name,
            split=split,
            caption=caption,
            seconds=seconds,
            performers=performers,
            camera=camera,
            environment=environment,
        )
        mean = float(recipe.speeds(folder, step=32).mean())
        miss = max(MEAN_FLOW_RANGE[0] - mean, mean - MEAN_FLOW_RANGE[1])
        if miss <= 0:
            return recipe
        drawn.append((miss, recipe))
        stand_back *= 1.15 if mean > MEAN_FLOW_RANGE[1] else 1
    return min(drawn, key=lambda pair: pair[0])[1]


def _line_up(
    take: Take, count: int, seconds: float, random: Generator, folder: Path
) -> tuple[Performer, ...]:
    """Abreast, so that their paths do not cross."""
    speed, mirrored = round(random.uniform(0.9, 1.2), 3), bool(random.integers(2))
    latest = take.seconds if take.repeats else max(take.seconds - seconds * speed - 0.3, 0)
    start = random.uniform(0, latest)
    people = [
        Performer(
            motion=take.motion,
            look=_look(random),
            start=round(start + random.uniform(0, 0.3) * (count > 1), 3),
            speed=speed,
            mirrored=mirrored,
        )
        for _ in range(count)
    ]
    first, last = people[0].shapes(folder)[0].vertices_at(np.array([0, seconds])).mean(axis=1)
    travel = last - first
    abreast = bearing_direction(np.degrees(np.arctan2(travel[0], travel[2])) + 90) * GROUP_SPACING
    return tuple(
        person.model_copy(update={"position": tuple(np.round(abreast * place, 3).tolist())})
        for place, person in enumerate(people)
    )


def _look(random: Generator) -> Look:
    tone = random.uniform(0.4, 1)
    colors = [tone * np.array([0.96, 0.78, 0.65]), random.uniform(0.15, 0.95, 3), random.uniform(0.1, 0.5, 3)]
    skin, top, trousers = (tuple(color.round(2).tolist()) for color in colors)
    return Look(
        round(random.uniform(0.95, 1.3), 2), 12, int(random.integers(2**31)), skin, top, skin, trousers
    )


def _camera(survey: Survey, seconds: float, stand_back: float, random: Generator) -> CameraKeys:
    times = np.linspace(0, seconds, int(np.ceil(seconds * KEYS_PER_SECOND)) + 1)
    lens_mm, first_bearing = round(random.uniform(26, 45), 1), random.uniform(0, 360)
    bearings = first_bearing + random.choice([-1, 1]) * random.uniform(4, 20) * times
    views = [survey.fit(lens_intrinsics(lens_mm), bearing, follow=True) for bearing in bearings[[0, -1]]]
    target, distance = max(views, key=lambda view: view[1])
    distances = distance * stand_back * np.interp(times, [0, seconds], random.uniform(0.9, 1.2, 2))
    heights = np.interp(times, [0, seconds], random.uniform(0.9, 2, 2))
    eyes = target + survey.track(times) + bearing_direction(bearings) * distances[:, None]
    eyes[:, 1] = heights
    pitches = np.degrees(np.arctan2(target[1] - heights, distances))
    keys = np.column_stack([eyes, bearings + 180, pitches, np.zeros_like(times)])
    return CameraKeys(
        move="follow", lens_mm=lens_mm, keys=keys.round(4).tolist(), subject_distance=round(distances[0], 3)
    )
