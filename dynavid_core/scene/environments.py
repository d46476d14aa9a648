"""Procedural places, indoors and out, built round the space that a shot needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ..errors import DynaVidError
from .geometry import Color, Mesh, box, cone, cylinder, merge, placement, sphere
from .world import Ground, Scene, Shape, Sky

Solid = Literal["box", "sphere", "cylinder", "cone"]
# A solid that stands on a level above its object's base: (solid, level, (width, height, depth), colour).
Piece = tuple[Solid, float, tuple[float, float, float], Color]

CLEARANCE = 0.6
MAX_OBJECTS = 400
OUTDOOR_REACH, ROOM_MARGIN = 32.0, 7.0
WOOD, STONE, LEAF = (0.5, 0.35, 0.22), (0.66, 0.64, 0.6), (0.25, 0.52, 0.27)


@dataclass(frozen=True)
class Prop:
    """A solid of this size in metres, standing on the point `base`."""

    solid: Solid
    base: tuple[float, float, float]
    size: tuple[float, float, float]
    heading_deg: float
    color: Color

    @property
    def mesh(self) -> Mesh:
        unit = _unit_solid(self.solid).transformed(placement(self.base, self.heading_deg) * [*self.size, 1])
        return Mesh(unit.vertices, unit.triangles, np.array(self.color))


@dataclass(frozen=True)
class Environment:
    setting: str
    props: tuple[Prop, ...]

    def around(self, shapes: tuple[Shape, ...], floor: float = 0.0, metre: float = 1.0) -> Scene:
        """The shapes in this place, in a world whose floor is at this height and whose metre is this long."""
        setting = SETTINGS[self.setting]
        if self.props:
            scenery = merge([prop.mesh for prop in self.props]).transformed(
                placement((0, floor, 0), 0, metre)
            )
            shapes = (*shapes, Shape(scenery))
        return Scene(shapes, Ground(setting.ground.cell * metre, setting.ground.colors, floor), setting.sky)


def _tree(random: Generator) -> list[Piece]:
    height, crown = random.uniform(1.5, 3), random.uniform(1.8, 3.6)
    top: Piece = ("sphere", height - 0.3, (crown, crown, crown), LEAF)
    if random.random() < 0.5:
        top = ("cone", height - 0.5, (crown, crown * 2, crown), (0.16, 0.4, 0.26))
    return [("cylinder", 0, (0.4, height, 0.4), WOOD), top]


def _rock(random: Generator) -> list[Piece]:
    width, height, depth = random.uniform(0.6, 1.4, 3) * random.uniform(0.6, 3)
    return [("sphere", -0.35 * height, (width, height, depth), STONE)]


def _butte(random: Generator) -> list[Piece]:
    width, height = random.uniform(2.5, 7), random.uniform(4, 12)
    red = (0.72, 0.45, 0.3)
    return [
        ("cylinder", 0, (width, height, width), red),
        ("cone", 0, (1.7 * width, height, 1.7 * width), red),
    ]


def _building(random: Generator) -> list[Piece]:
    (width, depth), height = random.uniform(3.5, 8, 2), random.uniform(4, 16)
    roof: Piece = ("box", height, (width + 0.5, 0.4, depth + 0.5), (0.35, 0.33, 0.36))
    return [("box", 0, (width, height, depth), (0.8, 0.72, 0.64)), roof]


def _lamp(random: Generator) -> list[Piece]:
    height = random.uniform(1.5, 3.5)
    return [
        ("cylinder", 0, (0.12, height, 0.12), (0.2, 0.2, 0.22)),
        ("sphere", height, (0.5,) * 3, (0.9, 0.85, 0.6)),
    ]


def _pillar(random: Generator) -> list[Piece]:
    return [("box", 0, (1, 0.35, 1), STONE), ("cylinder", 0, (0.65, 40, 0.65), (0.85, 0.82, 0.76))]


def _crates(random: Generator) -> list[Piece]:
    side = random.uniform(0.7, 1.4)
    sides = side * 0.88 ** np.arange(random.integers(1, 4))
    return [
        ("box", top - s, (s, s, s), (0.72, 0.55, 0.33)) for s, top in zip(sides, sides.cumsum(), strict=True)
    ]


def _shelves(random: Generator) -> list[Piece]:
    width, count = random.uniform(1.5, 3), random.integers(3, 6)
    boards: list[Piece] = [("box", 0.6 * n, (width, 0.06, 0.8), (0.8, 0.5, 0.2)) for n in range(1, count + 1)]
    return [("box", 0, (width, 0.6 * count, 0.1), (0.3, 0.38, 0.55)), *boards]


def _table(random: Generator) -> list[Piece]:
    width = random.uniform(0.9, 1.8)
    return [
        ("cylinder", 0, (0.2, 0.72, 0.2), WOOD),
        ("cylinder", 0.72, (width, 0.06, width), (0.8, 0.68, 0.5)),
    ]


def _plant(random: Generator) -> list[Piece]:
    height = random.uniform(0.7, 1.6)
    return [("cylinder", 0, (0.45, 0.45, 0.45), (0.7, 0.38, 0.26)), ("sphere", 0.4, (0.8, height, 0.8), LEAF)]


@dataclass(frozen=True)
class Setting:
    """objects: each maker with its number per 100 square metres. ceiling: a room's least height."""

    phrase: str
    objects: dict[Callable[[Generator], list[Piece]], float]
    ground: Ground = field(default_factory=Ground)
    sky: Sky = field(default_factory=Sky)
    ceiling: float | None = None


SETTINGS = {
    "floor": Setting("on an open floor", {}),
    "forest": Setting(
        "in a forest", {_tree: 3, _rock: 1}, Ground(1.5, ((0.3, 0.46, 0.24), (0.37, 0.54, 0.29)))
    ),
    "town": Setting("in a town square", {_building: 0.9, _lamp: 1, _tree: 0.5}),
    "desert": Setting(
        "among desert rocks",
        {_butte: 0.45, _rock: 2.5},
        Ground(2, ((0.8, 0.66, 0.46), (0.87, 0.74, 0.54))),
        Sky((0.98, 0.9, 0.8), (0.45, 0.62, 0.88), 11, ((0.72, 0.56, 0.48), (0.8, 0.66, 0.56))),
    ),
    "hall": Setting("in a pillared hall", {_pillar: 5, _plant: 2}, ceiling=6),
    "warehouse": Setting("in a warehouse", {_shelves: 5, _crates: 8}, Ground(2), ceiling=5),
    "cafe": Setting(
        "in a cafe",
        {_table: 10, _plant: 4, _lamp: 2},
        Ground(0.6, ((0.45, 0.33, 0.25), (0.6, 0.47, 0.35))),
        ceiling=4.2,
    ),
}


def make_environment(name: str, random: Generator, keep_clear: np.ndarray) -> Environment:
    """A setting with no object within CLEARANCE of the points [N, 3]. A room encloses them all."""
    if name not in SETTINGS:
        raise DynaVidError(f"There is no environment {name!r}. Choose from {', '.join(SETTINGS)}.")
    setting = SETTINGS[name]
    reach = ROOM_MARGIN if setting.ceiling else OUTDOOR_REACH
    low, high = keep_clear.min(axis=0) - reach, keep_clear.max(axis=0) + reach
    ceiling = max(setting.ceiling, keep_clear[:, 1].max() + 2 * CLEARANCE) if setting.ceiling else np.inf
    props = _room(low, high, ceiling, random) if setting.ceiling else []
    footprints = np.empty((0, 3))
    for make, density in setting.objects.items():
        for _ in range(min(round(density * (high - low)[::2].prod() / 100), MAX_OBJECTS)):
            pieces, (x, _, z) = make(random), random.uniform(low, high)
            heading_deg = random.uniform(0, 360)
            tint = random.uniform(0.8, 1.1) + random.uniform(-0.04, 0.04, 3)
            radius = max(_radius(solid, size) for solid, _, size, _ in pieces)
            top = max(level + size[1] for _, level, size, _ in pieces)
            near = np.hypot(keep_clear[:, 0] - x, keep_clear[:, 2] - z) < radius + CLEARANCE
            crowded = np.hypot(footprints[:, 0] - x, footprints[:, 1] - z) < 0.8 * (footprints[:, 2] + radius)
            if (keep_clear[near, 1] < top + CLEARANCE).any() or crowded.any():
                continue
            footprints = np.vstack([footprints, [x, z, radius]])
            for solid, level, (width, height, depth), color in pieces:
                size = (width, min(height, ceiling - level), depth)
                props.append(_prop(solid, (x, level, z), size, heading_deg, np.minimum(tint * color, 1)))
    return Environment(name, tuple(props))


def _radius(solid: Solid, size: tuple[float, float, float]) -> float:
    width, _, depth = size
    return (np.hypot(width, depth) if solid == "box" else max(width, depth)) / 2


def _room(low: np.ndarray, high: np.ndarray, ceiling: float, random: Generator) -> list[Prop]:
    (x, _, z), (width, _, depth) = (low + high) / 2, high - low + 0.4
    paint = random.uniform(0.72, 0.92, 3)
    props = [_prop("box", (x, ceiling, z), (width, 0.2, depth), 0, (0.95, 0.95, 0.92))]
    for edge in (low, high):
        props.append(_prop("box", (edge[0], 0, z), (0.2, ceiling + 0.1, depth), 0, paint))
        props.append(_prop("box", (x, 0, edge[2]), (width, ceiling + 0.1, 0.2), 0, paint))
    for along in np.linspace(low[0], high[0], min(int(width / 3) + 2, MAX_OBJECTS)):
        props.append(_prop("box", (along, ceiling - 0.3, z), (0.25, 0.35, depth), 0, WOOD))
    return props


def _prop(solid: Solid, base: ArrayLike, size: ArrayLike, heading_deg: float, color: ArrayLike) -> Prop:
    """Rounded, so that a recipe which stores it is short."""
    base_mm, size_mm, shade = (tuple(np.asarray(values).round(3).tolist()) for values in (base, size, color))
    return Prop(solid, base_mm, size_mm, round(heading_deg, 1), shade)


@cache
def _unit_solid(solid: Solid) -> Mesh:
    return {
        "box": box((0, 0.5, 0), (1, 1, 1)),
        "sphere": sphere((0, 0.5, 0), 0.5, sides=12),
        "cylinder": cylinder((0, 0, 0), 0.5, 1, sides=12),
        "cone": cone((0, 0, 0), 0.5, 1, sides=12),
    }[solid]


def shot_space(eyes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """What to keep clear for a camera at eyes [N, 3] to see points [N, P, 3]: both, and the air between."""
    corners = points[:, :: max(points.shape[1] // 12, 1)]
    return np.linspace(eyes[:, None], corners, 9).reshape(-1, 3)
