import pytest
from accelerate.commands.config.config_args import load_config_from_file

from dynavid_core.errors import DynaVidError
from dynavid_core.headless.transformer import build_transformer
from dynavid_training.config import CONFIGS
from dynavid_training.models import load_trainee
from dynavid_training.trainer import train
from support.random_models import tiny_header
from support.training_runs import in_processes, largest_gap, logged, tiny_config, train_each, trained

KINDS = ["motion", "camera_branch", "flow_branch", "motion_lora"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory, latents, bases):
    """Makes each kind's config, for an output folder of this name."""
    folder = tmp_path_factory.mktemp("runs")
    build_transformer(tiny_header("video")).save_pretrained(folder / "stock/transformer")
    own = {
        "motion": {"base": bases / "motion.safetensors", "sizes": {"64x64": 1, "32x32": 1}},
        "camera_branch": {"base": bases / "motion.safetensors"},
        "flow_branch": {"base": bases / "video.safetensors", "first_frame_share": 0.5, "control_noise": 0.1},
        "motion_lora": {"base": "stock", "model": {"base_model": str(folder / "stock")}},
    }
    own["flow_branch"] |= {
        "model": {"base_model": str(bases)},
        "samples": {"every": 2, "count": 1, "steps": 1},
    }
    shared = {"batch_size": 4, "gradient_checkpointing": True}
    own["motion"]["keep_attention"] = True

    def configs(name, steps=3):
        return [tiny_config(k, folder / name / k, latents, steps=steps, **shared, **own[k]) for k in KINDS]

    for config in configs("alone"):
        train(config)
    return configs


@pytest.mark.parametrize("sharded", [False, True], ids=["ddp", "fsdp"])
def test_two_processes_give_the_weights_of_one_and_resume_its_checkpoints(runs, sharded):
    name = f"sharded-{sharded}"
    begun, whole = runs(name, steps=1), runs(name)
    # Half of the runs start on one process, and the others save and resume on two.
    train_each(*begun[::2])
    assert in_processes(2, train_each, *begun[1::2], *whole, sharded=sharded) == [0, 0]
    for together, alone in zip(whole, runs("alone"), strict=True):
        expected = trained(alone.output)
        start = {key: weight.detach() for key, weight in load_trainee(alone).saved_parameters().items()}
        assert largest_gap(trained(together.output), expected) < 2e-5, alone.model.kind
        assert largest_gap(start, {key: expected[key] for key in start}) > 2e-3
        # AdamW ignores the gradients' scale, so the weights alone would hide a sum taken for a mean.
        norms = [logged(config.output)[-1]["gradient_norm"] for config in (together, alone)]
        assert norms[0] == pytest.approx(norms[1], rel=1e-3)
    assert (whole[2].output / "samples/step-000002-0.mp4").exists()


def test_a_batch_that_does_not_divide_among_the_processes_is_refused(runs):
    with pytest.raises(DynaVidError, match="Use a multiple of 3"):
        runs("any")[0].passes_per_step(3)


@pytest.mark.parametrize(("name", "kind"), [("ddp", "MULTI_GPU"), ("fsdp", "FSDP")])
def test_accelerate_reads_the_launch_configs(name, kind):
    assert load_config_from_file(str(CONFIGS.parent / f"launch/{name}.yaml")).distributed_type == kind
