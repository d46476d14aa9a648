"""Mini's world: one chunky figure on a checkered plain ringed by hills, filmed from a fixed start.

Everything here is chosen to be learnt by a few million parameters in minutes.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.mini.text import VOCABULARY
from dynavid_core.scene.actions import ACTIONS
from dynavid_core.scene.body import Look
from dynavid_core.scene.geometry import Color, placement
from dynavid_core.scene.performer import performer
from dynavid_core.scene.world import Ground, Scene, Shape, Sky

CLIP = Clip(256, 192, 17, 12.0)
SUBJECT_DISTANCE = 4.0
# Level, at chest height, looking along -z at the origin.
FIRST_POSE = np.array([[1, 0, 0, 0], [0, -1, 0, 1.15], [0, 0, -1, SUBJECT_DISTANCE], [0, 0, 0, 1]])

COLOURS: dict[str, Color] = {
    "red": (1.0, 0.12, 0.1),
    "yellow": (1.0, 0.85, 0.05),
    "blue": (0.1, 0.35, 1.0),
    "purple": (0.8, 0.15, 0.95),
}
_HILLS, _HILL_HEIGHT_DEG, _CELL = 10, 21.0, 2.0
SETTINGS: dict[str, tuple[Ground, Sky]] = {
    name: (Ground(_CELL, ground), Sky(*sky, _HILLS, hills, _HILL_HEIGHT_DEG))
    for name, ground, sky, hills in (
        (
            "meadow",
            ((0.3, 0.58, 0.28), (0.5, 0.76, 0.4)),
            ((0.88, 0.95, 1.0), (0.62, 0.82, 0.98)),
            ((0.3, 0.52, 0.45), (0.5, 0.7, 0.6)),
        ),
        (
            "desert",
            ((0.7, 0.56, 0.42), (0.9, 0.79, 0.64)),
            ((1.0, 0.94, 0.85), (0.8, 0.88, 0.95)),
            ((0.55, 0.42, 0.38), (0.75, 0.6, 0.52)),
        ),
        (
            "night",
            ((0.08, 0.1, 0.13), (0.26, 0.29, 0.33)),
            ((0.36, 0.42, 0.5), (0.16, 0.2, 0.3)),
            ((0.03, 0.04, 0.07), (0.14, 0.17, 0.21)),
        ),
    )
}
# What each prompted action shows: the engine's action, its heading in degrees, and cycles per clip.
SIGNATURES = {
    "run": ("run", 90, 1.5),
    "flip": ("backflip", 90, 1.0),
    "cartwheel": ("cartwheel", 0, 1.0),
    "spin": ("spin", 0, 1.0),
}
# Each move's share of the draws, and the range of its amount.
MOVES = {
    "orbit": (0.32, -180, 180),
    "pan": (0.17, -45, 45),
    "dolly": (0.17, -2.2, 1.9),
    "truck": (0.13, -2, 2),
    "tilt": (0.06, -22, 22),
    "crane": (0.05, -0.7, 1.7),
    "roll": (0.05, -65, 65),
    "zoom": (0.05, 0.6, 1.8),
}
# The paper's footage moves about half as fast as its rendered scenes.
SLOW_PACE = 0.5
_WORD_DROPOUT = 0.1


@dataclass(frozen=True)
class Shot:
    """`camera` is in the scene's world. `words` holds the topics that the caption names."""

    scene: Scene
    camera: CameraPath
    words: dict[str, str]

    @property
    def caption(self) -> str:
        return " ".join(self.words.values())


def stage_shot(figure: Shape, setting: str, move: CameraPath, words: dict[str, str]) -> Shot:
    camera = move.resampled(CLIP.frames, CLIP.fps).scaled_to(SUBJECT_DISTANCE).starting_at(FIRST_POSE)
    return Shot(Scene((figure,), *SETTINGS[setting]), camera, words)


def random_shot(seed: int, slow: bool = False) -> Shot:
    """A whole prompted action under any camera. Only its flow is ever trained on.

    A slow shot stands in for real footage: its figure moves at `SLOW_PACE` at most, and takes any
    action, build, place and moment, so that stage 2 can learn the figure only from the flow.
    """
    random = np.random.default_rng([seed, slow])
    words = _random_words(random)
    if not slow:
        figure = signature_figure(words["action"], words["colour"])
    elif random.random() < 0.6:
        figure = _slow_signature(random, words["action"], words["colour"])
    else:
        figure = _slow_improvisation(random, words["colour"])
        del words["action"]
    named = _some_of(words, random)
    move = _plain_move(random) if slow and random.random() < 0.55 else random_move(random)
    return stage_shot(figure, words["setting"], parse_move(move, CLIP.frames, CLIP.fps), named)


def roaming_shot(seed: int) -> Shot:
    """A slow shot with the rarer cameras and figures, of which stage 2 needs the most examples."""
    random = np.random.default_rng([seed, 4])
    words = _random_words(random)
    del words["action"]
    figure = _slow_improvisation(random, words["colour"], thinnest=0.9)
    move = parse_move(random_move(random), CLIP.frames, CLIP.fps)
    return stage_shot(figure, words["setting"], move, _some_of(words, random))


def plain_shot(seed: int, held: bool = False) -> Shot:
    """A whole prompted action under one even orbit, pan or dolly, or none.

    Most people try these first, and a miniature draws a figure well only under cameras that it sees often.
    """
    random = np.random.default_rng([seed, 2 + held])
    words = _random_words(random)
    move = "hold" if held else _plain_move(random)
    figure = signature_figure(words["action"], words["colour"])
    return stage_shot(
        figure, words["setting"], parse_move(move, CLIP.frames, CLIP.fps), _some_of(words, random)
    )


@cache
def signature_figure(action: str, colour: str) -> Shape:
    return _signature_at(action, colour, pace=1.0, phase=0.0)


def look(colour: str, girth: float = 2.3) -> Look:
    """Shades of one hue, so that a blurred limb is still the right colour."""
    r, g, b = main = COLOURS[colour]
    pale, dark = (0.45 + 0.55 * r, 0.45 + 0.55 * g, 0.45 + 0.55 * b), (0.75 * r, 0.75 * g, 0.75 * b)
    return Look(girth, sides=8, head=pale, torso=main, arms=main, legs=dark)


def random_move(random: np.random.Generator) -> str:
    count = random.choice(4, p=[0.14, 0.56, 0.2, 0.1])
    names = random.choice(list(MOVES), count, replace=False, p=[share for share, _, _ in MOVES.values()])
    terms = []
    for name in names:
        # Gentler moves are asked for more often, and layered ones must keep the figure in view.
        gain = random.choice([0.5, 1.0]) if count == 1 else 0.5
        terms.append(_random_term(random, name, gain))
    if random.random() < 0.12:
        terms.append(f"shake:{random.uniform(0.3, 1.5):.2f} seed:{random.integers(10_000)}")
    if random.random() < 0.2:
        terms.append(f"ease:{random.choice(['smooth', 'in', 'out'])}")
    if random.random() < 0.2:
        terms.append(f"lens:{random.uniform(23, 42):.1f}")
    return " ".join(["hold", *terms])


def _plain_move(random: np.random.Generator) -> str:
    name = str(random.choice(["orbit", "pan", "dolly", "hold"], p=[0.52, 0.2, 0.2, 0.08]))
    return name if name == "hold" else _random_term(random, name, random.choice([0.5, 1.0]))


def _random_term(random: np.random.Generator, name: str, gain: float) -> str:
    _, low, high = MOVES[name]
    rest = float(name == "zoom")
    return f"{name}:{rest + (random.uniform(low, high) - rest) * gain:.3f}"


def _random_words(random: np.random.Generator) -> dict[str, str]:
    return {topic: str(random.choice(list(choices))) for topic, choices in VOCABULARY.items()}


def _some_of(words: dict[str, str], random: np.random.Generator) -> dict[str, str]:
    return {topic: word for topic, word in words.items() if random.random() > _WORD_DROPOUT}


def _signature_at(action: str, colour: str, pace: float, phase: float) -> Shape:
    name, heading_deg, cycles = SIGNATURES[action]
    speed = pace * cycles * ACTIONS[name].duration / CLIP.times[-1]
    figure = performer(name, look(colour), in_place=name == "run", speed=speed, phase=phase)
    return centred(figure, heading_deg)


def _slow_signature(random: np.random.Generator, action: str, colour: str) -> Shape:
    figure = _signature_at(action, colour, _slow_pace(random), random.random())
    return figure.placed(placement((random.normal(0, 0.55), 0, random.normal(0, 0.12))))


def _slow_improvisation(random: np.random.Generator, colour: str, thinnest: float = 1.1) -> Shape:
    name = str(random.choice(sorted(ACTIONS)))
    build = look(colour, random.uniform(thinnest, 2.5))
    figure = performer(
        name, build, in_place=random.random() < 0.6, speed=_slow_pace(random), phase=random.random()
    )
    place = (random.normal(0, 0.55), 0, random.normal(-0.1, 0.35))
    return centred(figure, random.uniform(0, 360)).placed(placement(place))


def _slow_pace(random: np.random.Generator) -> float:
    """A few figures stand still, as in a photo."""
    return random.triangular(0.1, SLOW_PACE, SLOW_PACE) if random.random() < 0.94 else 1e-3


def centred(figure: Shape, heading_deg: float) -> Shape:
    """Turned to the heading, with the middle of its journey over the origin."""
    turned = figure.placed(placement(heading_deg=heading_deg))
    middle = turned.vertices_at(CLIP.times[[0, -1]]).mean(axis=(0, 1))
    return turned.placed(placement(-middle * [1, 0, 1]))
