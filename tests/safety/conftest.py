import shutil

import numpy as np
import pytest
import torch

from dynavid_core.camera.moves import parse_move
from dynavid_core.flow.files import write_flow
from support import camera_files
from support.motion import steady_flow
from support.scene_files import sliding_triangle


def _write_depth(path):
    np.save(path, np.linspace(1, 9, 32 * 48).reshape(32, 48))


# For each input that names a file: a name for a valid one, and how to write it.
FILE_INPUTS = {
    ("PluckerCamera", "file"): ("shot.chan", lambda path: camera_files.save(path, camera_files.chan())),
    ("DynaVidLoadScene", "file"): ("scene.glb", lambda path: sliding_triangle().save(path)),
    ("LoadFlow", "file"): ("flow.flo", lambda path: write_flow(path, steady_flow(2, (1, 0)))),
    ("FlowFromStill", "depth_file"): ("depth.npy", _write_depth),
}


class Pack:
    """Any node of the pack, with something small in each socket. What a test gives by `link` is unchecked
    by the server, as it is when a shared workflow feeds a widget from another node."""

    def __init__(self, comfy):
        self.comfy = comfy
        self.schemas = {
            name: s for name, s in comfy.get("/object_info").items() if "DynaVid" in s["category"]
        }

    def inputs(self):
        """(node type, input's name, kind, options) of all of them."""
        for node_type, schema in self.schemas.items():
            for name, (kind, options) in (
                schema["input"]["required"] | schema["input"].get("optional", {})
            ).items():
                yield node_type, name, kind, options

    def build(self, node_type, link=(), **widgets):
        """(graph, what to run it for)"""
        graph = self.comfy.graph()
        small = {
            "DYNAVID_FLOW": steady_flow(5, (1, 0)),
            "DYNAVID_CAMERA": parse_move("pan:5"),
            "IMAGE": torch.rand(1, 32, 48, 3),
            "TRACKS": {"track_path": torch.ones(5, 1, 2), "track_visibility": torch.ones(5, 1, dtype=bool)},
        }
        sockets = {}
        for name, (kind, options) in self.schemas[node_type]["input"]["required"].items():
            if kind == "DYNAVID_SCENE":
                sockets[name] = graph.add("DynaVidPerformer")
            elif kind not in ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO"):
                sockets[name] = graph.give(small.get(kind.split(",")[-1]))
            elif kind == "COMBO" and not options["options"]:
                sockets[name] = graph.give("absent")
        if node_type == "FlowFromStill":
            sockets["length"] = 2
        linked = {name: graph.give(value) for name, value in dict(link).items()}
        node = graph.add(node_type, **sockets | widgets | linked)
        if not self.schemas[node_type]["output_node"]:
            graph.add("PreviewAny", source=node)
        return graph, node


@pytest.fixture(scope="session")
def pack(comfy):
    return Pack(comfy)


@pytest.fixture(params=FILE_INPUTS, ids=lambda key: key[0])
def file_input(request, pack):
    """(node type, input's name, file's name, write)"""
    assert {(node, name) for node, name, _, options in pack.inputs() if "dynavid_upload" in options} == set(
        FILE_INPUTS
    )
    return *request.param, *FILE_INPUTS[request.param]


@pytest.fixture
def inside(comfy, tmp_path):
    """A new folder in the server's input folder. `tmp_path` itself lies outside all of its folders."""
    folder = comfy.input / f"été 写真 {tmp_path.name}"
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)
