import numpy as np
import pytest
import torch

from dynavid_core.camera.moves import parse_move
from dynavid_core.flow.field import Flow

FRAMES = 9
# Core's presets as our moves. They stop one frame short of the stated amount.
PRESETS = {
    "Static": ("hold", 0),
    "Pan Up": ("crane", 1.5),
    "Pan Down": ("crane", -1.5),
    "Pan Left": ("truck", -1.5),
    "Pan Right": ("truck", 1.5),
    "Zoom In": ("dolly", 3),
    "Zoom Out": ("dolly", -3),
    "Anti Clockwise (ACW)": ("roll", -60),
    "ClockWise (CW)": ("roll", 60),
}


def drift(graph, speed=2.0):
    """Half a second at 24 fps, which is 9 frames at 16."""
    return graph.give(Flow(np.full((12, 36, 64, 2), (speed, 0), np.float32), 24))


@pytest.mark.parametrize("preset", PRESETS)
def test_the_camera_embedding_matches_cores_presets(comfy, preset):
    name, amount = PRESETS[preset]
    move = f"{name}:{amount * (FRAMES - 1) / FRAMES}" if amount else name
    graph, size = comfy.graph(), {"width": 256, "height": 144}
    # An 18 mm lens with square pixels.
    core = graph.add("WanCameraEmbedding", camera_pose=preset, length=FRAMES, fx=0.5, fy=0.5 * 16 / 9, **size)
    camera = graph.add("PluckerCamera", move=f"{move} lens:18")
    ours = graph.add("CameraToWanEmbedding", camera=camera, frames=FRAMES, **size)
    torch.testing.assert_close(*graph.run(ours, core).values, atol=1e-5, rtol=0)


def test_the_camera_embedding_takes_the_start_images_shape(comfy):
    graph = comfy.graph()
    inputs = {
        "camera": graph.give(parse_move("orbit:30")),
        "start_image": graph.give(torch.zeros(1, 90, 45, 3)),
    }
    node = graph.add("CameraToWanEmbedding", width=32, **inputs)
    result = graph.run(*(node[n] for n in range(5)))
    assert result.values[0].shape == (1, 24, 21, 64, 32)
    assert result.values[1:] == [32, 64, 81, 16]
    assert "Turns 30" in result.text(node)


def test_vace_gets_its_own_size_and_rate_and_keeps_the_start_image(comfy):
    graph = comfy.graph()
    start = graph.give(torch.full((2, 50, 50, 4), 0.25))
    node = graph.add("FlowToVaceControl", flow=drift(graph), start_image=start)
    result = graph.run(*(node[n] for n in range(6)))
    video, masks, *clip = result.values
    assert clip == [832, 480, FRAMES, 16]
    assert video.shape[:3] == masks.shape == (FRAMES, 480, 832)
    assert video[:2, 240, 416].tolist() == [[0.25] * 3, [1, 0, 0]]
    assert masks[:2, 0, 0].tolist() == [0, 1]
    assert "retimed from 24 fps" in result.text(node)

    node.set(frames=81)
    assert "9 frames at VACE's 16 fps" in graph.refusal(node)


def test_tracks_are_in_output_pixels_and_core_can_draw_them(comfy):
    graph, mask = comfy.graph(), torch.zeros(1, 36, 64)
    mask[0, 8:16, 8:16] = 1
    inputs = {"start_image": graph.give(torch.rand(1, 72, 72, 3)), "mask": graph.give(mask)}
    node = graph.add("FlowToWanMoveTracks", flow=drift(graph), width=256, **inputs)
    drawn = graph.add("WanMoveVisualizeTracks", images=node[1], tracks=node)
    result = graph.run(node, node[1], drawn)
    tracks, start, pictures = result.values
    path = tracks["track_path"]
    assert path.shape == (FRAMES, 16, 2)
    assert ((path[0] > 32) & (path[0] < 64)).all()
    assert (path[-1] - path[0]).tolist() == [[96, 0]] * 16
    assert tracks["track_visibility"].all()
    assert start.shape == (1, 144, 256, 3)
    assert len(pictures) == len(result.video(node)[0]) == FRAMES
