import numpy as np
import pytest
import torch

from dynavid_core.camera.measure import turn_deg
from dynavid_core.model.checkpoint import read_checkpoint
from dynavid_training.evaluation.findings import ablations
from dynavid_training.evaluation.findings.rendered_video import clay
from dynavid_training.evaluation.short_runs import MIXES, ShortRuns, paced_shot
from dynavid_training.mini.footage import film
from dynavid_training.mini.recipe import Recipe
from dynavid_training.mini.scenes import random_shot
from dynavid_training.run_folder import read_settings
from support.command_line import dynavid_train
from support.random_models import TINY, save_random_mini


class TinyRecipe(Recipe):
    def config(self, kind):
        config = super().config(kind)
        model = config.model.model_copy(update={"transformer": TINY, "steps": 1, "cfg": 1.0})
        return config.model_copy(update={"model": model, "batch_size": 2, "micro_batch": 2})


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    recipe = TinyRecipe(tmp_path_factory.mktemp("work"), share=0.001, compile=False)
    save_random_mini(recipe.model_folder)
    return ShortRuns(recipe)


def test_slow_shots_have_slow_cameras():
    def turn(shots):
        return np.mean([turn_deg(shot.camera.rotations[0], shot.camera.rotations[-1]) for shot in shots])

    slowed = turn(paced_shot(seed, "slow") for seed in range(10))
    assert slowed == pytest.approx(turn(random_shot(seed, slow=True) for seed in range(10)) / 5, rel=0.4)


def test_the_mixing_arms_differ_in_their_data_alone(runs):
    rows = ablations.text_mixing_finding(runs, clips=1).rows
    assert [row[0] for row in rows[:3]] == list(MIXES)
    assert rows[2][3].value == 0 != rows[0][3].value
    slow, fast, both = (read_settings(runs.tuned_motion(paces).parent) for paces in MIXES.values())
    assert {key for key in both if not slow[key] == fast[key] == both[key]} == {
        "output",
        "datasets",
        "data_id",
    }
    assert both["datasets"] == slow["datasets"] + fast["datasets"]


def test_only_a_trained_encoder_moves(runs):
    rows = ablations.branch_finding(runs, clips=1).rows
    assert [row[0] for row in rows] == [*ablations.BRANCHES, "A frozen clip"]

    def encoder(*how):
        weights = read_checkpoint(runs.camera_branch(*how))[1]
        return torch.cat([weights[key].flatten() for key in sorted(weights) if "encode" in key])

    assert torch.equal(encoder("random", False), encoder("copy", False))
    assert not torch.equal(encoder("random", False), encoder("random", True))


def test_the_camera_arms_differ_in_their_data(runs):
    slow, fast, both, frozen = ablations.camera_mixing_finding(runs, clips=1).rows
    assert both[3].value == 0 != slow[3].value != fast[3].value
    assert frozen[0] == "A frozen clip"


def test_clay_keeps_the_motion_and_drops_the_look():
    shot = paced_shot(1, "fast")
    coloured, grey = film(shot), film(clay(shot))
    np.testing.assert_allclose(grey.flow.vectors, coloured.flow.vectors, atol=1e-3)
    assert grey.frames.std(dim=-1).max() < 0.01 < coloured.frames.std(dim=-1).mean()
    assert clay(shot).caption == shot.words["action"]


def test_a_folder_without_a_codec_is_refused(tmp_path):
    assert "dynavid-train mini" in dynavid_train("reproduce", "branch", tmp_path, "-o", tmp_path).refusal
