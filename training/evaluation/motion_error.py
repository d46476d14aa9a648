"""Motion error: how far each stage's output is from the motion that it was asked for.

A figure that has nothing to measure, such as the direction of a camera that stays in place, is NaN.
"""

import math
from typing import NamedTuple

import numpy as np

from dynavid_core.camera.measure import turn_deg
from dynavid_core.camera.path import CameraPath
from dynavid_core.camera.recover import CameraSteps, recover_from_flow
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.estimate import Estimator, estimate_flow
from dynavid_core.flow.field import Flow

from .mini_flow import MiniFlow

# Shorter journeys than this share of the way to the subject have no direction worth finding.
_SMALLEST_TRAVEL_SHARE = 0.02


class RegionError(NamedTuple):
    """Mean end-point error, in pixels per frame."""

    subject: float
    background: float


class CameraError(NamedTuple):
    """rotation_deg: mRotErr, the mean over frames of the angle from the true orientation.

    direction_deg: the angle from the true direction of travel, averaged over the distance travelled.
        A clip that does not travel gets 90, as a guess would.
    """

    rotation_deg: float
    direction_deg: float


class VideoError:
    """Stage 2's error, for any number of attempts at one guide: `VideoError(guide, mask, true)(generated)`.

    `subject` is bool [T, H, W]. Frames are [T, H, W, 3], uint8 or float in 0..1. Pixels that the guide
    marks as unknown or about to be hidden are left out, because no video shows where they go. The
    default estimator is for mini's world; give `Dis()` or `Raft` for any other.
    """

    def __init__(
        self, guide: Flow, subject: np.ndarray, true_frames: np.ndarray, estimator: Estimator | None = None
    ) -> None:
        self.guide, self.estimator = guide, estimator or MiniFlow()
        shown = np.ones(guide.vectors.shape[:3], bool) if guide.valid is None else guide.valid
        shown = shown if guide.occluded is None else shown & ~guide.occluded
        subject = np.asarray(subject, bool)[: len(shown)]
        self.regions = shown & subject, shown & ~subject
        self.floor = self.raw(true_frames)

    def __call__(self, frames: np.ndarray) -> RegionError:
        """Above `floor`, the estimator's own error on the true frames. Chance can take it below zero."""
        return self._above_floor(self.raw(frames))

    @property
    def frozen(self) -> RegionError:
        """The same for a clip in which nothing moves."""
        return self._above_floor(self._by_region(self.guide.vectors))

    def _above_floor(self, errors: RegionError) -> RegionError:
        return RegionError(errors.subject - self.floor.subject, errors.background - self.floor.background)

    def raw(self, frames: np.ndarray) -> RegionError:
        seen = estimate_flow(np.asarray(frames), self.guide.fps, self.estimator)
        if seen.clip != self.guide.clip:
            raise DynaVidError(
                f"The video is {seen.clip}, but its guide is {self.guide.clip}. Conform the guide."
            )
        return self._by_region(seen.vectors - self.guide.vectors)

    def _by_region(self, miss: np.ndarray) -> RegionError:
        errors = np.hypot(miss[..., 0], miss[..., 1])
        return RegionError(*(float(errors[r].mean()) if r.any() else math.nan for r in self.regions))


def camera_error(flow: Flow, camera: CameraPath) -> CameraError:
    """Stage 1's error: the camera that best explains its flow, against the one that was asked for."""
    return compare_cameras(recover_from_flow(flow, camera), camera)


def frozen_camera_error(camera: CameraPath) -> CameraError:
    return compare_cameras(CameraSteps.still(len(camera) - 1), camera)


def compare_cameras(found: CameraSteps, camera: CameraPath) -> CameraError:
    true = camera.resampled(len(found.turns) + 1, 1).scaled_to(1).relative()
    rotation_deg = float(turn_deg(found.rotations, true.rotations).mean())
    if true.travel < _SMALLEST_TRAVEL_SHARE:
        return CameraError(rotation_deg, math.nan)
    strides = np.einsum("nij,ni->nj", true.rotations[:-1], np.diff(true.centres, axis=0))
    lengths = np.linalg.norm(strides, axis=1)
    cosines = (found.travels * strides).sum(axis=1) / np.maximum(lengths, 1e-12)
    return CameraError(
        rotation_deg, float(np.average(np.degrees(np.arccos(cosines.clip(-1, 1))), weights=lengths))
    )
