import json

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL, AutoencoderKLWan

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow
from dynavid_core.flow.files import write_flow
from dynavid_core.headless.pipeline import Pipeline
from dynavid_core.pictures import read_image
from dynavid_training.evaluation.any_vae import AnyVae
from dynavid_training.evaluation.finding import Finding
from dynavid_training.evaluation.findings import control
from dynavid_training.evaluation.findings.codes import codes_finding
from dynavid_training.evaluation.findings.flows import FlowSet
from dynavid_training.evaluation.held_out import FIRST_SEED, held_out_shots
from dynavid_training.evaluation.intervals import Interval, bootstrap, mean_interval, share_interval
from dynavid_training.evaluation.recognition import recognition_finding, train_recogniser, true_renders
from dynavid_training.mini.scenes import CLIP
from support.command_line import dynavid_train
from support.motion import steady_flow
from support.random_models import save_random_mini


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random_mini")
    save_random_mini(folder, **vars(CLIP), steps=1, cfg=1.0)
    return Pipeline(folder)


@pytest.fixture
def quick_judge(monkeypatch):
    """These tests are about the tables. test_motion_error.py has the estimator."""
    from dynavid_core.flow.estimate import Dis
    from dynavid_training.evaluation import motion_error

    monkeypatch.setattr(motion_error, "MiniFlow", lambda: Dis("fast"))


def test_intervals_agree_with_theory_and_keep_pairs():
    values = np.random.default_rng(1).normal(5, 2, 400)
    mean, error = values.mean(), 1.96 * values.std() / 20
    assert mean_interval([*values, np.nan]) == pytest.approx((mean, mean - error, mean + error), abs=0.02)
    gap = bootstrap(np.column_stack([values, values + 1]), lambda rows: np.diff(rows.mean(axis=0))[0])
    assert gap == pytest.approx((1, 1, 1))
    assert f"{mean_interval([2]):.1f}, {mean_interval([np.nan]):.1f}" == "2.0, none"
    assert f"{share_interval([True] * 48):.0%}" == "100% (93% to 100%)"


def test_a_table_replaces_only_its_own_part_of_a_page(tmp_path):
    page, finding = tmp_path / "page.md", Finding("x", "How.", {"Error": ".1f"}, [[Interval(1, 0.5, 2)]])
    page.write_text("Before\n<!-- x -->\nold\n<!-- /x -->\nAfter")
    finding.put_in(page)
    table = "| Error |\n| --- |\n| 1.0 (0.5 to 2.0) |\n\nHow.\n"
    assert page.read_text() == f"Before\n<!-- x -->\n{table}<!-- /x -->\nAfter"
    page.write_text("Prose <!-- x --> and more")
    with pytest.raises(DynaVidError, match="no place"):
        finding.put_in(page)
    assert page.read_text() == "Prose <!-- x --> and more"


def test_the_scale_factor_steadies_with_more_clips(tmp_path):
    speeds = np.random.default_rng(0).gamma(2, 3, (60, 1, 1, 1)) * np.linspace(0, 1, 400).reshape(20, 20)
    for number, field in enumerate(speeds):
        write_flow(tmp_path / f"{number}.npy", Flow(np.stack([0.6 * field, -0.8 * field], axis=-1)))
    assert dynavid_train("reproduce", "scale", "--flows", tmp_path, "-o", tmp_path / "out").code == 0
    report = json.loads((tmp_path / "out" / "scale.json").read_text())
    assert f"is {np.percentile(speeds, 99):.1f} px over 60 clips" in report["method"]
    few, _, many = (row["Scale factor (px)"] for row in report["rows"])
    assert few["high"] - few["low"] > many["high"] - many["low"] > 0


def test_only_the_square_root_code_clips_and_the_linear_one_rounds_worst(tmp_path):
    class EightBits:
        name, takes_video = "Rounding", False

        def round_trip(self, pictures):
            return (pictures * 255).round() / 255

    for number, fast in enumerate((12, 20)):
        vectors = np.random.default_rng(0).uniform(-0.5, 0.5, (6, 200, 210, 2))
        vectors[:, :100] = fast, 0
        write_flow(tmp_path / f"{number}.npy", Flow(vectors))
    rows = codes_finding(EightBits(), FlowSet(9, tmp_path), frames=4, scale=10).rows
    (root_slow, root_fast), (wide_slow, wide_fast), (linear_slow, _) = (
        [c.value for c in r[3:5]] for r in rows
    )
    assert root_fast == pytest.approx(6, abs=0.01) and wide_fast < 0.2
    assert root_slow == wide_slow < linear_slow / 3


def test_any_vae_takes_image_and_video_autoencoders(tmp_path, pipeline):
    AutoencoderKL(block_out_channels=(8,), norm_num_groups=1).save_pretrained(tmp_path / "image")
    AutoencoderKLWan(base_dim=2, num_res_blocks=1).save_pretrained(tmp_path / "video" / "vae")
    pictures = torch.rand(5, 16, 32, 3)
    for source in (tmp_path / "image", tmp_path / "video", pipeline.folder):
        vae = AnyVae(str(source))
        back = vae.round_trip(pictures)
        assert back.shape == pictures.shape and back.std() > 0
        assert torch.equal(back, vae.round_trip(pictures))
    write_flow(tmp_path / "short" / "a.npy", steady_flow(3, (1, 0)))
    codes = ("reproduce", "codes", "-o", tmp_path, "--flows", tmp_path / "short", "--vae")
    assert "No VAE loaded" in dynavid_train(*codes, tmp_path / "short").refusal
    assert "has 3 frames" in dynavid_train(*codes, pipeline.folder).refusal


def test_an_untrained_model_does_not_beat_its_baselines(pipeline, quick_judge):
    shots = [shot for shot in held_out_shots(12) if shot.camera.travel > 1][:2]
    rows = control.motion_finding(pipeline, shots).rows
    assert [row[0][:7] for row in rows] == ["Stage 1"] * 2 + ["Stage 2"] * 2
    assert all(row[-1].value > 0.5 for row in rows)


def test_noise_is_added_at_the_stated_ratios(pipeline, quick_judge, monkeypatch):
    given = []

    def record(request, motion):
        given.append(motion.latent)
        return np.zeros((CLIP.frames, CLIP.height, CLIP.width, 3), np.uint8)

    monkeypatch.setattr(pipeline, "generate_video", record)
    rows = control.noise_finding(pipeline, held_out_shots(1)).rows
    clean, *noisy = given
    ratios = [10 * torch.log10(clean.var() / (latent - clean).var()).item() for latent in noisy]
    assert ratios == pytest.approx([25, 20, 15, 10, 5], abs=0.1)
    assert [row[0] for row in rows[1:-1]] == [f"{round(ratio)} dB" for ratio in ratios]


def test_the_classifier_learns_true_renders_and_fails_an_untrained_model(pipeline, tmp_path):
    recogniser = train_recogniser(true_renders(0, 64), steps=60)
    held_out = true_renders(FIRST_SEED, 16)
    right = np.array(recogniser.recognise(held_out)) == np.array([example.words for example in held_out])
    assert (right.mean(axis=0) > 0.55).all()
    _, generated = recognition_finding(pipeline, 3, tmp_path / "sheet.png", recogniser).rows
    assert generated[-1].value < 0.5
    assert read_image(tmp_path / "sheet.png").shape[1] > 1000
