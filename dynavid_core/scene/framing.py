"""Cameras that keep a scene's subject in the picture."""

from dataclasses import replace

import numpy as np

from ..camera.lens import DEFAULT_LENS_MM, lens_intrinsics
from ..camera.path import CameraPath, look_at
from ..clip import Clip
from ..errors import DynaVidError
from .world import Scene

SURVEY_FPS, SURVEY_POINTS = 15, 600
MARGIN = 1.12
FOLLOW_LAG_SECONDS = 0.4
# Square on to the motion shows it best, and a little off square shows the subject's depth too.
OFF_SQUARE_DEG = 20


def subject_points(scene: Scene, times: np.ndarray) -> np.ndarray:
    """[N, P, 3]: the same sample of the subjects' vertices at each time."""
    random, samples, subjects = np.random.default_rng(0), [], scene.subjects
    for shape in subjects:
        vertices = shape.mesh.vertices
        some = random.permutation(len(vertices))[: SURVEY_POINTS // len(subjects)]
        rows = np.concatenate([some, vertices.argmin(axis=0), vertices.argmax(axis=0)])
        batches = np.array_split(times, min(len(times), 1 + len(times) * len(vertices) // 500_000))
        samples.append(np.concatenate([shape.vertices_at(batch)[:, rows] for batch in batches]))
    points = np.concatenate(samples, axis=1)
    if not (abs(points) < 1e12).all():
        raise DynaVidError("The animation moves a vertex to NaN or infinity. Export the scene again.")
    return points


class Survey:
    """Where the subject is during a clip: `points` [N, P, 3] at `times` [N]."""

    def __init__(self, scene: Scene, clip: Clip) -> None:
        self.clip = clip
        end = max(clip.times[-1], 1 / clip.fps)
        self.times = np.linspace(0, end, int(np.clip(end * SURVEY_FPS + 1, 2, max(clip.frames, 2))))
        self.points = subject_points(scene, self.times)
        self.size = float(np.ptp(self.points, axis=1).max()) or 1.0

    def best_view_deg(self) -> float:
        """The bearing from +z towards +x, on the +z side, from which the motion crosses the picture."""
        steps = np.diff(self.points, axis=0)[..., [0, 2]].reshape(-1, 2)
        spread, axes = np.linalg.eigh(steps.T @ steps)
        x, z = axes[:, 0] * (-1 if axes[1, 0] < 0 else 1)
        bearing = np.degrees(np.arctan2(x, z)) if spread[1] > 1.5 * spread[0] else 0.0
        return float(bearing - OFF_SQUARE_DEG if bearing > OFF_SQUARE_DEG else bearing + OFF_SQUARE_DEG)

    def track(self, times: np.ndarray) -> np.ndarray:
        """[N, 3]: how far a camera operator has walked with the subject, smoothly and level."""
        from scipy.interpolate import CubicSpline
        from scipy.ndimage import gaussian_filter1d

        # Mirrored through its ends, a steady walk stays steady to the first and last frames.
        count = len(self.times)
        centres = np.pad(self.points.mean(axis=1), ((count, count), (0, 0)), "reflect", reflect_type="odd")
        lag = min(FOLLOW_LAG_SECONDS / self.times[1], count / 4)
        smooth = gaussian_filter1d(centres, lag, axis=0)[count:-count] * [1, 0, 1]
        return CubicSpline(self.times, smooth - smooth[0])(times)

    def fit(self, lens: np.ndarray, bearing_deg: float, follow: bool) -> tuple[np.ndarray, float]:
        """(target, distance) for a level camera with these intrinsics to see the whole performance."""
        still = CameraPath(np.eye(4)[None], lens[None], np.zeros(1))
        focal, _, _, _ = still.pixel_intrinsics(self.clip.width, self.clip.height)[0]
        points = self.points - self.track(self.times)[:, None] * follow
        axes = look_at(bearing_direction(bearing_deg), np.zeros(3))[:3, :3]
        seen = points.reshape(-1, 3) @ axes
        middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
        across, down, deep = (seen - middle).T
        needed = np.maximum(abs(across) / self.clip.width, abs(down) / self.clip.height) * 2 * focal * MARGIN
        # An orbit at this distance must also clear the subject.
        distance = max((needed - deep).max(), 1.2 * np.hypot(across, deep).max(), 1e-3 * self.size)
        return axes @ middle, float(distance)

    def measured(self, camera: CameraPath) -> CameraPath:
        """A camera in the scene's world, with its distance to the subject."""
        distance = float(np.linalg.norm(self.points[0].mean(axis=0) - camera.centres[0]))
        return replace(camera, subject_distance=distance or self.size)

    def camera(
        self, move: CameraPath | None, follow: bool, view_deg: float = 0.0, zoom: float = 1.0
    ) -> CameraPath:
        """The move, or a camera that holds still, starting where it frames the subject."""
        clip = self.clip
        move = move or CameraPath(np.eye(4)[None], lens_intrinsics([DEFAULT_LENS_MM]), np.zeros(1))
        move, bearing = move.resampled(clip.frames, clip.fps), self.best_view_deg() + view_deg
        target, distance = self.fit(move.intrinsics[0], bearing, follow)
        start = look_at(target + bearing_direction(bearing) * distance / zoom, target)
        placed = move.scaled_to(distance / zoom).starting_at(start)
        poses = placed.world_from_camera.copy()
        poses[:, :3, 3] += self.track(clip.times) * follow
        return replace(placed, world_from_camera=poses)


def bearing_direction(bearing_deg: float | np.ndarray) -> np.ndarray:
    """Level unit vectors [..., 3], turned from +z towards +x."""
    radians = np.radians(bearing_deg)
    return np.stack([np.sin(radians), np.zeros_like(radians), np.cos(radians)], axis=-1)
