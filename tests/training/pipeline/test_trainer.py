import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from dynavid_core.errors import DynaVidError
from dynavid_core.headless.sampling import Conditions, paper_scheduler, sample_latent
from dynavid_core.headless.transformer import wan_weights
from dynavid_core.model.checkpoint import find_header
from dynavid_core.video import read_video
from dynavid_training.data.store import Store
from dynavid_training.run_folder import saved_steps
from dynavid_training.trainer import Trainer, train
from support.training_runs import largest_gap, logged, tiny_config, trained

BRANCHES = [("camera_branch", "motion"), ("flow_branch", "video")]


def first_batch(trainer):
    return trainer.batches(next(trainer.plan.steps()))[0]


def watch_inputs(model):
    seen = []
    model.base.register_forward_pre_hook(lambda _, inputs: seen.append(inputs))
    return seen


@pytest.mark.parametrize(("kind", "base"), BRANCHES)
def test_a_new_branch_changes_nothing_and_training_it_leaves_the_base_alone(
    tmp_path, latents, bases, kind, base
):
    base_file = bases / f"{base}.safetensors"
    trainer = Trainer(tiny_config(kind, tmp_path, latents, base=base_file, gradient_checkpointing=True))
    model, batch = trainer.trainee.model, first_batch(trainer)
    inputs = batch.tensors["noise"], torch.tensor([700.0]), batch.tensors["text"]
    steered = lambda: model(*inputs, trainer.task.control_of(batch, model))  # noqa: E731
    start = {key: weight.clone() for key, weight in wan_weights(model.branch).items()}
    assert torch.equal(steered(), model(*inputs))

    trainer.run()
    assert not torch.equal(steered(), model(*inputs))
    assert largest_gap(wan_weights(model.base), load_file(base_file)) == 0
    assert [key for key, weight in trained(tmp_path).items() if torch.equal(weight, start[key])] == []
    saved = find_header(saved_steps(tmp_path)[3] / "weights.safetensors")
    assert saved.base_id == find_header(base_file).weights_id


def test_the_papers_camera_encoder_is_saved_but_never_learns(tmp_path, latents, bases):
    paper = {"base": bases / "motion.safetensors", "branch_start": "random", "train_camera_encoder": False}
    trainer = Trainer(tiny_config("camera_branch", tmp_path / "c", latents, **paper))
    start = {key: weight.clone() for key, weight in wan_weights(trainer.trainee.model.branch).items()}
    trainer.run()
    unchanged = {key for key, weight in trained(tmp_path / "c").items() if torch.equal(weight, start[key])}
    assert unchanged == {key for key in start if key.startswith("camera_encoder.")}
    assert len(unchanged) == 8

    next_run = tiny_config(
        "camera_branch", tmp_path / "d", latents, **paper | {"branch_start": tmp_path / "c"}
    )
    assert largest_gap(wan_weights(Trainer(next_run).trainee.model.branch), trained(tmp_path / "c")) == 0


def test_the_loss_is_flow_matching_on_the_shifted_timestep(tmp_path, latents, bases):
    trainer = Trainer(tiny_config("motion", tmp_path, latents, base=bases / "motion.safetensors"))
    batch, model = first_batch(trainer), trainer.trainee.model
    clean, noise, sigma, text = (batch.tensors[name] for name in ("flow", "noise", "sigma", "text"))
    velocity = model((1 - sigma) * clean + sigma * noise, 1000 * sigma, text)
    assert trainer.objective(batch).item() == pytest.approx(
        (velocity - (noise - clean)).square().mean().item()
    )


def test_a_start_image_is_clean_out_of_the_loss_and_given_as_in_sampling(tmp_path, latents, bases):
    settings = {"base": bases / "video.safetensors", "first_frame_share": 1.0}
    trainer = Trainer(tiny_config("flow_branch", tmp_path, latents, **settings))
    batch, model = first_batch(trainer), trainer.trainee.model
    tensors, scheduler, seen = batch.tensors, paper_scheduler(5.0, 2), watch_inputs(model)
    tensors["sigma"] = sigma = scheduler.timesteps[:1] / 1000
    outputs = []
    model.register_forward_hook(lambda _, __, output: outputs.append(output))
    (gradient,) = torch.autograd.grad(trainer.objective(batch), outputs)
    assert not gradient[:, :, 0].any() and gradient[:, :, 1:].all()

    first = tensors["video"][:, :, :1]
    conditions = Conditions(tensors["text"], tensors["text"], 1.0, tensors["flow"], first_latent=first)
    sample_latent(model, torch.lerp(tensors["video"], tensors["noise"], sigma), conditions, scheduler)
    torch.testing.assert_close(seen[0], seen[1])
    assert torch.equal(seen[0][0][:, :, :1], first)
    assert seen[0][1][0, :4].tolist() == [0] * 4 and seen[0][1][0, 4:].all()


def test_how_a_step_is_computed_does_not_change_its_result(tmp_path, latents, bases):
    shared = {"base": bases / "video.safetensors", "batch_size": 4, "control_noise": 0.1, "text_dropout": 0.5}
    train(tiny_config("flow_branch", tmp_path / "plain", latents, **shared))
    changes = {"micro_batch": 4, "gradient_checkpointing": True, "keep_attention": True}
    train(tiny_config("flow_branch", tmp_path / "other", latents, **shared, **changes))
    assert largest_gap(trained(tmp_path / "plain"), trained(tmp_path / "other")) < 2e-5


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
def test_a_run_learns_in_bf16_and_shows_its_progress(tmp_path, latents, bases):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    settings = {"steps": 20, "precision": "bf16", "tensorboard": True, "micro_batch": 2}
    settings |= {"optimizer": {"learning_rate": 1e-2, "warmup_steps": 0}}
    settings |= {"samples": {"every": 20, "count": 1, "steps": 2}, "model": {"base_model": str(bases)}}
    train(tiny_config("motion", tmp_path, latents, **settings))
    log = logged(tmp_path)
    assert log[1]["loss"] < log[0]["loss"] - 0.1
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.value for event in board.Scalars("loss")] == pytest.approx([line["loss"] for line in log])
    assert read_video(tmp_path / "samples/step-000020-0.mp4")[0].shape == (9, 64, 128, 3)


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_checkpoint(tmp_path, latents):
    config = tiny_config("motion", tmp_path / "run", shutil.copytree(latents, tmp_path / "cache"))
    config = config.model_copy(update={"steps": 9, "save_every": 1, "keep_checkpoints": 1})
    good = {}

    def poison(done, _):
        if done == 2:
            good.update({key: weight.clone() for key, weight in trained(config.output).items()})
            for path in (tmp_path / "cache/flow").rglob("*.safetensors"):
                save_file({"flow": load_file(path)["flow"] * torch.nan}, path)

    with pytest.raises(DynaVidError, match=r"Step 3 gave loss nan.* on real \d.*step-000002 is intact"):
        train(config, poison)
    assert list(saved_steps(config.output)) == [2]
    assert largest_gap(trained(config.output), good) == 0


def test_clips_that_do_not_load_are_named_counted_and_fatal_above_the_limit(tmp_path, latents, caplog):
    store = Store(shutil.copytree(latents, tmp_path / "cache"))
    for entry in store.read_index().entries[:4]:
        store.path("flow", entry.parts["flow"]).write_bytes(b"cut short")
    train(tiny_config("motion", tmp_path / "patient", store.folder))
    assert "real 1 is replaced" in caplog.text
    assert logged(tmp_path / "patient")[0]["bad_clips"] == 2
    with pytest.raises(DynaVidError, match=r"2 clips did not load \(real 0, real 1\)"):
        train(tiny_config("motion", tmp_path / "strict", store.folder, max_bad_clips=1))


@pytest.mark.parametrize(
    ("kind", "base", "model", "message"),
    [
        ("flow_branch", "motion", {}, "steers a video model"),
        ("camera_branch", "video", {}, "needs a DynaVid motion model"),
        ("motion", "flow_branch", {}, "not a transformer"),
        ("motion", "motion", {"color_code": "paper"}, "was made with colour code"),
        ("video", "video", {"fps": 24}, "was made with fps 12"),
        ("video", "video", {"frames": 13}, "has no clip of 64x64, 13 frames"),
    ],
)
def test_a_start_or_a_cache_that_means_something_else_is_refused(
    tmp_path, latents, bases, kind, base, model, message
):
    with pytest.raises(DynaVidError, match=message):
        Trainer(tiny_config(kind, tmp_path, latents, base=bases / f"{base}.safetensors", model=model))


def test_a_stock_model_of_other_sizes_is_refused(tmp_path, latents, wan):
    with pytest.raises(DynaVidError, match=r"has text_dim 32.*Set model\.transformer"):
        Trainer(tiny_config("motion", tmp_path, latents, base="stock", model={"base_model": str(wan)}))
