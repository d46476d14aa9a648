"""Exact flow, depth, occlusion, masks and a preview of a scene under a camera."""

import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, fields
from typing import Generic, TypeVar

import numpy as np

from ..camera.path import CameraPath
from ..clip import Clip
from ..errors import DynaVidError
from ..flow.field import Flow
from ..limits import MAX_TRIANGLES, check_limit
from ..parallel import map_frames
from ..progress import Progress, no_progress
from .geometry import Mesh, merge
from .world import Ground, Scene

T = TypeVar("T")

# Motions are posed for several frames at once, which spreads their fixed cost, within this many vertices.
POSE_BATCH_FRAMES, POSE_BATCH_VERTICES = 32, 500_000
GROUND_REACH_CELLS = 1e5


@dataclass
class Passes:
    """One frame's passes, or a clip's with time as the first axis. None where not asked for.

    flow, backward: float32 [H, W, 2], to the next and to the previous frame. The last frame has no
        `flow`, `valid` or `occluded`, and the first no `backward`.
    valid: comes with `flow`; False where the surface passes behind the lens.
    depth: float32, along the lens axis, inf for the sky.
    objects: int32, 1 + the shape's index in the scene; 0 for the ground and the sky.
    mask: bool, the scene's subjects. preview: uint8 [H, W, 3].
    """

    flow: np.ndarray | None = None
    valid: np.ndarray | None = None
    backward: np.ndarray | None = None
    depth: np.ndarray | None = None
    occluded: np.ndarray | None = None
    objects: np.ndarray | None = None
    mask: np.ndarray | None = None
    preview: np.ndarray | None = None

    def __getitem__(self, name: str) -> np.ndarray:
        """A pass that must be there."""
        array = getattr(self, name)
        if array is None:
            raise KeyError(name)
        return array

    def as_flow(self, fps: float) -> Flow:
        valid = None if self["valid"].all() else self.valid
        return Flow(self["flow"], fps, valid, self.depth, self.occluded)


ALL_PASSES = tuple(field.name for field in fields(Passes))
FLOW_PASSES = ("flow", "depth", "occluded")


def render(
    scene: Scene,
    camera: CameraPath,
    clip: Clip,
    passes: Collection[str] = FLOW_PASSES,
    progress: Progress = no_progress,
) -> Passes:
    """The whole clip. `camera` has one pose per frame, in the scene's world."""
    whole = Passes()
    for index, frame in enumerate(render_frames(scene, camera, clip, passes, progress)):
        for name in ALL_PASSES:
            if (array := getattr(frame, name)) is None:
                continue
            if getattr(whole, name) is None:
                between_frames = name in ("flow", "valid", "backward", "occluded")
                setattr(whole, name, np.empty((clip.frames - between_frames, *array.shape), array.dtype))
            whole[name][index - (name == "backward")] = array
    return whole


def render_frames(
    scene: Scene,
    camera: CameraPath,
    clip: Clip,
    passes: Collection[str] = FLOW_PASSES,
    progress: Progress = no_progress,
) -> Iterator[Passes]:
    """Frame after frame, drawn on all cores, in memory that does not grow with the clip."""
    if unknown := set(passes) - set(ALL_PASSES):
        raise DynaVidError(f"There is no pass {min(unknown)!r}. Choose from {', '.join(ALL_PASSES)}.")
    if len(camera) != clip.frames:
        raise DynaVidError(f"The camera has {len(camera)} poses for {clip.frames} frames. Resample it.")
    shot = _Shot(scene, camera, clip, passes)
    for index, frame in enumerate(map_frames(shot.frame, clip.frames, progress)):
        shot.forget_before(index)
        yield frame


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

        self.scene, self.camera, self.clip, self.passes = scene, camera, clip, passes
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
        self.batch = int(np.clip(POSE_BATCH_VERTICES // max(moving_vertices, 1), 1, POSE_BATCH_FRAMES))

        lenses = np.tile(np.eye(3), (clip.frames, 1, 1))
        lenses[:, [0, 1, 0, 1], [0, 1, 2, 2]] = camera.pixel_intrinsics(clip.width, clip.height)
        projections = lenses @ np.linalg.inv(camera.world_from_camera)[:, :3]
        self.poses = _Shared(self._pose_batch)
        self.points = _Shared(lambda index: raster.project(self._vertices(index), projections[index]))
        self.rasters = _Shared(
            lambda index: raster.rasterize(self.points[index], self.triangles, clip.width, clip.height)
        )

    def forget_before(self, index: int) -> None:
        self.rasters.forget(index)
        self.points.forget(index - 1)
        self.poses.forget(index // self.batch - 1)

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

    def frame(self, index: int) -> Passes:
        from . import raster

        out, passes = Passes(), self.passes
        slots, nearness, drawn, inverses = self.rasters[index]
        if "depth" in passes:
            with np.errstate(divide="ignore", over="ignore"):
                out.depth = 1 / nearness
        if "objects" in passes:
            out.objects = self.labels[drawn].take(slots)
        if "mask" in passes:
            out.mask = self.is_subject[self.labels[drawn]].take(slots)
        if "preview" in passes:
            out.preview = self._preview(index)
        if "backward" in passes and index > 0:
            homographies = raster.interpolants(self.points[index - 1], self.triangles, drawn, inverses)
            out.backward, _ = raster.displace(slots, homographies)
        if {"flow", "valid", "occluded"} & set(passes) and index + 1 < self.clip.frames:
            homographies = raster.interpolants(self.points[index + 1], self.triangles, drawn, inverses)
            out.flow, out.valid = raster.displace(slots, homographies)
            if "occluded" in passes:
                next_slots, next_nearness, _, next_inverses = self.rasters[index + 1]
                out.occluded = raster.hidden(
                    slots, nearness, homographies, out.flow, next_slots, next_nearness, next_inverses
                )
        return out

    def _preview(self, index: int) -> np.ndarray:
        from . import raster, shading

        slots, nearness, drawn, inverses = self.rasters[index]
        ground, sky = self.scene.ground or Ground(), self.scene.sky
        light = shading.sunlight(self._vertices(index), self.triangles)
        return shading.shade(
            slots,
            nearness,
            inverses,
            self.mesh.colors.take(drawn, axis=0, mode="clip"),
            raster.interpolants(light, self.triangles, drawn, inverses),
            self.labels[drawn] == 0,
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
