"""A small, valid file of each kind that DynaVid reads, and how it is read and first used."""

import io
import zipfile

import numpy as np
from PIL import Image

from dynavid_core.batch.workflow import read_graph
from dynavid_core.camera.files import write_camera
from dynavid_core.camera.keyframes import DEFAULT_KEYS, format_keyframes, keyframe_path, parse_keyframes
from dynavid_core.camera.measure import summarise
from dynavid_core.camera.moves import parse_move
from dynavid_core.flow import exr
from dynavid_core.flow.files import read_flow, write_flow
from dynavid_core.flow.tracks import read_tracks
from dynavid_core.pictures import read_image
from dynavid_core.scene.any_camera import read_any_camera
from dynavid_core.scene.depth_files import read_depth
from dynavid_core.scene.source import scene_flow
from dynavid_core.tables import read_table
from dynavid_core.video import read_video, write_video

from . import camera_files
from .motion import sliding_frames, square_flow, steady_flow
from .scene_files import TRIANGLE, bvh_text, sliding_triangle
from .server import REPOSITORY

DEPTH = np.linspace(1, 9, 24 * 32, dtype=np.float32).reshape(24, 32)
LENS = np.array([[900.0, 0, 640], [0, 900, 360], [0, 0, 1]])


def rigged_gltf():
    """A skin, a morph target, indices, a sparse accessor, a spline and a moving camera."""
    gltf = sliding_triangle()
    weights = {"JOINTS_0": gltf.accessor([[0, 1, 0, 0]] * 3, "u1")}
    weights["WEIGHTS_0"] = gltf.accessor([[0.5, 0.5, 0, 0]] * 3)
    rows = {"bufferView": gltf.view(b"\1"), "componentType": 5121}
    sparse = {"count": 1, "indices": rows, "values": {"bufferView": gltf.view(np.ones(3, "f4").tobytes())}}
    targets = [{"POSITION": gltf.accessor(TRIANGLE, sparse=sparse)}]
    mesh = gltf.mesh(attributes=weights, indices=gltf.accessor([0, 1, 2], "u1"), targets=targets)
    tip = gltf.add("nodes", translation=[0, 1, 0], scale=[1, 1, 1])
    root = gltf.add("nodes", children=[tip], rotation=[0, 0, 0, 1])
    body = gltf.add("nodes", mesh=mesh, skin=gltf.add("skins", joints=[root, tip]), weights=[0.5])
    gltf.animate(tip, "rotation", [[0, 0, 0, 1]] * 4 + [[0, 0, 0.6, 0.8]] * 2, interpolation="CUBICSPLINE")
    gltf.animate(body, "weights", [0, 1])
    gltf.animate(gltf.camera(translation=[0, 0, 6]), "translation", [[0, 0, 6], [1, 0, 6]])
    first, *others = gltf.json["animations"]
    for other in others:
        first["channels"].append(other["channels"][0] | {"sampler": len(first["samplers"])})
        first["samplers"] += other["samplers"]
    gltf.json["animations"] = [first]
    return gltf


def _use_camera(camera):
    summarise(camera)
    return camera.resampled(5, 24).scaled_to(4).world_from_camera


def _camera(path):
    return _use_camera(read_any_camera(path))


def _move(path):
    return _use_camera(parse_move(path.read_text("utf-8", "replace")))


def _keyframes(path):
    return _use_camera(keyframe_path(parse_keyframes(path.read_text("utf-8", "replace"))))


def _scene(path):
    return scene_flow(path, None, 16, 16, 3).vectors


def _flow(path):
    return read_flow(path).vectors


def _repacked_flow(path):
    """Damage to a zip's bytes seldom gets past its checksum, so this one is zipped afterwards."""
    with zipfile.ZipFile(path.with_suffix(".npz"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "flow.npy")
    return _flow(path.with_suffix(".npz"))


def _checkpoint(path):
    from dynavid_core.model.checkpoint import read_checkpoint

    read_checkpoint(path)


def _checkpoint_header(path):
    from dynavid_core.model.checkpoint import HEADER_KEY, parse_header

    parse_header({HEADER_KEY: path.read_text("utf-8", "replace")}, path.name)


def _table(path):
    read_table(path, {"shot", "seed"}.__contains__)


def _numpy(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


def specimens(folder):
    """Write them, and return {path: read}. A reader returns None, or numbers that must be finite."""
    import torch

    from dynavid_core.model.checkpoint import save_checkpoint
    from dynavid_core.model.spec import BranchSpec, Header

    found = {}

    def add(name, read, content=None):
        (path := folder / name).parent.mkdir(exist_ok=True)
        found[path] = read
        return path if content is None else camera_files.save(path, content)

    images, cameras = camera_files.colmap_binary()
    for name, content in camera_files.TEXTS.items():
        add(name, _camera, content)
    add("cameras.txt", _camera, camera_files.COLMAP_CAMERAS)
    add("sparse/images.bin", _camera, images)
    add("sparse/cameras.bin", _camera, cameras)
    add("extrinsics.json", _camera, camera_files.recammaster())
    add("poses.npz", _camera, _numpy(np.savez, extrinsics=camera_files.W2C, intrinsics=LENS))
    write_camera(add("camera.json", _camera), camera_files.SHOT.resampled(4, 24))
    add("move", _move, "orbit:90 + zoom:85mm + shake:0.5, dolly:30% + crane:1.5, dolly_zoom:2, whip:40")
    add("keyframes", _keyframes, format_keyframes(DEFAULT_KEYS))

    add("take.bvh", _scene, bvh_text(fps=4))
    for name, read in (("scene.gltf", _scene), ("scene.glb", _scene), ("camera.gltf", _camera)):
        rigged_gltf().save(add(name, read))

    write_flow(add("flow.safetensors", _flow), square_flow(3, depth=True)[0])
    for name in ("flow.flo", "flow.exr", "flow.npy"):
        write_flow(add(name, _flow), steady_flow(2, (1, -2), 12, 8))
    add("flow.npz", _flow, _numpy(np.savez_compressed, flow=steady_flow(3, (1, -2)).vectors))
    add("member.npy", _repacked_flow, (folder / "flow.npy").read_bytes())
    add("tracks.npy", lambda path: len(read_tracks(path)), _numpy(np.save, np.ones((4, 3, 2), "f4")))

    def depth(path):
        read_depth(path)

    add("depth.npy", depth, _numpy(np.save, DEPTH))
    exr.write_planes(add("depth.exr", depth), {"Z": DEPTH}, {})
    for name in ("depth.png", "depth.tif"):
        Image.fromarray((DEPTH * 1000).astype(np.uint16)).save(add(name, depth))
    frames = sliding_frames(4, (1, 0), 32, 32)
    for name in ("photo.png", "photo.jpg", "photo.webp"):
        Image.fromarray(frames[0]).save(add(name, read_image))
    for name in ("clip.mp4", "clip.webm"):
        write_video(add(name, lambda path: read_video(path)[0]), frames, 12)

    header = Header(kind="flow_branch", branch=BranchSpec())
    save_checkpoint(add("branch.safetensors", _checkpoint), {"weight": torch.ones(4, 4)}, header)
    add("header.json", _checkpoint_header, header.model_dump_json())
    add("shots.csv", _table, 'Day 1;;\nshot;seed;Prompt\na;1;"runs; jumps, 2 times"\nb;2;spins\n')
    add("shots.jsonl", _table, '{"shot": "a", "seed": 1, "Prompt": "runs"}\n')
    workflow = (REPOSITORY / "workflows" / "api" / "mini_text.json").read_bytes()
    add("workflow.json", lambda path: len(read_graph(path)), workflow)
    return found
