import numpy as np
import pytest
import torch

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.scene.source import scene_flow
from support.scene_files import bvh_text, sliding_triangle

SMALL = {"width": 64, "height": 48, "fps": 6}


@pytest.fixture
def take(comfy, tmp_path):
    """A cartwheel of 1.8 seconds, uploaded."""
    (tmp_path / "roue été.bvh").write_text(bvh_text(), encoding="utf-8")
    return comfy.upload(tmp_path / "roue été.bvh")


def test_mocap_under_a_camera_gives_the_cores_flow_with_matching_passes(comfy, take):
    graph, move = comfy.graph(), parse_move("orbit:40")
    load = graph.add("DynaVidLoadScene", file=take)
    node = graph.add("DynaVidRenderScene", scene=load, camera=graph.give(move), **SMALL)
    result = graph.run(*(node[n] for n in range(6)))
    flow, mask, depth, preview, camera, fps = result.values

    np.testing.assert_allclose(flow.vectors, scene_flow(comfy.input / take, move, 64, 48, fps=6).vectors)
    assert (flow.clip, len(camera), fps) == (Clip(64, 48, 11, 6), 11, 6)
    assert depth.shape == preview.shape == (*mask.shape, 3) == (11, 48, 64, 3)
    assert depth[mask > 0].min() > 0 == depth[:, 0].max()
    # The torso is the only red thing in the scene.
    red = (preview[..., 0] > 0.4) & (preview[..., 0] > 2 * preview[..., 1])
    assert mask[red].mean() == 1
    assert result.text(load).startswith("1.80 s")
    assert len(result.video(node)[0]) == 11


def test_the_default_length_stops_at_five_seconds_and_the_node_says_what_it_shows(comfy, take):
    graph = comfy.graph()
    load = graph.add("DynaVidLoadScene", file=take, speed=0.1)
    node = graph.add("DynaVidRenderScene", scene=load, **SMALL)
    assert "shows 5.00 of the animation's 18.00 s" in graph.run().text(node)

    load.set(speed=1)
    node.set(length=20)
    held = graph.run(node)
    assert "ends at 1.80 s" in held.text(node)
    assert abs(held.values[0].vectors[-1]).max() < 0.01
    load.set(loop=True)
    assert abs(graph.run(node).values[0].vectors[-1]).max() > 2


def test_two_performers_share_a_scene(comfy):
    graph = comfy.graph()
    first, second = (graph.add("DynaVidPerformer", action="jumping_jacks", body=body) for body in (1, 2))
    both = graph.add("DynaVidAddToScene", scene=first, addition=second, x=3)
    (mask,) = graph.run(graph.add("DynaVidRenderScene", scene=both, length=3, **SMALL)[1]).values
    filled = mask[0].amax(dim=0)
    assert (torch.diff(filled) > 0).sum() == 2


def test_a_changed_buffer_is_read_again(comfy):
    gltf, buffer = sliding_triangle(), comfy.input / "slide.bin"
    buffer.write_bytes(gltf.data)
    gltf.save(comfy.input / "slide.gltf", buffer.name)
    graph = comfy.graph()
    load = graph.add("DynaVidLoadScene", file="slide.gltf")
    node = graph.add("DynaVidRenderScene", scene=load, framing="fixed", **SMALL)
    assert graph.run(node).values[0].vectors[..., 0].sum() > 0
    assert graph.run().was_cached(node)
    buffer.write_bytes(gltf.data[:-12] + np.array([-2, 0, 0], "f4").tobytes())
    assert graph.run(node).values[0].vectors[..., 0].sum() < 0


def test_the_node_says_when_it_replaces_the_files_own_camera(comfy):
    gltf = sliding_triangle()
    gltf.camera(translation=[0, 0, 4])
    gltf.save(comfy.input / "filmed.glb")
    graph = comfy.graph()
    node = graph.add("DynaVidRenderScene", scene=graph.add("DynaVidLoadScene", file="filmed.glb"), **SMALL)
    assert "own camera" not in graph.run().text(node)
    node.set(framing="follow")
    assert "own camera" in graph.run().text(node)


def test_bad_input_is_explained(comfy, take):
    graph = comfy.graph()
    load = graph.add("DynaVidLoadScene", file=take, start=9)
    node = graph.add("DynaVidRenderScene", scene=load, width=8192, height=8192, length=5000)
    assert "past the animation's end" in graph.refusal()
    load.set(start=0)
    assert "above the limit" in graph.refusal()
    node.set(length=2, **SMALL)
    (comfy.input / "dance.fbx").write_bytes(b"Kaydara FBX Binary")
    load.set(file="dance.fbx")
    assert "Export > glTF 2.0" in graph.refusal()


@pytest.mark.parametrize("workflow", ["mini_mocap", "mini_performer"])
def test_the_workflow_saves_a_video(comfy, take, workflow):
    graph = comfy.graph(workflow)
    graph.find("FlowGuidedVideo").set(steps=1)
    if workflow == "mini_mocap":
        graph.find("DynaVidLoadScene").set(file=take)
    frames, fps = graph.run().video(graph.find("SaveVideo"))
    assert (frames.shape, fps) == ((17, 192, 256, 3), 12)
