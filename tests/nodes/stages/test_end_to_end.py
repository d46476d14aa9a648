"""The shipped workflows on the embedded weights, from a prompt to an mp4."""

from itertools import pairwise

import numpy as np
import pytest

from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.model.checkpoint import find_header
from dynavid_core.video import read_video
from dynavid_training.evaluation.mini_flow import MiniFlow
from support.browser import load_workflow, run_in_browser


@pytest.fixture(scope="module")
def clip():
    return find_header(WEIGHTS_FOLDER / "flow_branch.safetensors").trained_clip


def assert_is_a_moving_video(frames, fps, clip):
    assert (frames.shape, fps) == ((clip.frames, clip.height, clip.width, 3), clip.fps)
    assert frames[0].std() > 10
    assert np.abs(frames[0].astype(int) - frames[-1]).mean() > 1


def sideways_motion(frames):
    """The picture's median motion to the right, in pixels per frame."""
    estimate = MiniFlow()
    return np.median([estimate(first, second)[..., 0] for first, second in pairwise(frames)])


@pytest.mark.parametrize("speed", ["paper", "fast"])
def test_opposite_camera_moves_give_opposite_motion(comfy, speed):
    graph = comfy.graph("mini_camera")
    motion = graph.find("DynaVidMotionGen").set(speed=speed)
    graph.find("FlowGuidedVideo").set(speed=speed)
    for degrees in (25, -25):
        graph.find("PluckerCamera").set(move=f"pan:{degrees}")
        result = graph.run(motion)
        # Panning right carries the picture to the left, here by 6.8 px a frame at its centre.
        leftwards = -np.sign(degrees)
        assert 4 < leftwards * np.median(result.values[0].vectors[..., 0]) < 12
        assert leftwards * sideways_motion(result.video(graph.find("SaveVideo"))[0]) > 2


def test_a_realestate10k_file_goes_through_post_prompt(comfy, samples, clip):
    graph = comfy.graph("mini_camera")
    graph.find("PluckerCamera").set(file=comfy.upload(samples / "camera_re10k" / "0f47577ab3441480.txt"))
    result = graph.run()
    assert_is_a_moving_video(*result.video(graph.find("SaveVideo")), clip)
    assert "stage 1's latent, used as it is" in result.text(graph.find("FlowGuidedVideo"))


def test_a_realestate10k_file_goes_through_the_browser(comfy, page, samples, clip):
    load_workflow(page, "mini_camera")
    with page.expect_file_chooser() as chooser:
        page.evaluate("app.graph.getNodeById(4).widgets.find((w) => w.name === 'upload file').callback()")
    chooser.value.set_files(samples / "camera_re10k" / "0f47577ab3441480.txt")
    page.wait_for_function("app.graph.getNodeById(4).widgets.some((w) => `${w.value}`.startsWith('0f475'))")
    (saved,) = run_in_browser(page)["9"]["images"]
    assert_is_a_moving_video(*read_video(comfy.output / saved["subfolder"] / saved["filename"]), clip)


def test_the_text_workflow_runs_in_the_browser_as_it_is_shipped(comfy, page, clip):
    load_workflow(page, "mini_text")
    (saved,) = run_in_browser(page)["9"]["images"]
    assert_is_a_moving_video(*read_video(comfy.output / saved["subfolder"] / saved["filename"]), clip)
    assert page.script_errors == []
