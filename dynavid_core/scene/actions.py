"""Vigorous actions, each one cycle of key poses.

A key is a list of degrees, one per phase of the cycle. Left out, a channel stays at zero: standing,
arms down, facing +z. A limb channel moves both sides unless it ends in _l or _r.

    yaw, pitch, roll    the whole body: to its left, forwards, to its right
    twist, bend, lean   the same for the spine; nod for the head
    arm, arm_out, elbow, hip, hip_out, knee, ankle    forwards, sideways, flexed; toes down
"""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Action:
    """duration: of one cycle, in seconds. flights: (from, to) phases in the air, under gravity.
    alternate: the right limbs do what the left did half a cycle before."""

    caption: str
    duration: float
    phases: tuple[float, ...]
    keys: dict[str, tuple[float, ...]]
    flights: tuple[tuple[float, float], ...] = ()
    alternate: bool = False


ACTIONS = {
    "run": Action(
        "sprints",
        0.7,
        (0, 0.14, 0.3, 0.5, 0.66, 0.84, 1),
        {
            "pitch": (10,) * 7,
            "twist": (12, 8, -4, -12, -6, 6, 12),
            "arm": (-45, -25, 20, 50, 25, -25, -45),
            "arm_out": (12,) * 7,
            "elbow": (70, 75, 95, 105, 90, 75, 70),
            "hip": (42, 24, -20, -10, 35, 70, 42),
            "knee": (20, 42, 15, 90, 120, 70, 20),
            "ankle": (8, -26, 22, 30, 15, 0, 8),
        },
        flights=((0.3, 0.5), (0.8, 1)),
        alternate=True,
    ),
    "backflip": Action(
        "does a backflip",
        1.6,
        (0, 0.16, 0.28, 0.4, 0.52, 0.64, 0.75, 0.85, 1),
        {
            "pitch": (0, 35, -12, -95, -190, -280, -340, -328, -360),
            "bend": (0, 15, -18, 15, 35, 25, 15, 15, 0),
            "nod": (0, -15, -25, -10, 15, 20, 10, -10, 0),
            "arm": (0, -55, 165, 110, 55, 55, 70, 75, 0),
            "arm_out": (10, 12, 15, 15, 12, 20, 30, 20, 10),
            "elbow": (10, 10, 10, 35, 50, 40, 20, 20, 10),
            "hip": (0, 85, -5, 80, 120, 85, 42, 80, 0),
            "knee": (0, 85, 5, 90, 125, 75, 28, 82, 0),
            "ankle": (0, -35, 35, 35, 25, 15, 5, -34, 0),
        },
        flights=((0.28, 0.75),),
    ),
    "cartwheel": Action(
        "turns a cartwheel",
        1.8,
        (0, 0.16, 0.33, 0.5, 0.67, 0.84, 1),
        {
            "roll": (0, -40, -115, -180, -245, -320, -360),
            "lean": (0, -15, -20, 0, 20, 15, 0),
            "arm_out": (135, 150, 160, 162, 160, 150, 135),
            "hip_out_l": (22, 45, 65, 48, 35, 35, 22),
            "hip_out_r": (22, 35, 35, 48, 65, 45, 22),
            "knee_l": (0, 20, 10, 5, 5, 5, 0),
            "knee_r": (0, 5, 5, 5, 10, 20, 0),
            "ankle": (0, 0, 25, 35, 25, 0, 0),
        },
    ),
    "spin": Action(
        "spins on one foot with arms spread",
        1.0,
        (0, 0.5, 1),
        {
            "yaw": (0, 180, 360),
            "arm_out": (80, 95, 80),
            "elbow": (10, 10, 10),
            "hip_r": (45, 55, 45),
            "hip_out_r": (35, 40, 35),
            "knee_r": (80, 95, 80),
            "ankle": (20, 25, 20),
        },
    ),
}
