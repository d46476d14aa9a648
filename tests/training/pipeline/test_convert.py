import argparse
import shutil

import numpy as np
import pytest
import torch
from diffusers import WanTransformer3DModel, WanVACETransformer3DModel
from torch import nn

from dynavid_core.headless.model_folder import motion_stage
from dynavid_core.headless.transformer import ControlledTransformer, diffusers_config, load_module
from dynavid_core.model.checkpoint import find_header, read_checkpoint
from dynavid_core.model.spec import TransformerSpec
from support.command_line import dynavid_train
from support.random_models import save_random, tiny_header

# The 5B's head width and depth, which the importer goes by.
SIZES = diffusers_config(TransformerSpec(width=128, heads=1, ffn_width=8, text_width=8, frequency_width=8))


class LeavesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def save_as_the_authors_do(folder, weights, **bookkeeping):
    (path := folder / "checkpoint-5/pytorch_model/mp_rank_00_model_states.pt").parent.mkdir(parents=True)
    torch.save({"module": weights, "args": argparse.Namespace(rate=np.float64(1)), **bookkeeping}, path)
    return folder / "checkpoint-5"


@pytest.mark.parametrize(("channels", "spacing"), [(48, 5), (384, 3)], ids=["flow, 6", "camera, 10"])
def test_a_converted_branch_computes_what_the_authors_class_does(tmp_path, channels, spacing):
    torch.manual_seed(0)
    theirs = WanVACETransformer3DModel(**SIZES, vace_layers=range(0, 30, spacing), vace_in_channels=channels)
    if is_camera := channels == 384:
        theirs.controlnet_encode_first = nn.Sequential(nn.Conv2d(1536, 768, 1), nn.GroupNorm(2, 768))
        theirs.controlnet_encode_second = nn.Sequential(nn.Conv2d(768, 384, 1), nn.GroupNorm(2, 384))
    weights = {key: weight.bfloat16() for key, weight in theirs.state_dict().items()}
    theirs.load_state_dict(weights)
    source = save_as_the_authors_do(tmp_path, weights, trap=LeavesAFile(tmp_path / "ran"))
    model = tmp_path / "model"
    assert dynavid_train("convert", source, "-o", model).code == 0
    assert not (tmp_path / "ran").exists()

    if is_camera:
        ours = motion_stage(model, with_camera=True).load(torch.device("cpu"), torch.float32)
        assert torch.equal(
            ours.branch.camera_encoder.second[0].weight, theirs.controlnet_encode_second[0].weight
        )
    else:
        stock = WanTransformer3DModel(**SIZES)
        stock.load_state_dict(weights, strict=False)
        assert [path.name for path in model.iterdir()] == ["flow_branch.safetensors"]
        ours = ControlledTransformer(stock, load_module(model / "flow_branch.safetensors")[1])
    header = ours.branch.header
    assert (header.shift, header.control_cutoff) == ((15, 0.9) if is_camera else (5, 0.6))
    assert (header.code_at(640).name, header.code_at(640).scale) == ("paper", 29.5)
    inputs = torch.randn(1, 48, 2, 4, 4), torch.tensor([900.0]), torch.randn(1, 3, 8)
    control = torch.randn(1, channels, 2, 4, 4)
    with torch.no_grad():
        expected = theirs(*inputs, control_hidden_states=control).sample
        torch.testing.assert_close(ours(*inputs, control), expected, atol=1e-4, rtol=0)


def test_a_plain_model_converts_and_anything_else_is_refused(tmp_path):
    weights = WanTransformer3DModel(**SIZES | {"num_layers": 1}).state_dict()
    source = save_as_the_authors_do(tmp_path, weights)
    (file,) = source.rglob("*.pt")

    def convert(*options):
        return dynavid_train("convert", source, "-o", tmp_path / "model", *options)

    convert(), convert("--video")
    kinds = [find_header(tmp_path / f"model/{kind}.safetensors").kind for kind in ("motion", "video")]
    assert kinds == ["motion", "video"]
    torch.save({"module": weights | {"patch_embedding.weight": torch.ones(128, 16, 1, 2, 2)}}, file)
    assert "patch_embedding.weight is [128, 16, 1, 2, 2]" in convert().refusal
    torch.save({"module": {"other": torch.ones(1)}}, file)
    assert "it lacks 'patch_embedding.weight'" in convert().refusal
    file.write_bytes(file.read_bytes()[:200])
    assert "cut short" in convert().refusal
    file.unlink()
    assert "has no mp_rank_00_model_states.pt" in convert().refusal


def test_export_rounds_only_matrices_and_keeps_a_pair_together(tmp_path, bases):
    (tmp_path / "comfy/models").mkdir(parents=True)
    files = [bases / "motion.safetensors", bases / "camera_branch.safetensors"]
    dynavid_train("export", *files, "-o", tmp_path, "--comfyui", tmp_path / "comfy", "--base-model", "me/wan")
    assert motion_stage(tmp_path, with_camera=True).base_model == "me/wan"
    weights = read_checkpoint(tmp_path / "comfy/models/diffusion_models/dynavid_motion.safetensors")[1]
    assert weights["blocks.0.ffn.0.weight"].dtype == torch.bfloat16
    assert weights["blocks.0.modulation"].dtype == weights["blocks.0.norm3.weight"].dtype == torch.float32


def test_export_neither_overwrites_other_weights_nor_makes_a_wrong_pair(tmp_path, bases):
    model = shutil.copytree(bases, tmp_path / "model")
    save_random(other := tmp_path / "other.safetensors", tiny_header("motion"), seed=9)
    before = (model / "motion.safetensors").read_bytes()
    assert "holds other weights" in dynavid_train("export", other, "-o", model).refusal
    assert "was not trained on this" in dynavid_train("export", other, "-o", model, "--replace").refusal
    assert "two were given" in dynavid_train("export", other, other, "-o", tmp_path / "new").refusal
    assert "nowhere to write" in dynavid_train("export", other).refusal
    assert "has no models folder" in dynavid_train("export", other, "--comfyui", model).refusal
    assert (model / "motion.safetensors").read_bytes() == before and not (tmp_path / "new").exists()

    (model / "camera_branch.safetensors").unlink()
    dynavid_train("export", other, "-o", model, "--replace")
    assert find_header(model / "motion.safetensors") == find_header(other)
