import json

import pytest

from dynavid_core.flow.files import write_flow
from dynavid_core.video import read_video, write_video
from support.command_line import dynavid
from support.motion import sliding_frames, steady_flow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prises é")
    for speed in (1, 3, -3):
        write_video(folder / f"{speed}.mp4", sliding_frames(5, (speed, 0)), 12)
    for name in ("flow.safetensors", "flow.npy"):
        write_flow(folder / name, steady_flow(5, (3, 0), 160, 128, 12))
    return folder


@pytest.mark.parametrize("flow", ["flow.safetensors", "flow.npy"])
def test_one_video_gives_one_object(folder, flow):
    report = json.loads(dynavid("score", folder / "1.mp4", "--flow", folder / flow, "--json").out)
    assert report["frames"] == 5
    assert report["per_frame"]["error_px"] == pytest.approx([2] * 4, abs=0.1)
    assert (report["score"], report["direction"]) == pytest.approx((0.5, 1), abs=0.03)


def test_several_videos_are_ranked_and_the_best_is_drawn(folder, tmp_path):
    videos = [folder / f"{speed}.mp4" for speed in (-3, 3, 1)]
    outcome = dynavid("score", *videos, "--flow", folder / "flow.npy", "--error-map", tmp_path / "map.mp4")
    assert [line.split(": Score")[0] for line in outcome.out.splitlines()] == [
        str(videos[n]) for n in (1, 2, 0)
    ]
    frames, fps = read_video(tmp_path / "map.mp4")
    assert (len(frames), fps) == (4, 12)
    assert abs(frames[:, :300, :, 0].astype(int) - frames[:, :300, :, 2]).mean() < 5


def test_refusals(folder):
    video, flow = folder / "1.mp4", folder / "flow.npy"
    assert "overwrite" in dynavid("score", video, "--flow", flow, "--error-map", video).refusal
    assert "not a video" in dynavid("score", flow, "--flow", flow).refusal
    assert "not a flow" in dynavid("score", video, "--flow", video).refusal
    assert "fewer than 2" in dynavid("score", video, "--flow", flow, "--flow-fps", 240).refusal
