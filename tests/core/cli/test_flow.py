from pathlib import Path

import flow_vis
import numpy as np
import pytest

from dynavid_core.flow.files import read_flow, write_flow
from dynavid_core.pictures import read_image, write_image
from dynavid_core.video import read_video, write_video
from support.command_line import dynavid
from support.motion import sliding_frames, square_flow, steady_flow, texture


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(tmp_path / "still.png", texture(96, 64))
    write_flow(tmp_path / "square.safetensors", square_flow(background=(-1, 0))[0])


def made(*arguments):
    outcome = dynavid("flow", *arguments, "-o", "made.safetensors")
    assert outcome.code == 0, outcome.err
    return read_flow(Path("made.safetensors"))


def test_an_action_under_a_move():
    flow = made("backflip", "--camera", "orbit:20", "--size", "64x48", "--frames", 5, "--fps", 12)
    assert str(flow.clip) == "64x48, 5 frames at 12 fps"
    assert np.median(flow.vectors[:, :4, :, 0]) > 3


def test_a_scene_starts_where_it_is_told():
    options = "backflip", "--size", "64x48", "--frames", 2
    assert not np.allclose(made(*options, "--start", 0.5).vectors, made(*options).vectors, atol=0.1)


def test_a_still_with_depth_or_a_mask():
    np.save("depth.npy", np.full((64, 96), 2.0))
    options = "still.png", "--camera", "truck:0.1", "--frames", 2
    flow = made(*options, "--depth", "depth.npy", "--depth-kind", "distance", "--same-unit")
    np.testing.assert_allclose(flow.vectors[..., 0], -0.05 * 35 / 36 * 96, rtol=1e-4)
    write_image(Path("mask.png"), np.dstack([square_flow()[1][0]] * 3) * 1.0)
    (field,) = made(*options, "--mask", "mask.png").vectors
    assert field[30, 24, 0] < 4 * field[4, 60, 0] < 0


def test_a_still_dragged_by_tracks_at_another_size():
    np.save("tracks.npy", np.array([[[[48, 32]], [[54, 32]], [[60, 34]]]], np.float32))
    flow = made("still.png", "--tracks", "tracks.npy", "--size", "32x32")
    np.testing.assert_allclose(flow.vectors[:, 16, [16, 19]].diagonal().T, [[3, 0], [3, 1]], atol=1e-3)
    assert "--tracks" in dynavid("flow", "tracks.npy", "-o", "a.flo").refusal


def test_a_video_and_its_numbered_pictures():
    frames = sliding_frames(7, (2, 0))
    write_video(Path("clip.mp4"), frames, 24)
    for number, frame in enumerate(frames, 1):
        write_image(Path(f"frames/{number}.png"), frame)
    for source in (["clip.mp4"], ["frames", "--source-fps", 24]):
        flow = made(*source, "--fps", 12, "--size", "80x64")
        np.testing.assert_allclose(np.median(flow.vectors, axis=(1, 2)), [[2, 0]] * 3, atol=0.1)
    assert "7 frames" in dynavid("flow", "clip.mp4", "--frames", 9, "-o", "a.flo").refusal

    write_flow(Path("mirrored.npy"), steady_flow(7, (-2, 1), 160, 128))
    for frames in ("clip.mp4", "frames", "frames/1.png"):
        assert "Reverse" in dynavid("flow", "mirrored.npy", "--check", frames, "-o", "a.flo").refusal


def test_a_flow_file_under_a_new_camera():
    flow = made("square.safetensors", "--camera", "hold")
    np.testing.assert_allclose(flow.vectors, square_flow(square=(4, 0))[0].vectors, atol=1e-3)


def test_vace_colours_are_numbered_pngs_with_the_first_repeated():
    assert dynavid("flow", "square.safetensors", "--colors", "vace", "-o", "control/").code == 0
    fields = read_flow(Path("square.safetensors")).vectors[[0, 0, 1, 2, 3, 4]]
    for file, field in zip(sorted(Path("control").iterdir()), fields, strict=True):
        assert np.abs(read_image(file).astype(int) - flow_vis.flow_to_color(field)).max() <= 1


def test_a_sequence_is_not_written_over_its_source():
    assert dynavid("flow", "square.safetensors", "-o", "v.flo").code == 0
    assert "overwrite" in dynavid("flow", "v.%04d.flo", "--size", "8x8", "-o", "v.flo").refusal


def test_a_video_output_is_a_preview():
    assert dynavid("flow", "still.png", "--camera", "pan:5", "--frames", 5, "-o", "a.mp4").code == 0
    frames, _ = read_video(Path("a.mp4"))
    assert len(frames) == 5 and np.abs(frames[0].astype(int) - texture(96, 64)).mean() < 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("still.png -o a.flo", "--camera"),
        ("still.png --camera dolly:1 -o a.flo", "depth"),
        ("still.png --camera pan:5 -o a.txt", "no kind of output"),
        ("still.png --camera pan:5 --frames 2 -o still.png", "overwrite"),
        ("square.safetensors -o square.safetensors", "overwrite"),
        ("square.safetensors --depth still.png -o a.flo", "--depth does not apply"),
        ("square.safetensors --colors vace -o a.flo", "not colours"),
        ("square.safetensors --fps 0 -o a.flo", "positive"),
        ("square.safetensors --frames 9 -o a.flo", "6 frames"),
        ("square.safetensors --size 9000x9000 -o a.flo", "limit"),
        ("missing.mp4 -o a.flo", "does not exist"),
        ("run --environment moon -o a.flo", "floor"),
        ("backflop -o a.flo", "backflip"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, cause):
    assert cause in dynavid("flow", *arguments.split()).refusal
    assert sorted(path.name for path in Path().iterdir()) == ["square.safetensors", "still.png"]


def test_blenders_scene_gives_blenders_pass(samples):
    flow = made(samples / "blender/scene.glb", "--size", "320x176")
    cycles = read_flow(samples / "blender/passes.0003.exr")
    errors = np.linalg.norm(flow.vectors[3] - cycles.vectors[0], axis=2)[np.isfinite(cycles.depth[0])]
    assert flow.clip.frames == 9 and np.percentile(errors, 99) < 0.01
