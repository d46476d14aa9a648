import json

import numpy as np
import pytest
import torch

from dynavid_core.flow.estimate import Dis
from dynavid_core.video import read_video
from dynavid_training.data.store import Store
from dynavid_training.ingest import run, survey
from dynavid_training.ingest.frames import FrameReader
from dynavid_training.ingest.manifest import Footage, read_lines
from dynavid_training.ingest.motion import cycle_discrepancy
from dynavid_training.ingest.timeline import scan
from support.footage import sliding, write_footage, write_poses


def kept(tmp_path):
    return read_lines(tmp_path / "dataset/manifest.jsonl", Footage)


def skipped(tmp_path):
    lines = map(json.loads, (tmp_path / "dataset/skipped.jsonl").read_bytes().splitlines())
    return {line["name"]: line["reason"] for line in lines}


def test_retiming_is_reported_with_both_counts_and_comes_before_the_flow(tmp_path, ingest):
    write_footage(tmp_path / "videos/film.mp4", sliding(101, speed=2), fps=24000 / 1001)
    message = ingest("--frames", 101, "--fps", 16).refusal
    assert "Too short: 101 frames at 23.98 fps are 67 at 16 fps" in message

    assert "101 frames at 23.98 fps are 67 at 16 fps" in ingest("--frames", 65, "--fps", 16, "--pairs", 0).out
    (clip,) = kept(tmp_path)
    assert clip.flow_magnitude_mean == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_video_of_exactly_one_clips_length_is_kept_whole(tmp_path, ingest, suffix):
    write_footage(tmp_path / f"videos/exact{suffix}", sliding(65), fps=16)
    ingest("--frames", 65, "--fps", 16)
    assert [clip.source_frames for clip in kept(tmp_path)] == [tuple(range(65))]


def test_every_skipped_file_has_its_reason_and_an_empty_result_is_an_error(tmp_path, ingest):
    videos = tmp_path / "videos"
    videos.mkdir()
    assert "It holds no files" in ingest().refusal
    write_footage(videos / "short.mp4", sliding(5))
    write_footage(videos / "silent.mp4", sliding(9), caption="")
    write_footage(videos / "broken.mp4", sliding(9)).write_bytes(b"not a video")
    (videos / "notes.doc").write_bytes(b"")
    assert "No clip was kept" in ingest().refusal
    assert not (tmp_path / "dataset/manifest.jsonl").exists()

    (videos / "copy.mp4").write_bytes(write_footage(videos / "a.mp4", sliding(9)).read_bytes())
    (videos / "copy.txt").write_text("the same", encoding="utf-8")
    shown = ingest().out
    assert [clip.name for clip in kept(tmp_path)] == ["a.mp4@0.00s"]
    reasons = {"short.mp4": "Too short", "silent.mp4": "No caption", "broken.mp4": "is damaged"}
    reasons |= {"notes.doc": "Not a video", "copy.mp4": "a copy of a.mp4"}
    assert skipped(tmp_path).keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in skipped(tmp_path)[name] and f"Skipped {name}" in shown


def test_no_clip_spans_a_cut(tmp_path, ingest):
    write_footage(tmp_path / "videos/edit.mp4", np.concatenate([sliding(13), sliding(20, seed=1)]))
    ingest()
    assert [clip.source_frames[0] for clip in kept(tmp_path)] == [0, 13, 22]


def test_a_jolt_in_hand_held_footage_is_no_cut_but_a_jump_within_its_scene_is(tmp_path, samples):
    frames = read_video(samples / "video/cockatoo.mp4", max_frames=60, size=(224, 128))[0]
    assert scan(write_footage(tmp_path / "jump.mp4", frames[np.r_[0:25, 50:60]])).cuts == [25]


def test_a_phones_turned_odd_sized_variable_rate_video_comes_out_upright_and_even(tmp_path, ingest):
    shown = np.r_[0:8, 8:26:2]
    frames = sliding(26, size=(75, 65))[shown]
    write_footage(tmp_path / "videos/手机 clip.MOV", frames, 24, times=shown / 24, rotation=90)
    ingest("--speed-tolerance", 0)
    (clip,) = kept(tmp_path)
    assert clip.source_shape == (75, 65, 17)
    assert shown[list(clip.source_frames)].tolist() == list(range(0, 18, 2))
    pair = FrameReader(clip.video_path, (64, 64)).read(clip.source_frames[:2])
    assert np.median(Dis()(*pair), axis=(0, 1)) == pytest.approx([2, 0], abs=0.15)


def test_a_slow_video_gains_frames_between_its_own_and_repeats_none(tmp_path, ingest):
    write_footage(tmp_path / "videos/slow.mp4", sliding(7, speed=3), fps=8)
    assert "interpolated" in ingest().out
    (clip,) = kept(tmp_path)
    frames = FrameReader(clip.video_path, (64, 64)).read(clip.source_frames)
    speeds = [np.median(Dis()(*frames[t : t + 2])[..., 0]) for t in range(8)]
    assert speeds == pytest.approx([2] * 8, abs=0.25)


def test_the_cycle_filter_and_the_motion_band_cut_at_the_datasets_percentiles(tmp_path, ingest):
    for speed in range(1, 5):
        write_footage(tmp_path / f"videos/{speed}.mp4", sliding(9, speed, seed=speed))
    write_footage(tmp_path / "videos/static.mp4", np.stack([sliding(1, seed=n)[0] for n in range(9)]))
    ingest("--cycle-percentile", 90)
    assert list(skipped(tmp_path)) == ["static.mp4@0.00s"]
    assert "cycle discrepancy" in skipped(tmp_path)["static.mp4@0.00s"]
    ingest("--cycle-percentile", 90, "--motion-band", "60-90")
    assert [clip.name for clip in kept(tmp_path)] == ["3.mp4@0.00s"]


def test_the_cycle_discrepancy_follows_each_point_to_where_it_lands():
    forward, backward = np.zeros((2, 4, 8, 2), np.float32)
    forward[..., 0], backward[:, 2:, 0] = 2, -2
    assert cycle_discrepancy(forward, backward) == 0
    assert cycle_discrepancy(forward, backward + np.float32([3, 4])) == 5


def test_poses_are_cut_and_retimed_with_their_frames(tmp_path, ingest):
    videos = tmp_path / "videos"
    for seed, (name, poses) in enumerate({"room": 36, "mismatched": 20, "unposed": 0}.items()):
        write_footage(videos / f"{name}.mp4", sliding(36, seed=seed), fps=24, caption="")
        if poses:
            write_poses(videos / f"{name}.txt", poses, fps=24)
    ingest("--default-caption", "a room", "--posed-only")
    camera = Store(tmp_path / "dataset").read_camera(kept(tmp_path)[1].camera)
    assert camera.centres[:, 0] == pytest.approx(0.1 * np.arange(18, 36, 2), abs=1e-6)
    assert "has 20 poses" in skipped(tmp_path)["mismatched.mp4"]
    assert skipped(tmp_path)["unposed.mp4"] == "It has no poses."


def test_precomputed_flow_is_scaled_and_chained_to_the_clips_rate(tmp_path, ingest):
    (flows := tmp_path / "flow").mkdir()
    half_size = np.tile(np.float32([0.5, 0]), (17, 32, 32, 1))
    half_size[-1] *= 3
    padded = np.concatenate([0 * half_size[:1], half_size])
    for seed, (name, flow) in enumerate({"a": half_size, "padded": padded, "short": half_size[:9]}.items()):
        write_footage(tmp_path / f"videos/{name}.mp4", sliding(18, seed=seed), fps=24)
        np.save(flows / f"{name}.npy", flow)
    np.save(flows / "a.backward.npy", -half_size)
    assert "1 of them, such as padded.mp4@0.00s, have no backward flow" in ingest("--flow-dir", flows).out
    assert [clip.flow_magnitude_max for clip in kept(tmp_path)] == pytest.approx([2, 2])
    assert [clip.flow_cycle_discrepancy for clip in kept(tmp_path)] == [0, None]
    assert "has 9 fields, but the video's 18 frames need 17" in skipped(tmp_path)["short.mp4"]


def test_precomputed_flow_with_another_sign_unit_or_order_of_axes_is_refused(tmp_path, ingest):
    (flows := tmp_path / "flow").mkdir()
    vectors = {"right": (2, 0), "backward": (-2, 0), "swapped": (0, 2), "normalised": (2 / 64, 0)}
    for seed, (name, vector) in enumerate(vectors.items()):
        write_footage(tmp_path / f"videos/{name}.mp4", sliding(9, speed=2, seed=seed))
        np.save(flows / f"{name}.npy", np.tile(np.float32(vector), (8, 64, 64, 1)))
    ingest("--flow-dir", flows)
    assert [clip.name for clip in kept(tmp_path)] == ["right.mp4@0.00s"]
    assert ["does not follow" in reason for reason in skipped(tmp_path).values()] == [True] * 3


def test_a_video_padded_to_its_rate_with_repeats_is_skipped_but_one_that_pauses_is_not(tmp_path, ingest):
    write_footage(tmp_path / "videos/padded.mp4", sliding(17, speed=2)[np.arange(2, 19) * 4 // 5])
    write_footage(tmp_path / "videos/pause.mp4", sliding(17, speed=2, seed=1)[np.r_[0:6, [6] * 5, 7:13]])
    ingest("--frames", 17)
    assert [clip.name for clip in kept(tmp_path)] == ["pause.mp4@0.00s"]
    assert "3 of its 17 frames repeat" in skipped(tmp_path)["padded.mp4@0.00s"]
    ingest("--frames", 17, "--keep-repeats")
    assert len(kept(tmp_path)) == 2


def test_the_summary_counts_default_captions_enlargements_and_deep_crops(tmp_path, ingest):
    write_footage(tmp_path / "videos/small.mp4", sliding(9, size=(40, 40)))
    write_footage(tmp_path / "videos/tall.mp4", sliding(9, size=(64, 160)))
    write_footage(tmp_path / "videos/bare.mp4", sliding(9), caption="")
    shown = ingest("--default-caption", "a wall").out
    for name, doubt in {"bare": "have the default", "small": "are enlarged", "tall": "lose over"}.items():
        assert f"1 of them, such as {name}.mp4@0.00s, {doubt}" in shown


def test_torchvisions_raft_runs_from_a_file_of_weights(tmp_path, ingest):
    from torchvision.models.optical_flow import raft_small

    write_footage(tmp_path / "videos/a.mp4", sliding(9))
    torch.manual_seed(0)
    torch.save(raft_small().state_dict(), weights := tmp_path / "raft.pth")
    ingest("--raft-weights", weights, "--pairs", 1)
    (clip,) = kept(tmp_path)
    assert clip.flow.estimator == "raft" and clip.flow_magnitude_mean > 0
    weights.write_bytes(b"damaged")
    assert "RAFT's weights did not load" in ingest("--raft-weights", weights).refusal


def test_a_second_ingest_reads_only_the_videos_that_changed(tmp_path, ingest, monkeypatch):
    for seed, name in enumerate("ab"):
        write_footage(tmp_path / f"videos/{name}.mp4", sliding(9, seed=seed))
    ingest()
    surveyed = []
    monkeypatch.setattr(run, "survey", lambda *given: surveyed.append(given[0].name) or survey.survey(*given))
    write_footage(tmp_path / "videos/b.mp4", sliding(9, speed=3))
    (tmp_path / "videos/a.txt").write_text("new words", encoding="utf-8")
    ingest()
    assert surveyed == ["b.mp4"]
    assert kept(tmp_path)[0].prompt == "new words"
    assert kept(tmp_path)[1].flow_magnitude_mean == pytest.approx(3, abs=0.2)

    write_footage(tmp_path / "other/c.mp4", sliding(9))
    assert "lists other footage" in ingest(folder=tmp_path / "other").refusal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--frames", 120], "Use 117 or 121"),
        (["--size", "720x536"], "multiple of 16"),
        (["--motion-band", "90-60"], "two rising percentiles"),
        (["--estimator", "files"], "goes with --flow-dir"),
        ([], "is not a folder"),
    ],
)
def test_bad_options_are_refused(ingest, options, message):
    assert message in ingest(*options).refusal
