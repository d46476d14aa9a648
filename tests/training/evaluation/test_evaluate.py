import json
import shutil
import warnings

import cv2
import numpy as np
import pytest
import scipy.linalg
import torch

from dynavid_core.camera.files import write_camera
from dynavid_core.camera.moves import parse_move
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.files import write_flow
from dynavid_core.video import read_video, write_video
from dynavid_training.evaluation.frechet import I3d, frechet_distance
from dynavid_training.evaluation.vbench import read_results, temporal_flickering
from support.command_line import dynavid_train
from support.motion import sliding_frames, steady_flow

CLIPS = {"a": 2, "b é": 3}


class LikeI3d(torch.nn.Module):
    """The published file's calling convention. Its features are each colour's mean, and two sizes."""

    def __init__(self, features=400):
        super().__init__()
        self.features = features

    def forward(self, x, rescale: bool = False, resize: bool = False, return_features: bool = False):
        assert return_features and not rescale and not resize
        out = torch.zeros(x.shape[0], self.features)
        out[:, :3], out[:, 3], out[:, 4] = x.mean(dim=[2, 3, 4]), x.shape[2], x.shape[3] + x.shape[4]
        return out


def scripted(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.jit.script(LikeI3d(**options)).save(str(path))
    return path


def vbench_file(path, dimension, values):
    entries = [{"video_path": video, "video_results": value} for video, value in values.items()]
    path.write_text(
        json.dumps({dimension: [0.5, entries], "dynamic_degree": [1.0, [{"video_results": True}]]})
    )
    return path


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("evaluate")
    (root / "cameras").mkdir()
    for name, speed in CLIPS.items():
        write_video(root / "faithful" / f"{name}.mp4", sliding_frames(9, (speed, 0)), 12)
        write_video(root / "$frozen|" / f"{name}.MP4", sliding_frames(9, (0, 0)) // speed, 12)
        write_flow(root / "guides" / f"{name}.npy", steady_flow(9, (speed, 0), 160, 128))
        write_camera(root / "cameras" / f"{name}.json", parse_move(f"pan:{-0.79 * speed} lens:130", 9, 12))
    shutil.copy(root / "faithful" / "a.mp4", root / "faithful" / "extra.mp4")
    (root / "faithful" / "._a.mp4").write_bytes(b"left by macOS")
    return root


def evaluate(output, *arguments):
    outcome = dynavid_train("evaluate", *arguments, "-o", output)
    assert outcome.code == 0, outcome
    report = json.loads((output / "report.json").read_text("utf-8"))
    methods = [method["metrics"] for method in report["methods"].values()]
    return [{key: value and value["value"] for key, value in m.items()} for m in methods], report, outcome.out


def test_two_methods_in_one_table(root, tmp_path):
    listed = {f"D:\\runs\\faithful\\{name}.mp4": 50 + 10 * speed for name, speed in CLIPS.items()}
    (faithful, frozen), report, text = evaluate(
        tmp_path,
        *(root / "faithful", root / "$frozen|", "--guides", root / "guides", "--cameras", root / "cameras"),
        *("--reference", root / "$frozen|", "--i3d", scripted(tmp_path / "i3d.pt"), "--frechet-frames", 9),
        *("--vbench", vbench_file(tmp_path / "results.json", "imaging_quality", listed)),
    )
    assert (faithful["error_px"], frozen["error_px"]) == pytest.approx((0, 2.5), abs=0.1)
    assert (faithful["mroterr_deg"], frozen["mroterr_deg"]) == pytest.approx((0, 0.99), abs=0.15)
    assert frozen["FVD"] == pytest.approx(0, abs=1e-6) and faithful["FVD"] > 0.1
    assert frozen["temporal_flickering"] > 0.999 > faithful["temporal_flickering"]
    assert (faithful["imaging_quality"], frozen["imaging_quality"]) == (pytest.approx(0.75), None)
    assert set(report["not_run"]) == {"aesthetic_quality", "imaging_quality", "motion_smoothness"}
    assert r"| Metric | faithful | \$frozen\| |" in text and "Left out of faithful" in text
    assert (tmp_path / "report.md").read_text("utf-8").startswith(text.strip())
    assert all(cv2.imread(str(tmp_path / f"{name}.png")).std() > 5 for name in ("metrics", "error_over_time"))


def test_other_features_are_never_called_fvd_and_missing_metrics_name_their_remedy(root, tmp_path):
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=28)
    Dinov2Model(config).save_pretrained(tmp_path / "dino")
    BitImageProcessor().save_pretrained(tmp_path / "dino")
    options = ("--reference", root / "$frozen|", "--features", tmp_path / "dino", "--frechet-frames", 9)
    (metrics,), report, text = evaluate(tmp_path, root / "faithful", *options)
    assert metrics["Fréchet distance on dino frames (not FVD)"] > 0
    assert "| FVD ↓ | not run |" in text
    assert "i3d_torchscript.pt" in report["not_run"]["FVD"] and "--guides" in report["not_run"]["score"]


def test_refusals(root, tmp_path):
    def refusal(*arguments):
        return dynavid_train("evaluate", *arguments, "-o", tmp_path / "out").refusal

    videos, reference = root / "$frozen|", ("--reference", root / "faithful", "--i3d")
    assert "holds no videos" in refusal(root / "guides")
    write_video(tmp_path / "still" / "a.mp4", sliding_frames(1, (0, 0)), 12)
    assert "one frame" in refusal(tmp_path / "still")
    assert "twice" in refusal(videos, videos)
    assert "such as extra" in refusal(root / "faithful", "--guides", root / "guides")
    assert "--reference" in refusal(videos, "--i3d", tmp_path / "i3d.pt")
    assert "not a TorchScript" in refusal(videos, *reference, root / "guides" / "a.npy")
    assert "--frechet-frames" in refusal(videos, *reference, scripted(tmp_path / "i3d.pt"))
    assert "400" in refusal(
        videos, *reference, scripted(tmp_path / "x.pt", features=9), "--frechet-frames", 9
    )
    assert "not a VBench" in refusal(videos, "--vbench", root / "guides" / "a.npy")
    assert not list(tmp_path.glob("out/*"))


def test_i3d_is_given_rgb_from_minus_one_to_one_at_224(tmp_path):
    features = I3d(scripted(tmp_path / "i3d.pt"))([np.full((30, 50, 3), (255, 0, 51), np.uint8)] * 10)
    np.testing.assert_allclose(features[:5], [1, -1, -0.6, 10, 448], atol=1e-4)


@pytest.mark.parametrize("count", [200, 4])
def test_the_frechet_distance_is_the_textbooks(count):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(count, 6)) @ random.normal(size=(6, 6)), random.normal(1, 2, (count + 3, 6))
    first, second = np.cov(a.T), np.cov(b.T)
    roots = np.sqrt(scipy.linalg.eigvals(first @ second).real.clip(0)).sum()
    expected = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(first + second) - 2 * roots
    assert frechet_distance(a, b) == pytest.approx(expected, rel=1e-6)
    assert frechet_distance(a, a[::-1]) == pytest.approx(0, abs=1e-9)


def test_flickering_is_vbenchs_on_frames_decoded_as_vbench_decodes_them(root):
    assert temporal_flickering(
        np.full((3, 4, 4, 3), [[[[0]]], [[[51]]], [[[0]]]], np.uint8)
    ) == pytest.approx(0.8)
    capture = cv2.VideoCapture(str(root / "faithful" / "a.mp4"))
    theirs = np.array([capture.read()[1] for _ in range(9)], float)
    ours = temporal_flickering(read_video(root / "faithful" / "a.mp4")[0])
    assert ours == pytest.approx(1 - np.abs(np.diff(theirs, axis=0)).mean() / 255, abs=5e-4)


def test_vbench_results_go_to_the_folder_that_they_name(tmp_path):
    wan, cog = videos = [tmp_path / name / "videos" / "a.mp4" for name in ("wan", "cog")]
    for video in videos:
        video.parent.mkdir(parents=True)

    def read(listed, folder=tmp_path):
        file = vbench_file(folder / "x_eval_results.json", "motion_smoothness", {listed: 0.9})
        return list(read_results([file], videos))

    assert read("/far/away/cog/videos/a.mp4") == [cog]
    assert read("renamed/a.mp4") == []
    assert read("renamed/a.mp4", wan.parent) == [wan]
    with pytest.raises(DynaVidError, match="several folders"):
        read("videos/a.mp4")
