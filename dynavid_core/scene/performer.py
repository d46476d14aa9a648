"""Procedural performers: an action's key poses, set on the ground and thrown under gravity."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..camera.path import rigid
from ..errors import DynaVidError
from .actions import ACTIONS, Action
from .body import Look, human_body
from .geometry import transform_points
from .skeleton import Humanoid, Pose, Skeleton, axis_rotations, to_world
from .world import Shape

GRAVITY = 9.81
CYCLE_SAMPLES = 120
X, Y, Z = range(3)
# How far a personal style moves each key, in degrees. Legs carry the weight, so they keep nearer.
STYLE_DEG = {"arm": 14, "elbow": 14, "twist": 8, "bend": 6, "nod": 8, "hip": 4, "knee": 4}

# name: (parent, offset in metres, rotations as (axis, channel, share)). Limbs are given for the left side.
TRUNK = {
    "hips": ("", (0, 0, 0), ((Y, "yaw", 1), (X, "pitch", 1), (Z, "roll", 1), (Y, "swivel", 1))),
    "spine": ("hips", (0, 0.14, 0), ((Y, "twist", 0.5), (X, "bend", 0.5), (Z, "lean", 0.5))),
    "chest": ("spine", (0, 0.16, 0), ((Y, "twist", 0.5), (X, "bend", 0.5), (Z, "lean", 0.5))),
    "neck": ("chest", (0, 0.22, 0), ((X, "nod", 0.5),)),
    "head": ("neck", (0, 0.1, 0), ((X, "nod", 0.5),)),
}
LIMBS = {
    "shoulder": ("chest", (0.19, 0.18, 0), ((X, "arm", -1), (Z, "arm_out", 1))),
    "elbow": ("shoulder", (0, -0.29, 0), ((X, "elbow", -1),)),
    "wrist": ("elbow", (0, -0.26, 0), ()),
    "hip": ("hips", (0.085, -0.02, 0), ((X, "hip", -1), (Z, "hip_out", 1))),
    "knee": ("hip", (0, -0.42, 0), ((X, "knee", 1),)),
    "ankle": ("knee", (0, -0.4, 0), ((X, "ankle", 1),)),
    "toe": ("ankle", (0, -0.055, 0.16), ()),
}
# What can touch the ground: (joint, point in its axes, radius).
SUPPORTS = (
    *((f"ankle{side}", (0, -0.035, -0.02), 0.04) for side in ("_l", "_r")),
    *((f"toe{side}", (0, 0, 0), 0.024) for side in ("_l", "_r")),
    *((f"wrist{side}", (0, -0.12, 0), 0.03) for side in ("_l", "_r")),
    *((f"knee{side}", (0, 0, 0), 0.055) for side in ("_l", "_r")),
    *((f"{joint}{side}", (0, 0, 0), 0.05) for joint in ("shoulder", "elbow") for side in ("_l", "_r")),
    ("head", (0, 0.09, 0.02), 0.09),
    ("chest", (0, 0.1, 0), 0.12),
    ("hips", (0, 0, 0), 0.11),
)
JOINTS = TRUNK | {
    name + side: (
        parent if parent in TRUNK else parent + side,
        (mirror * offset[0], *offset[1:]),
        tuple((axis, channel + side, share * (1 if axis == X else mirror)) for axis, channel, share in turns),
    )
    for side, mirror in (("_l", 1), ("_r", -1))
    for name, (parent, offset, turns) in LIMBS.items()
}
NAMES = tuple(JOINTS)
HUMAN = Humanoid(
    tuple(range(len(TRUNK))),
    *(
        tuple(tuple(NAMES.index(name + side) for name in limb) for side in ("_l", "_r"))
        for limb in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle", "toe"))
    ),
)


def performer(
    action: str, look: Look | None = None, *, in_place: bool = False, speed: float = 1.0, phase: float = 0.0
) -> Shape:
    """A body about 1.7 m tall that repeats an action for ever, from the origin, facing +z, on y = 0.

    One cycle lasts ACTIONS[action].duration / speed seconds, and time zero is `phase` cycles into it.
    """
    if action not in ACTIONS:
        raise DynaVidError(f"There is no action {action!r}. Choose from {', '.join(ACTIONS)}.")
    look = look or Look()
    skeleton = human_skeleton(look)
    moves = ACTIONS[action] if look.seed is None else _in_own_style(ACTIONS[action], look.seed)
    return human_body(skeleton, HUMAN, action_pose(moves, skeleton, in_place, speed, phase), look)


def _in_own_style(action: Action, seed: int) -> Action:
    random, keys = np.random.default_rng([seed, 2]), {}
    for channel, degrees in action.keys.items():
        nudges = random.uniform(-1, 1, len(degrees)) * STYLE_DEG.get(channel.partition("_")[0], 0)
        nudges[-1] = nudges[0]
        keys[channel] = tuple(degrees + nudges)
    return replace(action, keys=keys)


def human_skeleton(look: Look) -> Skeleton:
    offsets = np.array([offset for _, offset, _ in JOINTS.values()], float)
    offsets[:, X] *= look.girth**0.6
    if look.seed is not None:
        height, legs, arms, breadth = np.random.default_rng([look.seed, 1]).uniform(0.93, 1.07, 4)
        offsets[[joint for leg in HUMAN.legs for joint in leg[1:3]]] *= legs
        offsets[[joint for arm in HUMAN.arms for joint in arm[1:]]] *= arms
        offsets *= [height * breadth, height, height]
    parents = tuple(NAMES.index(parent) if parent else -1 for parent, _, _ in JOINTS.values())
    return Skeleton(NAMES, parents, offsets)


def action_pose(action: Action, skeleton: Skeleton, in_place: bool, speed: float, phase: float) -> Pose:
    angles = _angle_curves(action)

    def about_hips(cycles: np.ndarray) -> np.ndarray:
        channels = angles(cycles)
        turns = np.tile(np.eye(3), (len(cycles), len(JOINTS), 1, 1))
        for joint, (_, _, rotations) in enumerate(JOINTS.values()):
            for axis, channel, share in rotations:
                if channel in channels:
                    turns[:, joint] = turns[:, joint] @ axis_rotations(axis, channels[channel] * share)
        return to_world(skeleton.parents, rigid(turns, skeleton.offsets))

    hips = _hip_path(action, about_hips(np.linspace(0, 1, CYCLE_SAMPLES + 1)))
    start = hips(np.array([phase])) * [1, 0, 1]

    def pose(times: np.ndarray) -> np.ndarray:
        cycles = phase + times * speed / action.duration
        world = about_hips(cycles)
        world[..., :3, 3] += ((hips(cycles) - start) * ([0, 1, 0] if in_place else 1))[:, None]
        return world

    return pose


def _angle_curves(action: Action) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """Every channel, with its side, at any number of cycles. Curves do not overshoot their keys."""
    from scipy.interpolate import PchipInterpolator

    keys = np.array(list(action.keys.values()), float).T
    phases, gain = np.array(action.phases), keys[-1] - keys[0]
    # A key from each neighbouring cycle makes the curve smooth across the seam.
    curve = PchipInterpolator(
        [phases[-2] - 1, *phases, phases[1] + 1], [keys[-2] - gain, *keys, keys[1] + gain]
    )

    def angles(cycles: np.ndarray) -> dict[str, np.ndarray]:
        left, right = curve(cycles % 1).T, curve((cycles + 0.5 * action.alternate) % 1).T
        channels: dict[str, np.ndarray] = {}
        for name, on_left, on_right in zip(action.keys, left, right, strict=True):
            channels |= {name: on_left, f"{name}_l": on_left, f"{name}_r": on_right}
        return channels

    return angles


def _hip_path(action: Action, world: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Where the hips must be for the lowest support to stand still on the ground, or to fly between two."""
    from scipy.interpolate import CubicSpline
    from scipy.ndimage import gaussian_filter1d

    phases = np.linspace(0, 1, len(world))
    points = np.concatenate(
        [transform_points(world[:, NAMES.index(name)], np.array([point])) for name, point, _ in SUPPORTS],
        axis=1,
    )
    lowest = points[..., Y] - [radius for _, _, radius in SUPPORTS]
    height = -lowest.min(axis=1)
    load = np.exp(-(lowest + height[:, None]) / 0.015)[:-1, :, None]
    steps = -(np.diff(points, axis=0) * load).sum(axis=1) / load.sum(axis=1)
    for leave, land in action.flights:
        first, last = round(leave * CYCLE_SAMPLES), round(land * CYCLE_SAMPLES)
        share = np.linspace(0, 1, last - first + 1)
        arc = GRAVITY / 2 * ((land - leave) * action.duration) ** 2 * share * (1 - share)
        flight = height[first] + (height[last] - height[first]) * share + arc
        height[first : last + 1] = np.maximum(height[first : last + 1], flight)
        steps[first:last] = (steps[first - 1] + steps[last % CYCLE_SAMPLES]) / 2
    steps = gaussian_filter1d(steps, 2, axis=0, mode="wrap") * [1, 0, 1]
    travel = steps.sum(axis=0)
    sway = np.cumsum(steps, axis=0) - steps - phases[:-1, None] * travel
    sway[:, Y] = gaussian_filter1d(height[:-1], 1, mode="wrap")
    curve = CubicSpline(phases, np.vstack([sway, sway[0]]), bc_type="periodic")
    return lambda cycles: curve(cycles % 1) + cycles[:, None] * travel
