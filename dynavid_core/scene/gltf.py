"""glTF and GLB files: their scenes, their cameras and a summary of them."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..camera.lens import WIDESCREEN, vertical_fov_intrinsics
from ..camera.path import CameraPath, rigid
from ..errors import DynaVidError
from ..limits import MAX_POSES, check_limit
from .body import Look
from .mocap import mocap_scene
from .skeleton import nearest_rotations
from .world import Scene, Shape

# The parser's modules load pydantic and scipy, so they are imported when a file is read.
if TYPE_CHECKING:
    from .gltf_rig import Rig

GLTF_SUFFIXES = (".glb", ".gltf")
SLOWEST_CAMERA_FPS = 24


def read_gltf(path: Path, animation: str = "", camera: str = "", look: Look | None = None) -> Scene:
    """The scene, in the file's own units. `animation` and `camera` are names, or numbers from 1.

    What moves is the subject. An armature with no mesh is given a body with this look.
    """
    from .gltf_document import open_gltf
    from .gltf_meshes import read_shapes
    from .gltf_rig import Rig

    with open_gltf(path) as document:
        rig = Rig(document, animation)
        shapes = read_shapes(document, rig)
        lens = _camera_node(rig, camera)
        names = tuple(clip.name or "" for clip in document.root.animations)
        first_key = rig.start if rig.changing else 0.0
        if not shapes:
            return replace(_bare_armature(rig, look), animations=names, first_key=first_key)
        if lens is not None:
            _camera_at(rig, lens, np.zeros(1))
    own_camera = None if lens is None else lambda times: _camera_at(rig, lens, times)
    duration = rig.end if rig.changing else None
    return Scene(tuple(shapes), duration=duration, camera=own_camera, animations=names, first_key=first_key)


def read_gltf_camera(path: Path, camera: str = "", animation: str = "") -> CameraPath:
    """A perspective camera over the file's animation: the one named or numbered, or else one that moves."""
    from .gltf_document import open_gltf
    from .gltf_rig import Rig

    with open_gltf(path) as document:
        rig = Rig(document, animation)
        node = _camera_node(rig, camera)
        if node is None:
            raise DynaVidError(
                f"{path.name} has no perspective camera. Export it again with Include > Cameras ticked."
            )
        if not _camera_moves(rig, node):
            return _camera_at(rig, node, np.zeros(1))
        # Sparse keys describe curves, which a path's straight steps must follow.
        keys = max(len(track.times) for track in rig.tracks.values())
        steps = max(keys - 1, round((rig.end - rig.start) * SLOWEST_CAMERA_FPS), 1)
        check_limit("The camera's pose count", steps, MAX_POSES, "Export a shorter range.")
        return _camera_at(rig, node, np.unique(np.linspace(rig.start, rig.end, steps + 1)))


def describe_gltf(path: Path) -> dict[str, Any]:
    """What the file holds. Each animation is probed at 40% of its length."""
    from .gltf_document import Document, open_gltf
    from .gltf_meshes import read_shapes
    from .gltf_rig import Rig

    with open_gltf(path) as document:
        root, rig = document.root, Rig(document)
        shapes = read_shapes(document, rig)
        animations = []
        for number, clip in enumerate(root.animations):
            times = np.concatenate([document.array(sampler.input, 1) for sampler in clip.samplers])
            start, end = float(times.min()), float(times.max())
            facts: dict[str, Any] = {"name": clip.name, "t_start": start, "t_end": end}
            facts["channels"] = len(clip.channels)
            facts["interpolations"] = sorted({sampler.interpolation for sampler in clip.samplers})
            # Posing every clip of a large library would take longer than a summary should.
            if shapes and number < 8:
                fresh = Document(path)
                facts |= _probe(read_shapes(fresh, Rig(fresh, number)), start, start + 0.4 * (end - start))
            animations.append(facts)
        cameras = []
        for node in rig.shown:
            if (index := root.nodes[node].camera) is not None:
                pose = _camera_poses(rig, node, np.zeros(1))[0]
                where = {"centre_world": pose[:3, 3].tolist(), "forward_world": pose[:3, 2].tolist()}
                cameras.append(root.cameras[index].model_dump(exclude_none=True) | where)
    return {
        "generator": root.asset.generator,
        "nodes": len(root.nodes),
        "vertices": sum(len(shape.mesh.vertices) for shape in shapes),
        "triangles": sum(len(shape.mesh.triangles) for shape in shapes),
        "joints": [len(skin.joints) for skin in root.skins],
        "morph_targets": max(
            (len(part.targets) for mesh in root.meshes for part in mesh.primitives), default=0
        ),
        "animations": animations,
        "cameras": cameras,
    }


def companion_files(path: Path) -> list[Path]:
    """The buffers that a .gltf keeps beside itself. Empty for any other file."""
    from .gltf_document import buffer_file, open_gltf

    if path.suffix.lower() != ".gltf":
        return []
    with open_gltf(path) as document:
        uris = [buffer.uri for buffer in document.root.buffers if buffer.uri]
        return [buffer_file(path, uri) for uri in uris if not uri.startswith("data:")]


def _probe(shapes: list[Shape], start: float, time: float) -> dict[str, Any]:
    first, posed = np.concatenate([shape.vertices_at(np.array([start, time])) for shape in shapes], axis=1)
    return {
        "probe_t": time,
        "probe_bbox_min": posed.min(axis=0).tolist(),
        "probe_bbox_max": posed.max(axis=0).tolist(),
        "probe_vertex0": posed[0].tolist(),
        "probe_mean_vertex_move_from_start": float(np.linalg.norm(posed - first, axis=1).mean()),
    }


def _camera_node(rig: "Rig", wanted: str) -> int | None:
    from .gltf_rig import choose

    nodes, cameras = rig.root.nodes, rig.root.cameras
    lenses = {node: cameras[index] for node in rig.shown if (index := nodes[node].camera) is not None}
    if not wanted.strip():
        usable = [node for node, lens in lenses.items() if lens.perspective]
        return max(usable, key=lambda node: _camera_moves(rig, node), default=None)
    names = [nodes[node].name or lens.name for node, lens in lenses.items()]
    node = list(lenses)[choose(wanted, names, f"{rig.name} has no camera")]
    if not lenses[node].perspective:
        raise DynaVidError(f"Camera {wanted!r} of {rig.name} is orthographic. Use a perspective camera.")
    return node


def _zoom_pointer(rig: "Rig", node: int) -> str:
    return f"/cameras/{rig.root.nodes[node].camera}/perspective/yfov"


def _camera_moves(rig: "Rig", node: int) -> bool:
    return node in rig.moving or _zoom_pointer(rig, node) in rig.changing


def _camera_poses(rig: "Rig", node: int, times: np.ndarray) -> np.ndarray:
    """glTF's camera looks down -z with y up, and any scale on it means nothing."""
    world = rig.world(node, times)
    _, down, forward = -nearest_rotations(world[:, :3, :3]).transpose(2, 0, 1)
    return rigid(np.stack([np.cross(down, forward), down, forward], axis=-1), world[:, :3, 3])


def _camera_at(rig: "Rig", node: int, times: np.ndarray) -> CameraPath:
    lens = rig.root.cameras[rig.root.nodes[node].camera or 0].perspective
    assert lens is not None
    fov_deg = np.degrees(rig.value(_zoom_pointer(rig, node), lens.yfov, times)[:, 0])
    # A camera may leave its aspect ratio to the viewer.
    intrinsics = vertical_fov_intrinsics(fov_deg, lens.aspectRatio or WIDESCREEN)
    return CameraPath(_camera_poses(rig, node, times), intrinsics, times)


def _bare_armature(rig: "Rig", look: Look | None) -> Scene:
    joints = {node: parent for node, parent in rig.parents.items() if node in rig.moving}
    if sum(parent in joints and rig.root.nodes[node].camera is None for node, parent in joints.items()) < 2:
        raise DynaVidError(
            f"{rig.name} has no mesh and no moving armature, so there is nothing to render. "
            "To use its camera, load it as a camera."
        )
    numbers = {node: number for number, node in enumerate(joints)}
    return mocap_scene(
        tuple(rig.root.nodes[node].name for node in joints),
        tuple(numbers.get(parent, -1) for parent in joints.values()),
        lambda times: np.stack([rig.world(node, times) for node in joints], axis=1),
        rig.end,
        look,
        up="y",
    )
