"""The whole path by its commands, on diffusers' real classes, into a real ComfyUI."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import save_file

from dynavid_core.flow.field import Flow
from dynavid_core.headless.base_model import load_stock_transformer
from dynavid_core.headless.model_folder import motion_stage
from dynavid_core.headless.transformer import wan_weights
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.model.checkpoint import find_header, save_checkpoint
from dynavid_core.video import read_video
from dynavid_training.config import read_config
from dynavid_training.trainer import Trainer
from support.command_line import dynavid, dynavid_train
from support.footage import sliding, write_footage
from support.wan_folder import SMALL_WAN

ROOT = Path(__file__).resolve().parents[3]
SAMPLE = ROOT.parent / "shared/samples/video/sintel_demo.mp4"
RECIPES = {
    "motion": "improved/a_motion",
    "motion_lora": "24gb/motion_lora",
    "flow_branch": "improved/e_flow_branch",
}


def succeed(*arguments):
    outcome = dynavid_train(*arguments)
    assert outcome.code == 0, outcome


@pytest.fixture(scope="module")
def work(tmp_path_factory, wan, comfy):
    """The shipped recipes at a small size. Each run's two steps are exported as step1 and step2."""
    folder = tmp_path_factory.mktemp("work")
    write_footage(folder / "videos/slide.mp4", sliding(5), fps=10)
    if SAMPLE.exists():
        shutil.copyfile(SAMPLE, folder / "videos/slide.mp4")
    shape = ["--size", "64x64", "--frames", 5, "--fps", 10]
    succeed("ingest", folder / "videos", "-o", folder / "data", *shape, "--estimator", "dis", "--pairs", 1)
    model = {"base_model": str(wan), "transformer": SMALL_WAN.model_dump(), "half_size": False}
    model |= {"width": 64, "height": 64, "frames": 5, "fps": 10, "steps": 2, "flow_scale": 4}
    for kind, recipe in RECIPES.items():
        settings = {
            "extends": recipe,
            "model": model | ({"branch": {"layers": [0, 1]}} if kind == "flow_branch" else {}),
            "output": str(folder / kind),
            "datasets": [{"source": str(folder / "data"), "cache": str(folder / "cache")}],
            "optimizer": {"learning_rate": 0.01, "warmup_steps": 0},
            "steps": 2,
            "batch_size": 1,
            "save_every": 1,
            "sizes": {},
            "tensorboard": False,
        }
        (config := folder / f"{kind}.yaml").write_text(yaml.safe_dump(settings), encoding="utf-8")
        succeed("cache", config)
        succeed("train", config)
        for step in (1, 2):
            source = folder / kind / f"step-{step:06d}"
            succeed("export", source, "--comfyui", comfy.models("loras").parent, "--name", f"step{step}")
    succeed("export", folder / "motion_lora", folder / "flow_branch", "-o", folder / "model")
    sizes = json.dumps({"transformer": {"num_heads": SMALL_WAN.heads, "text_dim": SMALL_WAN.text_width}})
    stock = wan_weights(load_stock_transformer(str(wan), torch.float32))
    save_file(stock, comfy.models("diffusion_models") / "small_stock.safetensors", {"config": sizes})
    return folder


def test_the_manuals_trial_runs_as_written_with_fewer_steps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_footage(tmp_path / "footage/slide.mp4", sliding(17), caption="")
    (tmp_path / "ComfyUI/custom_nodes").mkdir(parents=True)
    (tmp_path / "trial").mkdir()
    # A file of this name comes before the shipped config.
    (tmp_path / "trial/flow_branch").write_text("extends: trial/flow_branch\nsteps: 1", encoding="utf-8")
    manual = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    block = re.search(r"## A trial.*?```console\n(.*?)```", manual, re.S)[1]
    for line in block.replace("\\\n", "").replace("~/", "").splitlines():
        succeed(*shlex.split(line)[1:])
    header = find_header(tmp_path / "ComfyUI/models/model_patches/trial_flow_branch.safetensors")
    assert header.base_id == find_header(WEIGHTS_FOLDER / "video.safetensors").weights_id


class Rig:
    def __init__(self, comfy):
        self.graph = graph = comfy.graph()
        prompt = graph.add("CLIPTextEncode", clip=graph.add("TestSmallUmt5"), text="a fox jumps")
        self.inputs = {
            "positive": prompt,
            "negative": prompt,
            "vae": graph.add("TestSmallWan22Vae"),
            "cfg": 1.0,
        }

    def model(self, name):
        return self.graph.add("UNETLoader", unet_name=f"{name}.safetensors")

    def flows(self, *models):
        stages = [self.graph.add("DynaVidMotionGen", model=model, **self.inputs) for model in models]
        return [flow.vectors for flow in self.graph.run(*stages).values]


def gap(first, second):
    return float(abs(first - second).mean())


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
class TestComfyUI:
    def test_stage_1_changes_with_the_checkpoint(self, comfy, work):
        rig = Rig(comfy)
        first, second = rig.flows(rig.model("step1_motion"), rig.model("step2_motion"))
        assert first.shape == (4, 64, 64, 2) and gap(first, second) > 1e-3

    def test_the_stock_loader_applies_the_lora_as_training_did(self, comfy, work):
        merged = motion_stage(work / "model", with_camera=False).load(torch.device("cpu"), torch.float32)
        config = read_config(work / "motion_lora.yaml").model_copy(update={"precision": "float32"})
        inputs = torch.randn(1, 48, 2, 4, 4), torch.tensor([500.0]), torch.randn(1, 3, SMALL_WAN.text_width)
        torch.testing.assert_close(merged(*inputs), Trainer(config).trainee.model(*inputs), atol=0.01, rtol=0)
        header = find_header(work / "model/motion.safetensors").model_copy(update={"kind": "motion"})
        save_checkpoint(
            comfy.models("diffusion_models") / "merged.safetensors", wan_weights(merged.base), header
        )

        rig = Rig(comfy)
        stock, loader = rig.model("small_stock"), "LoraLoaderModelOnly"
        loras = [
            rig.graph.add(loader, model=stock, lora_name=f"step{n}_motion_lora.safetensors") for n in (1, 2)
        ]
        first, second, reference = rig.flows(*loras, rig.model("merged"))
        assert gap(first, second) > 1e-3 and gap(second, reference) < 0.02 * gap(first, second)

    def test_stage_2_changes_with_the_branch(self, comfy, work):
        graph = (rig := Rig(comfy)).graph
        shared = {"model": rig.model("small_stock"), "flow": graph.give(Flow(np.ones((4, 64, 64, 2)), 10))}
        stages = []
        for step, strength in ((1, 1.0), (2, 1.0), (2, 0.0)):
            branch = graph.add("DynaVidLoadBranch", branch_name=f"step{step}_flow_branch.safetensors")
            inputs = shared | rig.inputs | {"flow_branch": branch, "flow_strength": strength}
            stages.append(graph.add("FlowGuidedVideo", **inputs))
        first, second, without = graph.run(*stages).values
        assert gap(first, second) > 1e-4 and gap(second, without) > 1e-4

    def test_the_headless_pipeline_loads_the_same_export(self, work):
        outcome = dynavid("generate", "--prompt", "a fox", "--model", work / "model", "-o", work / "fox.mp4")
        assert outcome.code == 0, outcome
        assert read_video(work / "fox.mp4")[0].shape == (5, 64, 64, 3)
