from pathlib import Path

import pytest
import torch

from dynavid_core.errors import DynaVidError
from dynavid_core.model.spec import BranchSpec, spread_layers
from dynavid_training.config import read_config, shipped_configs
from dynavid_training.data.batches import random_batch
from dynavid_training.dry_run import count_needs
from dynavid_training.models import empty_trainee
from dynavid_training.trainer import Trainer
from dynavid_training.workload import Workload
from support.command_line import dynavid_train
from support.random_models import TINY
from support.training_runs import tiny_config, write_config

BASE, ENCODER = 4_999_787_712, 1_478_016
RECIPES = {name: read_config(Path(name)) for name in shipped_configs()}


def counts(config):
    parameters = list(empty_trainee(config).model.parameters())
    assert all(p.is_meta for p in parameters)
    return len(parameters), *(
        sum(p.numel() for p in parameters if p.requires_grad or both) for both in (1, 0)
    )


@pytest.mark.parametrize(
    ("name", "keys", "added", "learning"),
    [
        ("paper/a_motion", 825, 0, BASE),
        ("paper/d_camera_branch", 1127, 1_745_131_520 + ENCODER, 1_745_131_520),
        ("improved/d_camera_branch", 1127, 1_745_131_520 + ENCODER, 1_745_131_520 + ENCODER),
        ("paper/e_flow_branch", 1119, 1_741_002_752, 1_741_002_752),
    ],
)
def test_the_5b_recipes_have_the_papers_parameter_counts(name, keys, added, learning):
    assert counts(RECIPES[name]) == (keys, BASE + added, learning)


def test_the_authors_six_block_branch_has_its_parameter_count():
    config = RECIPES["paper/e_flow_branch"]
    model = config.model.model_copy(update={"branch": BranchSpec(layers=spread_layers(6, 30))})
    assert counts(config.model_copy(update={"model": model})) == (1003, BASE + 1_048_614_912, 1_048_614_912)


@pytest.mark.parametrize(
    "run", ["a_motion", "b_motion", "c_camera_branch", "d_camera_branch", "e_flow_branch"]
)
def test_each_of_the_papers_runs_and_its_twin_share_the_papers_model_and_optimiser(run):
    paper, twin = RECIPES[f"paper/{run}"], RECIPES[f"improved/{run}"]
    for config in (paper, twin):
        optimizer = config.optimizer
        assert (optimizer.name, optimizer.learning_rate, optimizer.warmup_steps) == ("adamw", 1e-5, 500)
        assert (config.steps, config.batch_size) == (5000, 16)
        assert config.model.shift == (15 if "camera" in run else 5)
        assert config.model.transformer == RECIPES["paper/a_motion"].model.transformer
    assert paper.model.branch == twin.model.branch
    assert (paper.model.color_code, twin.model.color_code, paper.text_dropout) == ("paper", "wide", 0)


def test_the_5b_recipes_build_on_each_other_and_share_caches_that_mean_the_same():
    recipes = [config for config in RECIPES.values() if config.model.codec != "mini"]
    by_output, caches = {config.output: config for config in recipes}, {}
    assert len(by_output) == len(recipes)
    for config in recipes:
        meaning = config.model.latent_meaning(1280)
        for start in (config.base, config.branch_start):
            assert isinstance(start, str) or by_output[start].model.latent_meaning(1280) == meaning
        for dataset in config.datasets:
            assert caches.setdefault(dataset.cache, (dataset.source, meaning)) == (dataset.source, meaning)


def test_a_config_changes_what_it_extends_key_by_key(tmp_path):
    (tmp_path / "first.yaml").write_text("extends: improved/a_motion\nseed: 1", encoding="utf-8")
    text = "\ufeffextends: first.yaml\r\nmodel: {half_size: no}\r\nsizes: {1280x704: 1}\r\n"
    (tmp_path / "mine.yaml").write_bytes(f"{text}optimizer: {{learning_rate: 2e-5}}".encode())
    config = read_config(tmp_path / "mine.yaml")
    assert (config.seed, config.model.color_code, config.sizes) == (1, "wide", {"1280x704": 1})
    assert (config.optimizer.learning_rate, config.optimizer.warmup) == (2e-5, "log")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("optimizer: {lr: 1}", "optimizer.lr is not a known key"),
        ("steps: 1\nsteps: 2", "steps is set twice"),
        ("steps: many", "steps: Input should be a valid integer"),
        ("model: {frames: 120}", "Use 117 or 121"),
        ("sizes: {832x480: 1}", "must include 1280x704"),
        ("control_noise: 0.1", "has no use in training a motion model"),
        ("first_frame_text_swap: 0.5", "needs a first_frame_share"),
        ("datasets: [{source: a, cache: c}, {source: b, cache: c}]", "cannot share one cache"),
        ("output: !!python/object/apply:os.getcwd []", "is not UTF-8 YAML"),
        ("extends: mine.yaml", "extends itself"),
        ("extends: nothing", "or one of .*paper/a_motion"),
    ],
)
def test_a_faulty_config_is_refused_by_its_key(tmp_path, text, message):
    parent = "" if text.startswith("extends") else "extends: paper/a_motion\n"
    (tmp_path / "mine.yaml").write_text(parent + text, encoding="utf-8")
    with pytest.raises(DynaVidError, match=message):
        read_config(tmp_path / "mine.yaml")


def test_the_dry_runs_figures_are_those_of_a_real_pass(tmp_path, latents, bases):
    settings = {"base": bases / "motion.safetensors", "gradient_checkpointing": True}
    trainer = Trainer(config := tiny_config("camera_branch", tmp_path, latents, **settings))
    make_batch = lambda: random_batch(config, config.model.trained_clip, trainer.task.parts)  # noqa: E731
    trainer.objective(make_batch()).backward()
    with Workload() as real:
        trainer.objective(make_batch()).backward()
    trainer.run()
    needs = count_needs(config)
    assert needs.flop_per_step == 2 * real.flop
    assert needs.activation_bytes == pytest.approx(real.peak_bytes, rel=0.1)
    saved = sum(path.stat().st_size for path in (tmp_path / "step-000003").iterdir())
    assert needs.checkpoint_bytes == pytest.approx(saved, rel=0.1)


def test_keeping_attention_saves_its_second_run_in_every_block(tmp_path, latents):
    plain, kept = (
        count_needs(tiny_config("video", tmp_path, latents, gradient_checkpointing=True, keep_attention=keep))
        for keep in (False, True)
    )
    clips, tokens = 2, 12
    assert plain.flop_per_step - kept.flop_per_step == clips * TINY.layers * 4 * tokens**2 * TINY.width


def test_a_workload_counts_products_and_the_memory_that_is_alive_together():
    left, right = torch.ones(10, 20), torch.ones(20, 30)
    with Workload() as work:
        for _ in range(3):
            (left @ right).t().mul_(2).exp()
    assert (work.flop, work.peak_bytes) == (3 * 2 * 10 * 20 * 30, 2 * 4 * 10 * 30)


def test_a_dry_run_reports_steps_and_what_is_missing_and_writes_nothing(tmp_path, latents):
    config = tiny_config("video", tmp_path / "run", latents, base=tmp_path / "absent", steps=10, batch_size=8)
    shown = dynavid_train("train", path := write_config(config), "--dry-run", "--gpus", 2, "--fsdp").out
    assert "4 pass(es) of 1 on each of 2 GPU(s), sharded" in shown
    assert "5 clips, each seen 16.0 times" in shown and "NOT READY" in shown and "GPU memory" in shown
    assert not config.output.exists()
    assert "accelerate launch" in dynavid_train("train", path, "--gpus", 2).refusal
