"""A smooth human-shaped body round any humanoid skeleton.

Each part is a closed tube with a sculpted profile. Parts overlap instead of being welded, so no rest
pose can fuse an arm to the ribs or one thigh to the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..camera.path import rigid
from .geometry import Color, Mesh, loft, merge
from .skeleton import Humanoid, Pose, Skeleton, nearest_rotations
from .world import Shape

# Rows of (position, half width, half depth). Sizes are metres on a body whose hip is 0.82 m above its
# ankle. Positions count bones on the limbs, and run from 0 to 1 on the other parts.
REFERENCE_LEG = 0.82
TORSO = ((0, 0.15, 0.105), (0.12, 0.16, 0.115), (0.38, 0.13, 0.095), (0.7, 0.16, 0.115), (0.9, 0.175, 0.085))
NECK = ((0, 0.06, 0.06), (1, 0.047, 0.05))
HEAD = ((0, 0.062, 0.078), (0.5, 0.077, 0.094), (1, 0.078, 0.095))
ARM = (
    *((0, 0.056, 0.056), (0.45, 0.045, 0.05), (1, 0.037, 0.037), (1.3, 0.041, 0.041)),
    *((2, 0.025, 0.027), (2.45, 0.027, 0.042), (3, 0.018, 0.03)),
)
LEG = ((0, 0.085, 0.095), (0.3, 0.082, 0.088), (1, 0.053, 0.056), (1.3, 0.058, 0.062), (2, 0.033, 0.036))
FOOT = ((0, 0.036, 0.04), (0.4, 0.042, 0.044), (1, 0.044, 0.024))
HAND_LENGTH, BEND_REACH = 0.14, 0.07


@dataclass(frozen=True)
class Look:
    """girth: 1 is a slim adult, 1.8 a chunky toy. sides: round a limb; 8 gives about 1,700 triangles
    and 16 about 6,700. seed: varies the build and a performer's style; None is the average."""

    girth: float = 1.0
    sides: int = 16
    seed: int | None = None
    head: Color = (0.93, 0.76, 0.62)
    torso: Color = (0.9, 0.33, 0.22)
    arms: Color = (0.93, 0.76, 0.62)
    legs: Color = (0.2, 0.3, 0.52)


@dataclass(frozen=True)
class Part:
    """A mesh at rest, with two joints [V, 2] and their weights for each vertex."""

    mesh: Mesh
    joints: np.ndarray
    weights: np.ndarray


def human_body(skeleton: Skeleton, human: Humanoid, pose: Pose, look: Look) -> Shape:
    rest = skeleton.rest
    hips, shoulders = rest[[leg[0] for leg in human.legs]], rest[[arm[0] for arm in human.arms]]
    unit = leg_length(skeleton, human) / REFERENCE_LEG
    left, up = _unit(hips[0] - hips[1]), _unit(shoulders.mean(0) - hips.mean(0))
    forward = _unit(np.cross(left, up))
    build = np.ones(6) if look.seed is None else np.random.default_rng(look.seed).uniform(0.88, 1.14, 6)
    weight, chest, waist, arm_size, leg_size, head_size = build
    girth = look.girth * weight

    def tube(
        points: ArrayLike,
        joints: Sequence[int],
        rows: np.ndarray,
        size: float,
        color: Color,
        wide: np.ndarray,
    ) -> Part:
        profile = rows * [1, size * unit, size * unit]
        return limb(np.array(points), joints, profile, wide, color, look.sides, len(rest), BEND_REACH * unit)

    # The torso runs from between the hips to between the shoulders, wherever a rig puts its root and neck.
    base, collar, head = hips.mean(0), shoulders.mean(0) + 0.03 * unit * up, human.spine[-1]
    rise = (rest[list(human.spine)] - base) @ up / ((collar - base) @ up)
    back = {0.0: human.spine[0]}
    for joint, at in zip(human.spine[1:-1], rise[1:], strict=False):
        if max(back) + 0.08 < at < 0.85:
            back[at] = joint
    spine_points = base + np.outer([*back, 1], collar - base)
    torso = np.array(TORSO) * np.array([[1, size, size] for size in (waist, waist, waist, chest, 1)])
    torso[:, 0] = np.interp(torso[:, 0], [*back, 1], np.arange(len(back) + 1))
    torso[-1, 1] = max(torso[-1, 1], 0.46 * np.linalg.norm(shoulders[0] - shoulders[1]) / unit / girth**0.6)
    chin = collar + up * (0.135 * unit * girth**0.35) + forward * 0.02 * unit
    skull = head_size**0.4 * look.girth**0.7
    trunk = tube(spine_points, list(back.values()), torso, girth**0.6, look.torso, left)
    belted = (trunk.mesh.vertices[trunk.mesh.triangles[:, 0]] - base) @ up < 0.085 * unit
    parts = [
        replace(trunk, mesh=replace(trunk.mesh, colors=np.where(belted[:, None], look.legs, look.torso))),
        tube([collar, chin], [skeleton.parents[head]], np.array(NECK), girth**0.6, look.head, left),
        tube([chin, chin + up * 0.07 * unit * skull], [head], np.array(HEAD), skull, look.head, left),
    ]
    for shoulder, elbow, wrist in human.arms:
        along = _unit(rest[wrist] - rest[elbow])
        points = [*rest[[shoulder, elbow, wrist]], rest[wrist] + along * HAND_LENGTH * unit]
        wide = np.cross(along, forward)
        parts.append(tube(points, [shoulder, elbow, wrist], np.array(ARM), girth * arm_size, look.arms, wide))
    for hip, knee, ankle, toe in human.legs:
        size = (girth * leg_size) ** 0.85
        parts.append(tube(rest[[hip, knee, ankle]], [hip, knee], np.array(LEG), size, look.legs, left))
        ahead = _unit(rest[toe] - rest[ankle] + 0.01 * unit * forward * (toe == ankle))
        heel = rest[ankle] + 0.035 * unit * _unit(rest[ankle] - rest[knee]) - 0.02 * unit * ahead
        parts.append(
            tube([heel, rest[ankle] + 0.17 * unit * ahead], [ankle], np.array(FOOT), size, look.legs, left)
        )
    return skinned(skeleton, parts, pose)


def bone_body(skeleton: Skeleton, pose: Pose, look: Look, size: float) -> Shape:
    """A rounded rod on every bone, for a skeleton that is not a human's. `size` is its height or length."""
    rest, radius = skeleton.rest, 0.03 * size * look.girth
    rods = []
    for joint, parent in enumerate(skeleton.parents):
        if parent >= 0 and (length := np.linalg.norm(skeleton.offsets[joint])) > 1e-3 * size:
            wide = np.eye(3)[np.argmin(abs(skeleton.offsets[joint]))]
            profile = np.array([[0, 1, 1], [1, 0.7, 0.7]]) * [1, *[min(radius, length / 2)] * 2]
            rods.append(
                limb(rest[[parent, joint]], [parent], profile, wide, look.torso, look.sides, len(rest), size)
            )
    return skinned(skeleton, rods, pose)


def leg_length(skeleton: Skeleton, human: Humanoid) -> float:
    return float(np.linalg.norm(np.diff(skeleton.rest[list(human.legs[0][:3])], axis=0), axis=1).sum())


def limb(
    points: np.ndarray,
    joints: Sequence[int],
    profile: np.ndarray,
    wide: np.ndarray,
    color: Color,
    sides: int,
    joint_count: int,
    reach: float,
) -> Part:
    """A tube with rounded ends along `points`. joints[i] carries the stretch after points[i]."""
    from scipy.interpolate import PchipInterpolator

    bones = np.diff(points, axis=0)
    knots, per_bone = np.arange(len(points)), max(sides // 2, 2)
    at = np.linspace(profile[0, 0], profile[-1, 0], len(bones) * per_bone + 1)
    radii = PchipInterpolator(profile[:, 0], profile[:, 1:])(at)
    centres = np.stack([np.interp(at, knots, axis) for axis in points.T], axis=1)
    along = _unit(np.gradient(centres, axis=0))

    dome = np.linspace(0, np.pi / 2, max(sides // 4, 2) + 1)[1:, None]
    rings = np.clip(np.arange(-len(dome), len(at) + len(dome)), 0, len(at) - 1)
    angle = np.concatenate([-dome[::-1], np.zeros((len(at), 1)), dome])
    at, along, radii = at[rings], along[rings], radii[rings]
    centres = centres[rings] + along * np.sin(angle) * radii.min(axis=1, keepdims=True)
    deep = _unit(np.cross(along, wide))
    axes = np.stack([np.cross(deep, along), deep], axis=1) * (radii * np.cos(angle))[..., None]
    turn = np.arange(sides) * 2 * np.pi / sides
    vertices = centres[:, None] + np.stack([np.cos(turn), np.sin(turn)], axis=1) @ axes

    # Near a joint, rings pass to its halfway rotation, so that a folded knee keeps its thickness.
    bone = np.minimum(at.astype(int), len(bones) - 1)
    nearest = np.rint(at).astype(int)
    length = np.linalg.norm(bones, axis=1)[bone]
    share = np.clip(1 - abs(at - nearest) * length / np.minimum(reach, length / 2), 0, 1)
    share *= (nearest > 0) & (nearest < len(bones))
    numbers = np.array(joints)
    pairs = np.stack([numbers[bone], joint_count + numbers[np.minimum(nearest, len(bones) - 1)]], axis=1)
    weights = np.stack([1 - share, share], axis=1)
    return Part(loft(vertices, color), pairs.repeat(sides, axis=0), weights.repeat(sides, axis=0))


def skinned(skeleton: Skeleton, parts: Sequence[Part], pose: Pose) -> Shape:
    """The parts, moved by the pose. Joint J + j turns half as far from j's parent as j does."""
    from .skinning import skin

    mesh, rest = merge([part.mesh for part in parts]), skeleton.rest
    weights = np.concatenate([part.weights for part in parts])
    used, joints = np.unique(np.concatenate([part.joints for part in parts]), return_inverse=True)
    pivots = used % len(rest)
    partners = np.where(used < len(rest), pivots, np.maximum(np.array(skeleton.parents)[pivots], 0))

    def motion(times: np.ndarray) -> np.ndarray:
        world = pose(times)
        # The rotation halfway between two is the orthogonal factor of their sum.
        turns = nearest_rotations(world[:, pivots, :3, :3] + world[:, partners, :3, :3])
        matrices = rigid(turns, world[..., :3, 3][:, pivots] - (turns @ rest[pivots, :, None])[..., 0])
        return skin(mesh.vertices[None], joints.reshape(-1, 2), weights, matrices)

    return Shape(mesh, motion, subject=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
