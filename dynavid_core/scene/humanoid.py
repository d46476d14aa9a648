"""Finding a human in a skeleton.

Rigs disagree on what a "shoulder" or a "leg" is, but they all name their hands, feet and head. The
other joints follow from the tree.
"""

import re
from collections.abc import Sequence

import numpy as np

from .skeleton import Humanoid

HELPER = re.compile(r"twist|roll|pole|target|(^|[^a-z])ik([^a-z]|$)")


def find_humanoid(names: Sequence[str], parents: Sequence[int], positions: np.ndarray) -> Humanoid | None:
    """The roles of the joints, given their positions [J, 3] in any one pose. None if it is no human."""
    lowered = [name.lower().rpartition(":")[2] for name in names]
    lineages: list[list[int]] = []
    for joint, parent in enumerate(parents):
        lineages.append([*(lineages[parent] if parent >= 0 else []), joint])

    def topmost(pattern: str) -> list[int]:
        named = {j for j, name in enumerate(lowered) if re.search(pattern, name) and not HELPER.search(name)}
        return [joint for joint in sorted(named) if not named.intersection(lineages[joint][:-1])]

    def shared(a: int, b: int) -> int:
        return len(set(lineages[a]) & set(lineages[b]))

    def distance(a: int, b: int) -> float:
        return float(np.linalg.norm(positions[a] - positions[b]))

    def limb(end: int, other_end: int) -> tuple[int, ...]:
        """The last three joints that are real and apart. Of two in one place, the lower turns the bone."""
        chain = lineages[end][shared(end, other_end) :]
        length, picked = sum(map(distance, chain, chain[1:])), [end]
        for joint in chain[-2::-1]:
            if not HELPER.search(lowered[joint]) and distance(joint, picked[0]) > 0.1 * length:
                picked.insert(0, joint)
        return tuple(picked[-3:])

    hands, feet, heads = topmost("hand|wrist"), topmost("foot|ankle"), topmost("head")
    if len(hands) != 2 or len(feet) != 2 or not heads or not shared(feet[0], feet[1]):
        return None
    arms, legs = [limb(*hands), limb(*hands[::-1])], [limb(*feet), limb(*feet[::-1])]
    if min(map(len, arms + legs)) < 3:
        return None
    pelvis = lineages[feet[0]][shared(*feet) - 1]
    spine = (pelvis, *lineages[heads[0]][shared(pelvis, heads[0]) :])
    up = positions[[arm[0] for arm in arms]].mean(axis=0) - positions[[leg[0] for leg in legs]].mean(axis=0)
    forward = np.cross(positions[legs[0][0]] - positions[legs[1][0]], up)
    # Animals' rigs have hands and feet too, but their backs are as long as their legs.
    four_legged = np.linalg.norm(up) > 0.95 * sum(map(distance, legs[0], legs[0][1:]))
    if len(spine) < 2 or four_legged or not forward.any():
        return None
    toes = [
        max(
            [foot, *(j for j, parent in enumerate(parents) if parent == foot)],
            key=lambda j: distance(j, foot),
        )
        for foot in feet
    ]
    legs = [(*leg, toe) for leg, toe in zip(legs, toes, strict=True)]
    # The toes say which way is forward, and so which leg is the left.
    if (positions[toes] - positions[feet]).sum(axis=0) @ forward < 0:
        legs.reverse()
    return Humanoid(spine, tuple(arms), tuple(legs))
