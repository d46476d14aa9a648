import numpy as np
import pytest
import torch
from PIL import Image

from dynavid_core.camera.moves import parse_move
from dynavid_core.video import write_video
from support.motion import sliding_frames, texture

WIDTH, HEIGHT = 96, 64
# A wall 4 away, and a post 2 away in the middle.
DISTANCE = np.full((HEIGHT, WIDTH), 4, np.float32)
DISTANCE[:, 32:64] = 2
FOCAL = 35 / 36 * WIDTH


def still_node(graph, move="truck:5%", **inputs):
    image = graph.give(torch.from_numpy(texture(WIDTH, HEIGHT))[None] / 255)
    return graph.add("FlowFromStill", image=image, camera=graph.give(parse_move(move)), length=2, **inputs)


def post_and_wall(flow):
    return flow.vectors[0, 32, [48, 16], 0]


def test_a_turn_needs_no_depth_and_a_travel_says_that_it_does(comfy):
    graph = comfy.graph()
    node = still_node(graph, "pan:2", width=48)
    flow, first_frame = graph.run(node[0], node[1]).values
    assert first_frame.shape == (1, 32, 48, 3)
    assert flow.vectors[0, 16, 24, 0] == pytest.approx(-FOCAL / 2 * np.tan(np.radians(2)), abs=0.01)
    assert "depth" in graph.refusal(node.set(camera=graph.give(parse_move("dolly:1"))))


def test_every_kind_of_depth_gives_the_same_parallax(comfy, tmp_path):
    depth, lens = torch.from_numpy(DISTANCE)[None], torch.tensor([[FOCAL, 0, 48], [0, FOCAL, 32], [0, 0, 1]])
    Image.fromarray((DISTANCE * 5000).astype(np.uint16)).save(tmp_path / "tum.png")
    graph = comfy.graph()
    picture = (1 / depth)[..., None].expand(-1, -1, -1, 3)
    for inputs in (
        {"depth": graph.give(picture), "depth_range": 2},
        {"depth": graph.give({"depth": depth, "intrinsics": (lens / torch.tensor([[96], [64], [1]]))[None]})},
        {"depth": graph.give({"depth": depth, "mode": "mono"})},
        {"depth": graph.give({"depth": depth, "mode": "multiview", "intrinsics": lens[None, None] * 5})},
        {"depth_file": comfy.upload(tmp_path / "tum.png"), "depth_kind": "distance"},
    ):
        (flow,) = graph.run(still_node(graph, **inputs)).values
        np.testing.assert_allclose(post_and_wall(flow), [-0.05 * FOCAL, -0.025 * FOCAL], atol=0.01)
    assert "two depths" in graph.refusal(still_node(graph, depth=graph.give(picture), depth_file="tum.png"))


def test_geometry_brings_its_sky_and_its_lens(comfy):
    depth = torch.from_numpy(DISTANCE)[None]
    long_lens = torch.tensor([[[2, 0, 0.5], [0, 3, 0.5], [0, 0, 1]]])
    graph = comfy.graph()
    moge = still_node(graph, depth=graph.give({"depth": depth, "mask": depth < 3, "intrinsics": long_lens}))
    da3 = still_node(graph, depth=graph.give({"depth": depth, "sky": (depth > 3).float(), "mode": "mono"}))
    first, second = graph.run(moge, da3).values
    np.testing.assert_allclose(post_and_wall(first), [-0.05 * 2 * WIDTH, 0], atol=0.01)
    np.testing.assert_allclose(post_and_wall(second), [-0.05 * FOCAL, 0], atol=0.01)
    assert "panorama" in graph.refusal(still_node(graph, depth=graph.give({"depth": depth})))


def test_a_video_its_frames_and_a_trimmed_video_agree(comfy, tmp_path):
    frames = sliding_frames(9, (2, -1))
    write_video(tmp_path / "slide.mp4", frames, 8)
    graph = comfy.graph()
    video = graph.add("LoadVideo", file=comfy.upload(tmp_path / "slide.mp4"))
    pictures = graph.give(torch.from_numpy(frames) / 255)
    made = graph.add("CreateVideo", images=pictures, fps=8)
    trimmed = graph.add("Video Slice", video=video, start_time=0.25, duration=0.5)
    nodes = [
        graph.add("FlowFromVideo", video=video, start=0.25, duration=0.5),
        graph.add("FlowFromVideo", video=trimmed),
        graph.add("FlowFromVideo", video=made, start=0.25, duration=0.5),
        graph.add("FlowFromVideo", video=pictures, start=0.25, duration=0.5, fps=8),
    ]
    values = graph.run(*nodes, *(node[1] for node in nodes)).values
    for flow, first_frame in zip(values[:4], values[4:], strict=True):
        assert (flow.clip.frames, flow.fps) == (4, 8)
        np.testing.assert_allclose(np.median(flow.vectors, axis=(0, 1, 2)), [2, -1], atol=0.1)
        assert np.abs(first_frame[0].numpy() * 255 - frames[2]).mean() < 5
    assert "0 frames" in graph.refusal(nodes[3].set(start=9))


def test_cores_raft_takes_a_size_that_is_small_and_off_its_grid(comfy):
    from safetensors.torch import save_model
    from torchvision.models.optical_flow import raft_large

    save_model(raft_large(), comfy.models("optical_flow") / "random_raft.safetensors")
    graph = comfy.graph()
    pictures = graph.give(torch.from_numpy(sliding_frames(2, (1, 0), 131, 61)) / 255)
    raft = graph.add("OpticalFlowLoader", model_name="random_raft.safetensors")
    by_raft, by_dis = graph.run(
        *(graph.add("FlowFromVideo", video=pictures, raft=m) for m in (raft, None))
    ).values
    assert by_raft.vectors.shape == (1, 61, 131, 2)
    assert np.abs(by_raft.vectors - by_dis.vectors).mean() > 0.1


def test_cores_tracks_drag_a_mask(comfy):
    mask = torch.zeros(1, HEIGHT, WIDTH)
    mask[:, 24:40, 16:32] = 1
    graph = comfy.graph()
    size = {"width": WIDTH, "height": HEIGHT}
    path = {"start_x": 0.25, "start_y": 0.5, "end_x": 0.75, "end_y": 0.5}
    tracks = graph.add("GenerateTracks", num_frames=5, num_tracks=3, **size, **path)
    (flow,) = graph.run(graph.add("FlowFromTracks", tracks=tracks, mask=graph.give(mask), **size)).values
    expected = np.zeros((4, HEIGHT, WIDTH, 2))
    for t in range(4):
        expected[t, 24:40, 16 + 12 * t : 32 + 12 * t, 0] = 12
    np.testing.assert_allclose(flow.vectors, expected, atol=1e-3)
