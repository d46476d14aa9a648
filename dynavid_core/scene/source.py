"""A scene, or its flow, from what a user names: a file or an action."""

from pathlib import Path

from ..camera.path import CameraPath
from ..errors import DynaVidError
from ..flow.field import Flow
from ..progress import Progress, no_progress
from .actions import ACTIONS
from .body import Look
from .bvh import read_bvh
from .gltf import GLTF_SUFFIXES, read_gltf
from .mocap import Up
from .performer import performer
from .render import render
from .staging import Staging, stage, whole_clip
from .timing import retimed
from .world import Ground, Scene

SCENE_SUFFIXES = (".bvh", *GLTF_SUFFIXES)
# 3D formats that are recognised only to say how to convert them.
FOREIGN_SUFFIXES = (
    *(".fbx", ".blend", ".obj", ".dae", ".abc", ".usd", ".usda", ".usdc", ".usdz"),
    *(".stl", ".ply", ".3ds", ".max", ".ma", ".mb", ".c4d", ".c3d", ".amc", ".pmx", ".vmd", ".drc"),
)


def is_scene(source: str | Path) -> bool:
    """Whether `load_scene` is the reader to ask: for an action's name, or a 3D file of any format."""
    return _action(source) in ACTIONS or Path(source).suffix.lower() in SCENE_SUFFIXES + FOREIGN_SUFFIXES


def load_scene(
    source: str | Path, *, animation: str = "", camera: str = "", look: Look | None = None, up: Up = "auto"
) -> Scene:
    """`animation` and `camera` choose within a glTF. `look` is for actions and skeletons, `up` for BVH."""
    path = Path(source)
    if isinstance(source, str) and _action(source) in ACTIONS:
        return Scene((performer(_action(source), look),), Ground())
    if not path.is_file():
        raise DynaVidError(
            f"There is no file {source}. Check its path, or name an action: {', '.join(ACTIONS)}."
        )
    if path.suffix.lower() == ".bvh":
        return read_bvh(path, look, up)
    if path.suffix.lower() in GLTF_SUFFIXES:
        return read_gltf(path, animation, camera, look)
    from .gltf_document import EXPORT_GLB

    raise DynaVidError(f"{path.name} is not BVH, glTF or GLB, so convert it. {EXPORT_GLB}")


def scene_flow(
    source: str | Path,
    camera: CameraPath | None,
    width: int,
    height: int,
    frames: int | None = None,
    fps: float = 24.0,
    *,
    start: float = 0.0,
    animation: str = "",
    up: Up = "auto",
    staging: Staging | None = None,
    progress: Progress = no_progress,
) -> Flow:
    """Exact flow, depth and occlusion from `start` seconds. `frames=None` is the rest of the animation.

    `camera` may have any number of poses. None is the file's own camera, or one that follows the subject.
    """
    scene = retimed(load_scene(source, animation=animation, up=up), start)
    clip = whole_clip(scene, width, height, frames, fps)
    return render(*stage(scene, clip, camera, staging), clip, progress=progress).as_flow(fps)


def _action(source: str | Path) -> str:
    return str(source).strip().lower().replace(" ", "_").replace("-", "_")
