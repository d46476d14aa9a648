import numpy as np
import pytest

from dynavid_core.pictures import write_image
from dynavid_core.video import read_video
from support.command_line import dynavid
from support.random_models import save_random_mini


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    save_random_mini(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture
def generate(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *more: dynavid(
        "generate", "--prompt", "a red flip", "--model", model, "-o", "out.mp4", *more
    )


def test_saved_flow_and_a_start_image_drive_stage_two(generate, tmp_path):
    assert generate("--camera", "orbit:90", "--save-flow", "new folder/é.npy").code == 0
    flow = np.load("new folder/é.npy")
    assert (flow.shape, flow.dtype) == ((8, 64, 64, 2), np.float32)

    write_image(tmp_path / "start.png", np.zeros((20, 30, 3), np.uint8))
    assert (
        generate("--flow", "new folder/é.npy", "--image", "start.png", "--save-flow", "again.npy").code == 0
    )
    np.testing.assert_array_equal(np.load("again.npy"), flow)
    frames, fps = read_video(tmp_path / "out.mp4")
    assert (frames.shape, fps) == ((9, 64, 64, 3), 12)


def test_a_prompt_that_mini_does_not_know_is_told_the_vocabulary(generate):
    assert "cartwheel" in generate("--prompt", "a lighthouse").err
    assert generate().err == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--camera", "orbitt:90"], "orbitt"),
        (["--camera", "missing.txt"], "missing.txt"),
        (["--flow", "missing.npy"], "missing.npy"),
        (["--image", "missing.png"], "missing.png"),
        (["--camera", "orbit:90", "--flow", "x.npy"], "one or the other"),
        (["--size", "100x64"], "Use 96 or 128"),
        (["--size", "large"], "1280x704"),
        (["--frames", "10"], "Use 9 or 13"),
        (["--seed", "-1"], "--seed"),
        (["--cfg", "nan"], "cfg"),
        (["--model", "nowhere"], "dynavid-train export"),
        (["-o", "out.txt"], "not a video name"),
        (["--save-flow", "flow.txt"], "not a flow name"),
        (["--flow", "x.npy", "--save-flow", "x.npy"], "overwrite"),
    ],
)
def test_bad_input_is_one_line_and_no_file(generate, tmp_path, arguments, cause):
    assert cause in generate(*arguments).refusal
    assert not list(tmp_path.iterdir())
