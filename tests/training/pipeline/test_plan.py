from collections import Counter
from itertools import islice

import numpy as np
import pytest

from dynavid_training.config import OptimizerConfig, read_config, shipped_configs
from dynavid_training.data.batches import BatchLoader
from dynavid_training.data.plan import Plan
from dynavid_training.optimizer import rate_factor
from support.training_runs import tiny_config, write_random_cache

PARTS = ["text", "video", "flow"]


def steps_of(config, count):
    return list(islice(Plan(config, PARTS).steps(), count))


def first_batch(config):
    (step,) = steps_of(config, 1)
    return BatchLoader(config, PARTS).load(step, step.draws).tensors


def test_datasets_of_any_lengths_fill_half_of_every_batch_and_no_clip_is_left_out(tmp_path, latents):
    synthetic = write_random_cache(tmp_path / "synthetic", clips=2)
    steps = steps_of(tiny_config("motion", tmp_path, synthetic, latents, batch_size=4), 10)
    names = [[draw.bucket.entries[draw.row].name for draw in step.draws] for step in steps]
    assert all([name.split()[0] for name in batch] == ["synthetic", "real"] * 2 for batch in names)
    assert sorted(Counter(np.ravel(names)).values()) == [4] * 5 + [10] * 2


def test_each_size_gets_its_share_of_steps_and_of_start_images(tmp_path, latents):
    config = tiny_config("video", tmp_path, latents, sizes={"64x64": 2, "32x32": 1}, first_frame_share=0.25)
    counts = Counter((step.clip.width, step.first_frame) for step in steps_of(config, 24))
    assert counts == {(64, False): 12, (64, True): 4, (32, False): 6, (32, True): 2}


@pytest.mark.parametrize(("shift", "share"), [(5, 0.357), (15, 0.625)])
def test_noise_levels_are_shifted_as_in_sampling(tmp_path, latents, shift, share):
    """A cut-off at sigma 0.9 covers this share of training. On the unshifted level it would be 0.1."""
    sigma = first_batch(tiny_config("video", tmp_path, latents, batch_size=600, model={"shift": shift}))[
        "sigma"
    ]
    assert (sigma >= 0.9).float().mean() == pytest.approx(share, abs=0.05)
    assert 0 < sigma.min() < 0.1 and 0.99 < sigma.max() <= 1


def test_text_dropout_and_control_noise_have_the_stated_strength(tmp_path, latents):
    settings = {"batch_size": 200, "text_dropout": 0.3, "control_noise": 0.15, "base": "stock"}
    tensors = first_batch(tiny_config("flow_branch", tmp_path, latents, **settings))
    assert (~tensors["text"].flatten(1).any(1)).float().mean() == pytest.approx(0.3, abs=0.08)
    assert tensors["control_noise"].std() == pytest.approx(0.15, rel=0.02)


def test_only_clips_with_a_start_image_swap_their_text_and_nothing_else_changes(tmp_path, latents):
    def batch(starts, swaps):
        settings = {"batch_size": 300, "first_frame_share": starts, "first_frame_text_swap": swaps}
        return first_batch(tiny_config("video", tmp_path, latents, **settings))

    plain, swapped = batch(1, 0), batch(1, 0.5)
    assert [name for name in plain if not plain[name].equal(swapped[name])] == ["text"]
    # One swap in five draws the clip's own text.
    differs = (plain["text"] != swapped["text"]).flatten(1).any(1)
    assert differs.float().mean() == pytest.approx(0.4, abs=0.09)
    assert swapped["text"].unique(dim=0).equal(plain["text"].unique(dim=0))
    assert batch(0.1, 1)["text"].equal(plain["text"])


def test_the_papers_rate_warms_up_by_logarithm_and_ends_near_087_of_its_peak():
    paper = read_config(shipped_configs()["paper/a_motion"]).optimizer
    factors = [rate_factor(paper, step, 5000) for step in (0, 9, 499, 4999)]
    assert factors == pytest.approx([0, np.log(10) / np.log(500), 1, 0.874], abs=1e-3)


def test_a_linear_decay_holds_its_peak_and_then_falls_to_zero():
    config = OptimizerConfig(warmup_steps=10, schedule="linear", decay_share=0.5)
    assert [rate_factor(config, step, 100) for step in (0, 9, 50, 75, 100)] == [0.1, 1, 1, 0.5, 0]
