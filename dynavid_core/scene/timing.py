"""A scene's animation started later, sped up or repeated."""

import math
from dataclasses import replace

import numpy as np

from ..errors import DynaVidError
from .framing import subject_points
from .geometry import placement, transform_points
from .world import Scene, Shape

SEAM_SECONDS = 0.3


def retimed(scene: Scene, start: float = 0.0, speed: float = 1.0) -> Scene:
    """Time zero becomes the scene's time `start`, and time runs `speed` times as fast."""
    if not (0 <= start < 1e6 and 0 < speed < 1e3):
        raise DynaVidError(
            f"Start {start:g} s at speed {speed:g} is not possible. Use a start from 0 and a speed above 0."
        )
    if scene.duration is not None and start >= scene.duration > 0:
        raise DynaVidError(
            f"Start {start:g} s is past the animation's end at {scene.duration:.2f} s. Start earlier."
        )

    def shifted(shape: Shape) -> Shape:
        return (
            replace(shape, motion=lambda times: shape.vertices_at(start + speed * times))
            if shape.motion
            else shape
        )

    own = scene.camera
    return replace(
        scene,
        shapes=tuple(map(shifted, scene.shapes)),
        duration=scene.duration and (scene.duration - start) / speed,
        first_key=max(scene.first_key - start, 0) / speed,
        camera=own and (lambda times: replace(own(start + speed * times), times=times)),
    )


def looped(scene: Scene) -> Scene:
    """The animation without end. Each repeat carries on from where, and facing how, the last one stopped."""
    if not scene.duration:
        return scene
    duration = scene.duration
    carry = _floor_motion(*subject_points(scene, np.array([0, duration])))

    def repeating(shape: Shape) -> Shape:
        if shape.motion is None:
            return shape
        first, last = shape.vertices_at(np.array([0, duration]))
        gap = transform_points(np.linalg.inv(carry), last) - first

        def motion(times: np.ndarray) -> np.ndarray:
            repeats, within = np.divmod(times, duration)
            # What is left of the last pose fades, so that the seam is no jump.
            fade = (
                (repeats > 0) * (1 + np.cos(np.pi * np.minimum(within / min(SEAM_SECONDS, duration), 1))) / 2
            )
            carried = np.stack([np.linalg.matrix_power(carry, int(count)) for count in repeats])
            return transform_points(carried, shape.vertices_at(within) + fade[:, None, None] * gap)

        return replace(shape, motion=motion)

    return replace(scene, shapes=tuple(map(repeating, scene.shapes)), duration=None)


def _floor_motion(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The turn about y and the level shift that best carry one set of points onto another."""
    a, b = ((points - points.mean(axis=0))[:, [2, 0]] @ np.array([1, 1j]) for points in (start, end))
    carry = placement(heading_deg=math.degrees(np.angle(np.vdot(a, b))))
    carry[[0, 2], 3] = (end - transform_points(carry, start)).mean(axis=0)[[0, 2]]
    return carry
