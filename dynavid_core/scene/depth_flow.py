"""The flow of a camera move on a still."""

from dataclasses import replace

import numpy as np

from ..camera.measure import converging_distance
from ..camera.path import CameraPath, rigid
from ..clip import Clip
from ..errors import DynaVidError
from ..flow.field import Flow
from ..parallel import for_each_frame
from ..pictures import cover, scale, size_from, size_within
from ..progress import Progress, no_progress
from .depth import DepthMap
from .depth_mesh import SKY_NEARNESS, Stage, build_stage, find_ground

_SUBJECT = np.array([0.0, 0.0, 1.0])
# Travel below this share of the subject's distance is rounding in a pure rotation.
_NO_TRAVEL = 1e-5
_LONGEST_DEFAULT_SIDE = 1280


def still_size(picture_width: int, picture_height: int, width: int = 0, height: int = 0) -> tuple[int, int]:
    """As `pictures.size_from`, but a photo's own size is held to what a video model can use."""
    if width or height:
        return size_from(picture_width, picture_height, width, height)
    return size_within(picture_width, picture_height, _LONGEST_DEFAULT_SIDE)


def still_flow(
    depth: DepthMap | None,
    camera: CameraPath,
    clip: Clip,
    *,
    picture_size: tuple[int, int] | None = None,
    same_unit: bool = False,
    subject_distance: float | None = None,
    progress: Progress = no_progress,
) -> Flow:
    """The flow of a camera that starts where the picture was taken. The picture is scaled to cover the clip.

    depth: may be None for a camera that only turns and zooms. If it knows its lens, the move starts with it.
    picture_size: (width, height) of the picture, where the depth map may have been made at another shape.
    same_unit: take the camera's lengths to be the depth's, and its poses as they are. Otherwise the move
        is scaled so that its subject is `subject_distance` away, or else what stands in the picture's middle.
    """
    from .depth_kernels import reproject

    if clip.frames < 2:
        raise DynaVidError("A camera move needs at least 2 frames. Use a greater length.")
    camera = camera.resampled(clip.frames, clip.fps).relative()
    nearness, distance = np.zeros((clip.frames, clip.height, clip.width), np.float32), 1.0
    if depth is None and camera.scaled_to(1).travel > _NO_TRAVEL:
        raise DynaVidError(
            "This camera travels, so its flow depends on depth. Give a depth map or a mask of the subject, "
            "or use a move that stays in place: pan, tilt, roll, whip, zoom or shake."
        )
    if depth is not None:
        if same_unit and depth.kind != "distance":
            raise DynaVidError(
                f"A {depth.kind} depth map has no unit. Scale the move to the subject instead."
            )
        first = _fitted(depth.nearness, picture_size, clip)
        distance = subject_distance or _subject_distance(first)
        nearness[0] = first * distance
        if depth.intrinsics is not None:
            zoom = camera.intrinsics[:, :1] / camera.intrinsics[0, 0]
            camera = replace(camera, intrinsics=depth.intrinsics * np.where([1, 1, 0, 0], zoom, 1))
    authored = camera.subject_distance is not None and not same_unit
    camera = (replace(camera, subject_distance=distance) if same_unit else camera).scaled_to(1)
    lenses = camera.pixel_intrinsics(clip.width, clip.height)

    if depth is not None:
        ground = find_ground(nearness[0], lenses[0])
        if authored and ground is not None and converging_distance(camera):
            camera = _levelled(camera, ground)
        stage = build_stage(
            nearness[0], lenses[0], ground, np.linalg.norm(camera.centres - _SUBJECT, axis=1).max()
        )
        _draw(stage, camera, lenses, nearness, lambda done, _: progress(done, 2 * clip.frames - 2))

    vectors = np.empty((clip.frames - 1, clip.height, clip.width, 2), np.float32)
    valid, occluded = np.empty(vectors.shape[:3], bool), np.empty(vectors.shape[:3], bool)
    projections = camera.projections(clip.width, clip.height)
    steps = (projections[1:] @ np.linalg.inv(projections[:-1]))[:, :3].copy()
    for_each_frame(
        lambda t: reproject(nearness[t], nearness[t + 1], steps[t], vectors[t], valid[t], occluded[t]),
        len(vectors),
        lambda done, total: progress(total + done, 2 * total),
    )

    def invert(t: int) -> None:
        with np.errstate(divide="ignore"):
            np.divide(distance, np.where(nearness[t] > 3 * SKY_NEARNESS, nearness[t], 0), out=nearness[t])

    if depth is not None:
        for_each_frame(invert, clip.frames)
    return Flow(
        vectors, clip.fps, None if valid.all() else valid, None if depth is None else nearness, occluded
    )


def _fitted(nearness: np.ndarray, picture_size: tuple[int, int] | None, clip: Clip) -> np.ndarray:
    height, width = nearness.shape
    if picture_size is not None:
        stretch = picture_size[0] / picture_size[1] / (width / height)
        # Networks round their sizes, and some squash every picture to a square.
        if width != height and not 0.9 < stretch < 1.1:
            raise DynaVidError(
                f"The depth map is {width}x{height} but the picture is {picture_size[0]}x{picture_size[1]}. "
                "Use the depth map that was made from this picture."
            )
        nearness = scale(nearness, max(1, round(width * stretch)), height, nearest=True)
    # Averaging would hang points in the air between a thing and what is behind it.
    return cover(
        nearness, clip.width, clip.height, nearest=min(width / clip.width, height / clip.height) >= 1
    )


def _subject_distance(nearness: np.ndarray) -> float:
    """How far the nearer part of the picture's middle is, or of all the picture if that is sky."""
    height, width = nearness.shape
    middle = nearness[height * 2 // 5 : height * 3 // 5 + 1, width * 2 // 5 : width * 3 // 5 + 1]
    if not nearness.any():
        raise DynaVidError("The part of the depth map that fits the clip is all sky. Use another size.")
    solid = middle[middle > 0] if (middle > 0).mean() > 0.1 else nearness[nearness > 0]
    return 1 / float(np.percentile(solid, 85))


def _levelled(camera: CameraPath, ground: np.ndarray) -> CameraPath:
    """An orbit turned about the ground's vertical, not the picture's.

    From a picture that looks down on its subject, half a turn about its own vertical ends underground.
    """
    from scipy.spatial.transform import Rotation

    yaw = np.arctan2(camera.rotations[:, 0, 2], camera.rotations[:, 2, 2])[:, None]
    turns = Rotation.from_rotvec(yaw * ground / np.linalg.norm(ground)) * Rotation.from_rotvec(
        yaw * [0, -1, 0]
    )
    centres = _SUBJECT + turns.apply(camera.centres - _SUBJECT)
    return replace(camera, world_from_camera=rigid(turns.as_matrix() @ camera.rotations, centres))


def _draw(
    stage: Stage, camera: CameraPath, lenses: np.ndarray, nearness: np.ndarray, progress: Progress
) -> None:
    """Fill in every frame's nearness after the first, which is the depth map's own."""
    from . import raster
    from .depth_kernels import facing, surround

    frames, height, width = nearness.shape
    projections = camera.projections(width, height)

    def draw(index: int) -> None:
        t = index + 1
        pose = camera.world_from_camera[t].copy()
        triangles = facing(stage.triangles, stage.planes, pose[:3, 3].copy(), len(stage.vertices))
        nearness[t] = raster.rasterize(
            raster.project(stage.vertices, projections[t, :3]), triangles, width, height
        )[1]
        surround(nearness[t], lenses[t], pose, stage.ground, stage.dome_radius)

    for_each_frame(draw, frames - 1, progress)
