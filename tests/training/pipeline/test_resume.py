import shutil
import signal
from itertools import count

import pytest

from dynavid_core.errors import DynaVidError
from dynavid_training.run_folder import saved_steps
from dynavid_training.trainer import Trainer, train
from support.command_line import dynavid_train
from support.training_runs import (
    in_processes,
    largest_gap,
    logged,
    tiny_config,
    train_until_killed,
    trained,
    write_config,
    write_random_cache,
)


def stop_after(config, step):
    def stop(done, _):
        if done == step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(config, stop)


def test_a_run_killed_before_any_change_to_its_folder_resumes_to_the_same_weights(tmp_path, latents):
    def config(name):
        settings = {"batch_size": 1, "save_every": 1, "log_every": 1, "keep_checkpoints": 1, "steps": 2}
        return tiny_config("motion", tmp_path / name, latents, **settings)

    train(config("whole"))
    stop_after(config("begun"), 1)
    left_behind = set()
    for changes in count(1):
        run = config(f"killed-{changes}")
        shutil.copytree(tmp_path / "begun", run.output)
        (code,) = in_processes(1, train_until_killed, run, changes)
        if code != -signal.SIGKILL:
            break
        left_behind.add((tuple(saved_steps(run.output)), (run.output / ".unfinished").exists()))
        train(run)
        assert largest_gap(trained(run.output), trained(tmp_path / "whole")) == 0
        assert [line["step"] for line in logged(run.output)] == [1, 2]
    assert code == 0
    # Before the save, inside it, between the new step and the old one's removal, and inside that.
    assert left_behind >= {((1,), False), ((1,), True), ((1, 2), False), ((2,), True)}


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_resuming_restores_the_optimiser_the_order_of_clips_and_the_noise(
    tmp_path, latents, bases, optimizer
):
    settings = {"base": bases / "video.safetensors", "steps": 5, "save_every": 2, "control_noise": 0.1}
    settings |= {"sizes": {"64x64": 1, "32x32": 1}, "first_frame_share": 0.5, "text_dropout": 0.5}
    settings |= {"optimizer": {"name": optimizer, "learning_rate": 1e-3, "warmup_steps": 4}}
    whole, broken = (tiny_config("flow_branch", tmp_path / name, latents, **settings) for name in "ab")
    train(whole)
    stop_after(broken, 3)
    assert Trainer(broken).done == 2
    train(broken)
    assert largest_gap(trained(broken.output), trained(whole.output)) == 0
    assert list(saved_steps(broken.output)) == [4, 5]


def test_a_run_refuses_to_resume_as_another_run(tmp_path, latents, bases, caplog):
    run = tmp_path / "run"
    train(tiny_config("motion", run, latents, steps=1))
    with pytest.raises(DynaVidError, match="batch_size 2, not 4"):
        Trainer(tiny_config("motion", run, latents, batch_size=4))
    with pytest.raises(DynaVidError, match="other clips"):
        Trainer(tiny_config("motion", run, write_random_cache(tmp_path / "other", seed=1)))
    with pytest.raises(DynaVidError, match="other weights as its base"):
        Trainer(tiny_config("motion", run, latents, base=bases / "motion.safetensors"))
    again = dynavid_train("train", write_config(tiny_config("motion", run, latents, steps=1)))
    assert again.out.startswith("Nothing to train")
    train(tiny_config("motion", run, latents, steps=2))
    assert "steps 1, not 2" in caplog.text

    (run / "step-000002/optimizer.safetensors").write_bytes(b"")
    with pytest.raises(DynaVidError, match="step-000002 is damaged"):
        Trainer(tiny_config("motion", run, latents))


def test_a_run_that_is_still_training_is_no_base_but_a_step_is_and_is_then_kept(tmp_path, latents):
    stop_after(base := tiny_config("motion", tmp_path / "a", latents, save_every=1, keep_checkpoints=1), 1)
    with pytest.raises(DynaVidError, match="has reached step 1 of 3"):
        Trainer(tiny_config("camera_branch", tmp_path / "c", latents, base=base.output))
    Trainer(tiny_config("camera_branch", tmp_path / "c", latents, base=base.output / "step-000001"))
    train(base)
    assert list(saved_steps(base.output)) == [1, 3]
