"""Vigorous actions, each one cycle of key poses.

A key is a list of degrees, one per phase of the cycle. Left out, a channel stays at zero: standing,
arms down, facing +z. A limb channel moves both sides unless it ends in _l or _r.

    yaw, pitch, roll    the whole body: to its left, forwards, to its right; then swivel, about its own length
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
    "jump": Action(
        "leaps forward from a crouch",
        1.4,
        (0, 0.2, 0.34, 0.52, 0.72, 0.84, 1),
        {
            "pitch": (0, 45, 22, 8, 12, 38, 0),
            "bend": (0, 15, -8, 12, 20, 15, 0),
            "nod": (0, -30, -10, 0, -5, -20, 0),
            "arm": (0, -65, 150, 115, 50, 80, 0),
            "arm_out": (10,) * 7,
            "elbow": (10, 10, 15, 30, 25, 20, 10),
            "hip": (0, 95, 2, 95, 48, 92, 0),
            "knee": (0, 85, 5, 115, 25, 88, 0),
            "ankle": (0, -35, 28, 25, 11, -34, 0),
        },
        flights=((0.34, 0.72),),
    ),
    "frontflip": Action(
        "does a front flip",
        1.6,
        (0, 0.16, 0.28, 0.4, 0.52, 0.64, 0.76, 0.86, 1),
        {
            "pitch": (0, 22, 15, 100, 205, 305, 362, 392, 360),
            "bend": (0, 5, 10, 40, 45, 35, 12, 15, 0),
            "nod": (0, -10, 5, 30, 35, 20, 0, -15, 0),
            "arm": (0, 150, 165, 70, 50, 60, 75, 75, 0),
            "arm_out": (10, 15, 15, 12, 12, 20, 35, 20, 10),
            "elbow": (10, 50, 10, 40, 50, 40, 20, 20, 10),
            "hip": (0, 62, 5, 85, 125, 90, 28, 82, 0),
            "knee": (0, 70, 5, 100, 130, 85, 25, 82, 0),
            "ankle": (0, -30, 30, 35, 25, 15, 5, -32, 0),
        },
        flights=((0.28, 0.76),),
    ),
    "handspring": Action(
        "does a back handspring",
        1.5,
        (0, 0.2, 0.36, 0.5, 0.62, 0.76, 0.88, 1),
        {
            "pitch": (0, 15, -55, -140, -195, -275, -335, -360),
            "bend": (0, 10, -40, -35, 5, 25, 12, 0),
            "nod": (0, 0, -35, -35, -15, 5, 0, 0),
            "arm": (20, -40, 170, 180, 172, 135, 95, 20),
            "arm_out": (12,) * 8,
            "elbow": (10, 10, 5, 5, 5, 5, 10, 10),
            "hip": (0, 75, -22, -22, 25, 95, 55, 0),
            "knee": (0, 80, 25, 20, 15, 25, 55, 0),
            "ankle": (0, -20, 50, 40, 25, -5, -25, 0),
        },
        flights=((0.36, 0.5), (0.62, 0.76)),
    ),
    "spin_kick": Action(
        "throws a jumping spin kick",
        1.3,
        (0, 0.2, 0.36, 0.52, 0.68, 0.84, 1),
        {
            "yaw": (0, 30, 130, 235, 315, 352, 360),
            "pitch": (5, 22, 5, 0, 5, 18, 5),
            "roll": (0, 0, -10, -38, -14, 0, 0),
            "twist": (0, 35, 25, -20, -25, -8, 0),
            "arm": (40, 20, 45, 20, 20, 40, 40),
            "arm_out": (15, 50, 70, 55, 60, 25, 15),
            "elbow": (115, 50, 60, 85, 55, 100, 115),
            "hip_l": (18, 58, 10, 60, 22, 52, 18),
            "knee_l": (25, 62, 10, 105, 22, 58, 25),
            "hip_r": (18, 50, 70, 25, 40, 48, 18),
            "hip_out_r": (10, 12, 35, 72, 42, 12, 10),
            "knee_r": (25, 60, 105, 3, 75, 55, 25),
            "ankle": (-12, -26, 28, 35, 10, -24, -12),
        },
        flights=((0.36, 0.68),),
    ),
    "high_kick": Action(
        "kicks high with each leg in turn",
        1.7,
        (0, 0.12, 0.24, 0.36, 0.5, 0.74, 1),
        {
            "bend": (0, 5, -10, 5, 0, -10, 0),
            "twist": (0, -10, 20, 10, 0, -20, 0),
            "arm": (40, 10, -45, 10, 40, 75, 40),
            "arm_out": (20, 25, 35, 25, 20, 15, 20),
            "elbow": (110, 70, 15, 70, 110, 100, 110),
            "hip": (12, 85, 135, 70, 12, 0, 12),
            "knee": (24, 110, 3, 90, 24, 10, 24),
            "ankle": (-12, 25, 35, 20, -12, -10, -12),
        },
        alternate=True,
    ),
    "windmill": Action(
        "spins on the floor in a breakdance windmill",
        1.1,
        (0, 0.25, 0.5, 0.75, 1),
        {
            "yaw": (0, 90, 180, 270, 360),
            "pitch": (108, 112, 118, 112, 108),
            "swivel": (0, 90, 180, 270, 360),
            "nod": (-35, 0, 45, 0, -35),
            "arm": (15, 20, 30, 20, 15),
            "arm_out": (10,) * 5,
            "elbow": (135, 125, 115, 125, 135),
            "hip": (5, 30, 45, 30, 5),
            "hip_out_l": (48, 55, 52, 25, 48),
            "hip_out_r": (48, 25, 52, 55, 48),
            "ankle": (30,) * 5,
        },
    ),
    "jumping_jacks": Action(
        "does jumping jacks",
        0.95,
        (0, 0.12, 0.38, 0.5, 0.62, 0.88, 1),
        {
            "arm_out": (10, 30, 145, 168, 145, 30, 10),
            "elbow": (10,) * 7,
            "hip": (22, 4, 4, 22, 4, 4, 22),
            "hip_out": (2, 2, 22, 23, 22, 2, 2),
            "knee": (42, 8, 8, 42, 8, 8, 42),
            "ankle": (-20, 22, 22, -20, 22, 22, -20),
        },
        flights=((0.12, 0.38), (0.62, 0.88)),
    ),
    "split_leap": Action(
        "bounds along in split leaps",
        1.9,
        (0, 0.07, 0.16, 0.33, 0.5, 0.66, 0.83, 1),
        {
            "bend": (5, 12, 0, -12, 5, 0, -12, 5),
            "arm": (-15, 0, 30, 85, 40, -10, -45, -15),
            "arm_out": (55, 30, 40, 25, 45, 60, 70, 55),
            "elbow": (15,) * 8,
            "hip": (28, 25, -28, -75, -35, 70, 90, 28),
            "knee": (10, 48, 10, 10, 45, 75, 3, 10),
            "ankle": (18, -23, 25, 50, 40, 35, 45, 18),
        },
        flights=((0.16, 0.5), (0.66, 1)),
        alternate=True,
    ),
}
