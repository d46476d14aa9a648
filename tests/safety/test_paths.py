"""A shared workflow reaches no file outside ComfyUI's folders, no pickle and no URL."""

import os
import pickle
import select
import socket

import numpy as np
import pytest
import torch

from support import camera_files
from support.graph import Refused
from support.random_models import save_random, save_random_mini, tiny_header
from support.scene_files import sliding_triangle


def refusal(pack, node_type, link=(), **widgets):
    return pack.build(node_type, link, **widgets)[0].refusal()


def test_a_file_is_read_from_inside_and_never_from_outside(pack, file_input, inside, tmp_path):
    node_type, name, file, write = file_input
    for folder in (inside, tmp_path):
        write(folder / file)
    pack.build(node_type, {name: f"{inside.name}\\{file}"})[0].run()

    climb = os.path.relpath(tmp_path / file, pack.comfy.input)
    (inside / f"link {file}").symlink_to(tmp_path / file)
    (inside / "door").symlink_to(tmp_path)
    routes = [
        str(tmp_path / file),
        climb,
        climb.replace("/", "\\"),
        f"{climb} [output]",
        f"{inside.name}/../{climb}",
    ]
    for route in [*routes, f"{inside.name}/link {file}", f"{inside.name}/door/{file}", f"{file}\0"]:
        assert "outside" in refusal(pack, node_type, {name: route}), route
    assert refusal(pack, node_type, **{name: climb})


def test_the_live_camera_view_is_held_inside_too(comfy, tmp_path):
    path = camera_files.save(tmp_path / "shot.chan", camera_files.chan())
    assert "outside" in comfy.post("/dynavid/camera", {"move": "", "file": str(path)}).json()["error"]


def test_a_file_cannot_bring_in_a_companion_from_outside(pack, inside, tmp_path):
    gltf = sliding_triangle()
    gltf.camera()
    (inside / "data.bin").symlink_to(camera_files.save(tmp_path / "data.bin", gltf.data))
    gltf.save(inside / "scene.gltf", "data.bin")
    camera_files.save(inside / "images.txt", camera_files.colmap_images())
    (inside / "cameras.txt").symlink_to(
        camera_files.save(tmp_path / "cameras.txt", camera_files.COLMAP_CAMERAS)
    )
    for folder, name in ((inside, "0.npy"), (tmp_path, "1.npy")):
        np.save(folder / name, np.zeros((8, 8, 2), np.float32))
    (inside / "1.npy").symlink_to(tmp_path / "1.npy")
    for node_type, file, widgets in [
        ("DynaVidLoadScene", "scene.gltf", {}),
        ("PluckerCamera", "scene.gltf", {}),
        ("LoadFlow", "0.npy", {"sequence": True}),
        ("PluckerCamera", "images.txt", {}),
    ]:
        assert "folder" in refusal(pack, node_type, file=f"{inside.name}/{file}", **widgets), file


def test_models_come_only_from_the_model_folders(pack, tmp_path):
    save_random_mini(tmp_path)
    for node_type, name, folder, file in [
        ("DynaVidLoadMini", "weights", "dynavid", ""),
        ("DynaVidLoadBranch", "branch_name", "model_patches", "flow_branch.safetensors"),
        ("DynaVidModelSettings", "original", "loras", "motion.safetensors"),
    ]:
        climb = os.path.relpath(tmp_path / file, pack.comfy.models(folder))
        for route in (str(tmp_path / file), climb, f"{folder}/{climb}"):
            assert "Choose" in refusal(pack, node_type, {name: route}), route


def test_nothing_is_saved_outside_the_output_folder(pack, tmp_path):
    savers = [node_type for node_type, name, _, _ in pack.inputs() if name == "filename_prefix"]
    climb = os.path.relpath(tmp_path, pack.comfy.output)
    (pack.comfy.output / tmp_path.name).symlink_to(tmp_path)
    assert savers
    for node_type in savers:
        for prefix in (f"{tmp_path}/x", f"{climb}/x", f"{climb}\\x", f"{tmp_path.name}/x", "..", ""):
            assert "name" in refusal(pack, node_type, filename_prefix=prefix), prefix
        # A suffix is part of the path as well.
        with pytest.raises(Refused):
            pack.build(node_type, {"format": f"/../{climb}/x.npy"}, filename_prefix="x")[0].run()
    (pack.comfy.output / tmp_path.name).unlink()
    assert not list(tmp_path.iterdir())


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(pack, inside, tmp_path):
    trap = MakesFolder(tmp_path / "unpickled")
    array = np.full((4, 4, 2), trap)
    np.save(inside / "objects.npy", array)
    np.savez(inside / "objects.npz", flow=array, depth=array[..., 0], extrinsics=array, intrinsics=array)
    for suffix in ("npy", "npz"):
        (inside / f"bare.{suffix}").write_bytes(pickle.dumps(trap))
    for node_type, name in (("LoadFlow", "file"), ("PluckerCamera", "file"), ("FlowFromStill", "depth_file")):
        for file in inside.iterdir():
            assert file.name in refusal(pack, node_type, {name: f"{inside.name}/{file.name}"})
    for name in ("trap.pt", "trap.safetensors"):
        torch.save({"weight": trap}, path := pack.comfy.models("model_patches") / name)
        assert name in refusal(pack, "DynaVidLoadBranch", {"branch_name": name})
        path.unlink()
    assert not trap.path.exists()
    pickle.loads(pickle.dumps(trap))
    assert trap.path.exists()


def test_no_url_in_a_file_is_fetched(pack, inside):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/data.bin"
        sliding_triangle().save(inside / "buffer.gltf", url)
        assert "outside" in refusal(pack, "DynaVidLoadScene", file=f"{inside.name}/buffer.gltf")
        textured = sliding_triangle()
        textured.add("images", uri=url)
        textured.save(inside / "image.gltf")
        pack.build("DynaVidLoadScene", file=f"{inside.name}/image.gltf")[0].run()
        camera_files.save(inside / "poses.txt", camera_files.realestate(url))
        pack.build("PluckerCamera", file=f"{inside.name}/poses.txt")[0].run()
        assert refusal(pack, "LoadFlow", {"file": url})

        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}.ts\n#EXT-X-ENDLIST\n"
        for file in ("playlist.mp4", "playlist.m3u8"):
            (inside / file).write_text(playlist)
            graph = pack.comfy.graph()
            video = graph.add("LoadVideo", file=f"{inside.name}/{file}")
            assert "not a video" in graph.refusal(graph.add("FlowFromVideo", video=video))

        branch = pack.comfy.models("model_patches") / "remote.safetensors"
        save_random(branch, tiny_header("flow_branch", base_model=url))
        pack.build("DynaVidLoadBranch", branch_name=branch.name)[0].run()
        branch.unlink()
        assert not select.select([listener], [], [], 0)[0]
