import pytest
import torch

from support.motion import sliding_frames, steady_flow


def take(graph, speed, frames=5):
    return graph.give(torch.from_numpy(sliding_frames(frames, (speed, 0))) / 255)


def guide(graph, frames=5, speed=3):
    return graph.give(steady_flow(frames, (speed, 0), 160, 128))


def test_the_score_node_gives_figures_pictures_and_a_preview(comfy):
    graph = comfy.graph()
    node = graph.add("MotionScore", frames=take(graph, 1), flow=guide(graph, 7))
    result = graph.run(*(node[n] for n in range(5)))
    *figures, error_map, curve = result.values
    assert figures == pytest.approx([0.5, 2, 1], abs=0.05)
    assert (error_map.shape, len(curve)) == ((4, 128, 160, 3), 1)
    assert "Score 0.50" in result.text(node)
    assert result.shown[node.id]["motion_score"][0]["score"] == pytest.approx(figures[0], abs=1e-4)
    assert len(result.video(node)[0]) == 4
    assert "No pixel" in graph.refusal(node.set(mask=graph.give(torch.zeros(64, 64))))


def test_frames_at_another_rate_need_it_stated(comfy):
    graph = comfy.graph()
    node = graph.add("MotionScore", frames=take(graph, 4), flow=guide(graph, 9, speed=2))
    assert "Set fps" in graph.refusal(node)
    assert graph.run(node.set(fps=12)).values[0] > 0.95


def test_the_best_take_is_passed_on(comfy):
    graph = comfy.graph()
    takes = {f"takes.take{n}": take(graph, speed) for n, speed in enumerate((0, 2, -3))}
    node = graph.add("PickBestMotion", flow=guide(graph), **takes)
    result = graph.run(node[0], node[1], node[2])
    frames, number, score = result.values
    assert torch.equal(frames, torch.from_numpy(sliding_frames(5, (2, 0))) / 255)
    assert (number, score) == (1, pytest.approx(0.8, abs=0.03))
    assert result.text(node).startswith("take1: 0.80\n")
