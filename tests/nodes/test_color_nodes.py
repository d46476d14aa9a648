import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from dynavid_core.flow.field import Flow
from support.browser import load_api_graph, run_in_browser

_EDIT_UNDO_EDIT = """async () => {
    const width = () => app.graph.getNodeById(1).widgets.find((widget) => widget.name === "width");
    const changes = app.extensionManager.workflow.activeWorkflow.changeTracker;
    changes.captureCanvasState();
    width().value = 80;
    changes.captureCanvasState();
    await changes.undo();
    if (width().value !== 64) throw new Error("Nothing was undone.");
    width().value = 96;
}"""


def test_the_papers_worked_values(comfy):
    vectors = np.array([[[[0, 0], [29.5, 0], [3, 4], [60, -80]]]], np.float32)
    graph = comfy.graph()
    node = graph.add("FlowToRGB", flow=graph.give(Flow(vectors)), code="paper", scale=29.5)
    paper = graph.run(node).values[0][0, 0]
    wide = graph.run(node.set(code="wide")).values[0][0, 0]
    np.testing.assert_allclose(
        paper, [[1, 1, 1], [0, 1, 1], [0.58831, 0.63544, 1], [0, 1, 0.1145]], atol=1e-4
    )
    np.testing.assert_allclose(wide[3], [0, 0.54314, 0.06219], atol=1e-4)


@pytest.mark.parametrize("code", ["wide", "paper", "linear"])
def test_default_settings_make_a_round_trip(comfy, code):
    flow = Flow(np.random.default_rng(0).uniform(-0.9, 0.9, (4, 48, 64, 2)), fps=12)
    graph = comfy.graph()
    drawn = graph.add("FlowToRGB", flow=graph.give(flow), code=code)
    read = graph.add("RGBToFlow", pictures=drawn, code=code, fps=drawn[2])
    result = graph.run(read)
    np.testing.assert_allclose(result.values[0].vectors, flow.vectors, atol=1e-3)
    assert result.values[0].fps == 12
    for node in (drawn, read):
        frames, fps = result.video(node)
        assert (frames.shape, fps) == ((4, 48, 64, 3), 12)


def test_auto_scale_is_the_99th_percentile(comfy):
    vectors = np.zeros((1, 20, 50, 2))
    vectors[..., 0] = np.arange(1000).reshape(20, 50) / 10
    graph = comfy.graph()
    node = graph.add("FlowToRGB", flow=graph.give(Flow(vectors)), auto_scale=True)
    result = graph.run(node[1])
    assert result.values[0] == pytest.approx(98.9, abs=0.1)
    assert "98.9 px" in result.text(node)


def test_the_padding_picture_can_be_dropped(comfy):
    graph = comfy.graph()
    node = graph.add("RGBToFlow", pictures=graph.give(torch.ones(5, 16, 16, 4)), drop_first=True)
    assert graph.run(node).values[0].clip.frames == 5
    assert "drop_first" in graph.refusal(node.set(pictures=graph.give(torch.ones(1, 16, 16, 3))))


def test_the_node_plays_its_video_and_shows_its_text_even_after_an_undo(comfy, page, renderer):
    page.emulate_media(reduced_motion="no-preference")
    graph = comfy.graph()
    pictures = graph.add("EmptyImage", width=64, height=48, batch_size=6, color=0xFF0000)
    graph.add("FlowToRGB", flow=graph.add("RGBToFlow", pictures=pictures))
    load_api_graph(page, graph.prompt)
    run_in_browser(page)
    playing = "[...document.querySelectorAll('video')].filter((v) => v.videoWidth === 64 && !v.paused)"
    page.wait_for_function(f"{playing}.length === 2", polling=200)
    expect(page.locator(".dynavid-text", has_text="64x48, 7 frames at 24 fps. Full colour")).to_be_visible()

    page.evaluate(_EDIT_UNDO_EDIT)
    run_in_browser(page)
    expect(page.locator(".dynavid-text", has_text="96x48, 7 frames at 24 fps. Full colour")).to_be_visible()
