import numpy as np
import pytest
import torch

from dynavid_core.camera.moves import parse_move
from support.motion import square_flow, steady_flow, texture


@pytest.mark.parametrize(
    ("node_type", "inputs", "shape", "vector"),
    [
        ("ReframeFlow", {"width": 24}, (4, 16, 24), (1, 0.5)),
        ("ReframeFlow", {"width": 32, "height": 32}, (4, 32, 32), (2, 1)),
        ("ReframeFlow", {"width": 24, "height": 64, "fit": "stretch"}, (4, 64, 24), (1, 2)),
        ("ReframeFlow", {"crop_left": 8, "crop_bottom": 2, "mirror": "horizontal"}, (4, 30, 40), (-2, 1)),
        ("RetimeFlow", {"fps": 12}, (2, 32, 48), (4, 2)),
        ("RetimeFlow", {"start": 1, "length": 5, "speed": 0.5}, (4, 32, 48), (1, 0.5)),
        ("RetimeFlow", {"length": 17, "speed": 0}, (16, 32, 48), (0.5, 0.25)),
        ("AdjustFlow", {"gain": -2, "smooth_pixels": 3, "smooth_frames": 1}, (4, 32, 48), (-4, -2)),
    ],
)
def test_an_edit_of_a_steady_motion(comfy, node_type, inputs, shape, vector):
    graph = comfy.graph()
    (flow,) = graph.run(graph.add(node_type, flow=graph.give(steady_flow(5, (2, 1))), **inputs)).values
    np.testing.assert_allclose(flow.vectors, np.broadcast_to(vector, (*shape, 2)), atol=1e-4)


def test_combining(comfy):
    square, masks = square_flow()
    graph = comfy.graph()
    first, second = graph.give(steady_flow(6, (0, 1), 96, 64)), graph.give(square)
    nodes = [graph.add("CombineFlows", first=first, second=second, mode=m) for m in ("over", "add", "after")]
    over, added, after = graph.run(*nodes).values
    np.testing.assert_array_equal(over.vectors, np.where(masks[:-1, ..., None], (3, 0), (0, 1)))
    np.testing.assert_array_equal(added.vectors, np.where(masks[:-1, ..., None], (3, 1), (0, 1)))
    np.testing.assert_array_equal(after.vectors[5:], square.vectors)
    assert "mask" in graph.refusal(nodes[2].set(mask=graph.give(torch.ones(1, 8, 8))))


def test_a_shot_is_split_and_given_another_camera(comfy):
    shot, masks = square_flow(background=(-1, 0))
    graph = comfy.graph()
    given = graph.give(shot)
    parts = graph.add("SplitFlow", flow=given)
    joined = graph.add("CombineFlows", first=parts[0], second=parts[1], mode="add")
    locked = graph.add("ReplaceFlowCamera", flow=given, camera=graph.give(parse_move("hold")))
    joined, found, locked = graph.run(joined, parts[2], locked).values
    np.testing.assert_allclose(joined.vectors, shot.vectors, atol=1e-4)
    np.testing.assert_array_equal(found[:-1], masks[:-1])
    assert (found[-1].numpy() == masks[-1]).mean() > 0.99
    np.testing.assert_allclose(locked.vectors, square_flow(square=(4, 0))[0].vectors, atol=1e-3)


def test_the_preview_plays_and_reports_speed_and_coverage(comfy):
    graph = comfy.graph()
    node = graph.add("PreviewFlow", flow=graph.give(steady_flow(5, (6, 0), 96, 64, fps=12)))
    result = graph.run()
    assert "96x64, 5 frames at 12 fps. Speed 6 px" in result.text(node)
    assert result.video(node)[0].shape == (4, 64, 96, 3)

    still = texture(96, 64)
    node.set(still=graph.give(torch.from_numpy(still)[None] / 255))
    saved = graph.add("SaveVideo", video=node, filename_prefix="pushed", codec="auto")
    result = graph.run()
    frames, fps = result.video(saved)
    assert (len(frames), fps) == (5, 12)
    assert np.abs(frames[4, :, 24:].astype(int) - still[:, :72]).mean() < 8
    assert "75% of its last frame" in result.text(node)
