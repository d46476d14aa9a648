"""Exact flow, depth, occlusion, masks and a preview of a scene under a camera."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from ..camera.path import CameraPath
from ..clip import Clip
from ..errors import DynaVidError
from ..limits import MAX_TRIANGLES, check_limit
from ..parallel import map_frames
from ..progress import Progress, no_progress
from .geometry import Mesh, merge
from .passes import ALL_PASSES, FLOW_PASSES, FORWARD, Passes, blank_clip, blank_frame
from .world import Ground, Scene

T = TypeVar("T")

# Motions are posed for several frames at once, which spreads their fixed cost, within this many vertices.
# Each shape adds to the allowance, or a scene of many small ones would take quadratic time.
POSE_BATCH_FRAMES, POSE_BATCH_VERTICES, VERTICES_PER_SHAPE = 32, 500_000, 1000
GROUND_REACH_CELLS = 1e5


def render(
    scene: Scene,
    camera: CameraPath,
    clip: Clip,
    passes: Collection[str] = FLOW_PASSES,
    progress: Progress = no_progress,
) -> Passes:
    """The whole clip. `camera` has one pose per frame, in the scene's world."""
    shot = _Shot(scene, camera, clip, passes)
    whole = blank_clip(shot.passes, clip)
    deque(shot.frames(whole.at, progress), maxlen=0)
    return whole


def render_frames(
    scene: Scene,
    camera: CameraPath,
    clip: Clip,
    passes: Collection[str] = FLOW_PASSES,
    progress: Progress = no_progress,
) -> Iterator[Passes]:
    """Frame after frame, drawn on all cores, in memory that does not grow with the clip."""
    shot = _Shot(scene, camera, clip, passes)
    return shot.frames(partial(blank_frame, shot.passes, clip), progress)


class _Shared(Generic[T]):
    """Values that neighbouring frames share, each made once by whichever thread asks first."""

    def __init__(self, make: Callable[[int], T]) -> None:
        self.make = make
        self.entries: dict[int, tuple[threading.Lock, list[T]]] = {}

    def __getitem__(self, index: int) -> T:
        lock, made = self.entries.setdefault(index, (threading.Lock(), []))
        with lock:
            if not made:
                made.append(self.make(index))
        return made[0]

    def forget(self, index: int) -> None:
        self.entries.pop(index, None)


class _Shot:
    def __init__(self, scene: Scene, camera: CameraPath, clip: Clip, passes: Collection[str]) -> None:
        from . import raster

        if unknown := set(passes) - set(ALL_PASSES):
            raise DynaVidError(f"There is no pass {min(unknown)!r}. Choose from {', '.join(ALL_PASSES)}.")
        if len(camera) != clip.frames:
            raise DynaVidError(f"The camera has {len(camera)} poses for {clip.frames} frames. Resample it.")
        self.scene, self.camera, self.clip = scene, camera, clip
        self.passes = {*passes, "flow", "valid"} if set(passes) & set(FORWARD) else set(passes)
        meshes = [shape.mesh for shape in scene.shapes]
        counts = [len(mesh.triangles) for mesh in meshes]
        check_limit("The scene's triangle count", sum(counts), MAX_TRIANGLES, "Decimate its meshes.")
        self.starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
        self.mesh = merge([*meshes, _ground_mesh(scene.ground, camera.centres[0])])
        sky = len(self.mesh.vertices) + np.arange(3)
        self.triangles = np.vstack([self.mesh.triangles, sky]).astype(np.int32)
        self.labels = np.zeros(len(self.triangles), np.int32)
        self.labels[: sum(counts)] = np.repeat(np.arange(len(counts)) + 1, counts)
        self.is_subject = np.array([False, *(shape.subject for shape in scene.shapes)])
        self.moving = [index for index, shape in enumerate(scene.shapes) if shape.motion]
        moving_vertices = sum(len(meshes[index].vertices) for index in self.moving)
        allowance = POSE_BATCH_VERTICES + VERTICES_PER_SHAPE * len(self.moving)
        self.batch = int(np.clip(allowance // max(moving_vertices, 1), 1, POSE_BATCH_FRAMES))

        projections = camera.projections(clip.width, clip.height)[:, :3]
        self.poses = _Shared(self._pose_batch)
        self.points = _Shared(lambda index: raster.project(self._vertices(index), projections[index]))
        self.rasters = _Shared(
            lambda index: raster.rasterize(self.points[index], self.triangles, clip.width, clip.height)
        )

    def frames(self, room: Callable[[int], Passes], progress: Progress) -> Iterator[Passes]:
        drawn = map_frames(lambda index: self._draw(index, room(index)), self.clip.frames, progress)
        for index, frame in enumerate(drawn):
            self.rasters.forget(index)
            self.points.forget(index - 1)
            self.poses.forget(index // self.batch - 1)
            yield frame

    def _pose_batch(self, batch: int) -> list[np.ndarray]:
        times = self.clip.times[batch * self.batch : (batch + 1) * self.batch]
        posed = [self.scene.shapes[index].vertices_at(times) for index in self.moving]
        if not all(np.isfinite(vertices).all() for vertices in posed):
            raise DynaVidError("The animation moves a vertex to NaN or infinity. Export the scene again.")
        return posed

    def _vertices(self, index: int) -> np.ndarray:
        vertices = self.mesh.vertices.copy()
        for shape, posed in zip(self.moving, self.poses[index // self.batch], strict=True):
            vertices[self.starts[shape] : self.starts[shape + 1]] = posed[index % self.batch]
        return vertices

    def _draw(self, index: int, out: Passes) -> Passes:
        from .displacement import displace, hidden, interpolants

        slots, nearness, faces, inverses = self.rasters[index]
        if out.depth is not None:
            with np.errstate(divide="ignore", over="ignore"):
                np.divide(1, nearness, out=out.depth)
        if out.objects is not None:
            out.objects[:] = self.labels[faces][slots]
        if out.mask is not None:
            out.mask[:] = self.is_subject[self.labels[faces]][slots]
        if out.preview is not None:
            out.preview[:] = self._preview(index)
        if out.backward is not None:
            homographies = interpolants(self.points[index - 1], self.triangles, faces, inverses)
            displace(slots, homographies, out.backward, np.empty(slots.shape, np.bool_))
        if out.flow is not None:
            homographies = interpolants(self.points[index + 1], self.triangles, faces, inverses)
            displace(slots, homographies, out.flow, out.valid)
        if out.occluded is not None:
            after = self.rasters[index + 1]
            out.occluded[:] = hidden(
                slots, nearness, homographies, out.flow, after.slots, after.nearness, after.inverses
            )
        return out

    def _preview(self, index: int) -> np.ndarray:
        from . import displacement, shading

        slots, nearness, faces, inverses = self.rasters[index]
        ground, sky = self.scene.ground or Ground(), self.scene.sky
        light = shading.sunlight(self._vertices(index), self.triangles)
        return shading.shade(
            slots,
            nearness,
            inverses,
            self.mesh.colors.take(faces, axis=0, mode="clip"),
            displacement.interpolants(light, self.triangles, faces, inverses),
            self.labels[faces] == 0,
            self.camera.centres[index].copy(),
            np.array([*ground.colors, sky.horizon, sky.zenith, *sky.hill_colors], np.float64),
            float(ground.cell),
            sky.hills,
            np.sin(np.radians(sky.hill_height_deg)),
        )


def _ground_mesh(ground: Ground | None, eye: np.ndarray) -> Mesh:
    """A square so wide that its edge is the horizon. Without a ground, a point that draws nothing."""
    reach, height = (ground.cell * GROUND_REACH_CELLS, ground.height) if ground else (0, 0)
    corners = np.array([[1, 0, 0], [0, 0, -1], [-1, 0, 0], [0, 0, 1]]) * reach + [eye[0], height, eye[2]]
    return Mesh(corners, np.array([[0, 1, 2], [0, 2, 3]]), np.zeros(3))
