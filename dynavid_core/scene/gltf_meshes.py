"""A glTF's meshes as shapes: rigid, morphed or skinned."""

import itertools

import numpy as np

from ..errors import DynaVidError
from ..limits import MAX_TRIANGLES, check_limit
from .geometry import Mesh, merge, transform_points
from .gltf_document import EXPORT_GLB, Document
from .gltf_rig import Rig
from .gltf_schema import Material, Primitive
from .world import Shape

TRIANGLES, STRIP, FAN = 4, 5, 6
# Required extensions that only change how a surface looks, or that this reader implements.
HARMLESS = ("KHR_materials_", "_texture_", "_lights_", "KHR_mesh_quantization", "KHR_animation_pointer")


def read_shapes(document: Document, rig: Rig) -> list[Shape]:
    """One shape per mesh node. Points and lines cover no pixels, and are left out."""
    root, name = document.root, document.path.name
    unread = [extension for extension in root.extensionsRequired if not any(h in extension for h in HARMLESS)]
    # Without this one the file still loads, but with one object where there should be a forest.
    unread += [extension for extension in root.extensionsUsed if extension == "EXT_mesh_gpu_instancing"]
    if unread:
        raise DynaVidError(f"{name} uses {unread[0][:80]}, which DynaVid does not read. {EXPORT_GLB}")
    surfaces = [
        [
            part
            for part in mesh.primitives
            if part.mode in (TRIANGLES, STRIP, FAN) and "POSITION" in part.attributes
        ]
        for mesh in root.meshes
    ]
    sizes = [sum(_triangle_count(document, part) for part in parts) for parts in surfaces]
    used = {node: mesh for node in rig.shown if (mesh := root.nodes[node].mesh) is not None and sizes[mesh]}
    total = sum(sizes[mesh] for mesh in used.values())
    check_limit(f"The triangle count of {name}", total, MAX_TRIANGLES, "Decimate its meshes.")
    return [
        _shape(document, rig, node, surfaces[mesh], root.meshes[mesh].weights) for node, mesh in used.items()
    ]


def _triangle_count(document: Document, part: Primitive) -> int:
    corners = document.root.accessors[
        part.attributes["POSITION"] if part.indices is None else part.indices
    ].count
    return corners // 3 if part.mode == TRIANGLES else max(corners - 2, 0)


def _shape(
    document: Document, rig: Rig, index: int, parts: list[Primitive], mesh_weights: list[float]
) -> Shape:
    node = document.root.nodes[index]
    meshes = [_mesh(document, part) for part in parts]
    mesh, counts = merge(meshes), [len(mesh.vertices) for mesh in meshes]
    morphs = _morph_targets(document, parts, counts)
    pointer, rest_weights = f"/nodes/{index}/weights", node.weights or mesh_weights or [0.0] * len(morphs)
    if len(morphs) and rig.value(pointer, rest_weights, np.zeros(1)).shape[1] != len(morphs):
        raise ValueError(f"node {index} has another number of weights than of morph targets")

    def morphed(times: np.ndarray) -> np.ndarray:
        if not len(morphs):
            return mesh.vertices[None]
        return mesh.vertices + np.tensordot(rig.value(pointer, rest_weights, times), morphs, 1)

    if node.skin is None or not all("JOINTS_0" in part.attributes for part in parts):
        drivers = [index]

        def motion(times: np.ndarray) -> np.ndarray:
            return transform_points(rig.world(index, times), morphed(times))
    else:
        from .skinning import skin

        skeleton = document.root.skins[node.skin]
        drivers = skeleton.joints
        joints, weights = _influences(document, parts, counts, len(drivers))
        binds: np.ndarray = np.eye(4)
        if skeleton.inverseBindMatrices is not None:
            binds = document.array(skeleton.inverseBindMatrices, 16)[: len(drivers)]
            binds = binds.reshape(len(drivers), 4, 4).swapaxes(1, 2)

        # The specification has a skinned mesh ignore its own node's transform.
        def motion(times: np.ndarray) -> np.ndarray:
            matrices = np.stack([rig.world(joint, times) for joint in drivers], axis=1) @ binds
            return skin(morphed(times), joints, weights, matrices)

    moves = bool(rig.moving.intersection(drivers)) or (len(morphs) > 0 and pointer in rig.changing)
    mirrored = np.linalg.det(rig.world(index, np.zeros(1))[0]) < 0
    posed = Mesh(motion(np.zeros(1))[0], mesh.triangles[:, :: -1 if mirrored else 1], mesh.colors)
    if not (abs(posed.vertices) < 1e12).all():
        raise ValueError(f"node {index} lies at infinity")
    return Shape(posed, motion if moves else None, subject=moves)


def _mesh(document: Document, part: Primitive) -> Mesh:
    vertices = document.array(part.attributes["POSITION"], 3)
    corners = np.arange(len(vertices)) if part.indices is None else document.array(part.indices, 1)[:, 0]
    if corners.dtype.kind != "i":
        raise ValueError("a mesh's indices are not whole numbers")
    first = np.arange(_triangle_count(document, part))[:, None]
    if part.mode == TRIANGLES:
        triangles = corners[: 3 * len(first)]
    elif part.mode == STRIP:
        triangles = corners[first + np.where(first % 2, [0, 2, 1], [0, 1, 2])]
    else:
        triangles = corners[(first + np.arange(3)) * [0, 1, 1]]
    material = Material() if part.material is None else document.root.materials[part.material]
    color = np.clip(material.pbrMetallicRoughness.baseColorFactor[:3], 0, 1) ** (1 / 2.2)
    return Mesh(vertices, triangles.reshape(-1, 3), color)


def _morph_targets(document: Document, parts: list[Primitive], counts: list[int]) -> np.ndarray:
    """[targets, V, 3]."""
    shape = (max(len(part.targets) for part in parts), sum(counts), 3)
    document.spend(int(np.prod(shape)))
    morphs = np.zeros(shape)
    for part, count, end in zip(parts, counts, itertools.accumulate(counts), strict=True):
        for number, target in enumerate(part.targets):
            if "POSITION" in target:
                morphs[number, end - count : end] = document.array(target["POSITION"], 3).reshape(count, 3)
    return morphs


def _influences(
    document: Document, parts: list[Primitive], counts: list[int], joint_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Joints and weights [V, 4 per set]. Exporters round weights, so they are made to sum to one."""
    sets = max(sum(name.startswith("JOINTS_") for name in part.attributes) for part in parts)
    document.spend(sum(counts) * sets * 8)
    joints, weights = np.zeros((sum(counts), sets, 4), np.int64), np.zeros((sum(counts), sets, 4))
    for part, count, end in zip(parts, counts, itertools.accumulate(counts), strict=True):
        for number, (name, table) in itertools.product(
            range(sets), (("JOINTS", joints), ("WEIGHTS", weights))
        ):
            if (accessor := part.attributes.get(f"{name}_{number}")) is not None:
                table[end - count : end, number] = document.array(accessor, 4).reshape(count, 4)
    joints[weights <= 0] = 0
    if not 0 <= joints.min() <= joints.max() < joint_count:
        raise ValueError("a vertex names a joint that its skin lacks")
    shares = weights.reshape(-1, 4 * sets).clip(0)
    shares[shares.sum(axis=1) == 0, 0] = 1
    return joints.reshape(shares.shape), shares / shares.sum(axis=1, keepdims=True)
