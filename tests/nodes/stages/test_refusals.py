"""A graph that cannot work gets one sentence, and a remedy, before any sampling."""

import pytest
import torch
from safetensors.torch import load_file, save_file

from dynavid_core.model.checkpoint import save_checkpoint
from support.random_models import TINY, save_random, tiny_header


@pytest.fixture(scope="module")
def files(comfy, random_mini):
    folder, headers = random_mini
    models, branches = comfy.models("diffusion_models"), comfy.models("model_patches")
    save_random(models / "other_motion.safetensors", tiny_header("motion"), seed=9)
    save_random(models / "wan_motion.safetensors", tiny_header("motion", codec="wan2.2"))
    sizes = '{"transformer": {"num_heads": 2, "text_dim": 16, "freq_dim": 32}}'
    save_file(load_file(models / "other_motion.safetensors"), models / "stock.safetensors", {"config": sizes})
    wide = TINY.model_copy(update={"width": 64})
    save_random(branches / "wide.safetensors", tiny_header("flow_branch", transformer=wide))
    weights = load_file(folder / "flow_branch.safetensors")
    del weights["vace_blocks.1.after_proj.bias"]
    save_checkpoint(branches / "holed.safetensors", weights, headers["flow_branch"])
    (branches / "cut.safetensors").write_bytes((folder / "flow_branch.safetensors").read_bytes()[:20_000])
    (branches / "motion.safetensors").write_bytes((folder / "motion.safetensors").read_bytes())


def model(rig, name):
    return rig.add("UNETLoader", unet_name=f"{name}.safetensors")


def branch(rig, name):
    return rig.add("DynaVidLoadBranch", branch_name=f"{name}.safetensors")


def sampled_at_another_size(rig):
    applied = rig.apply(flow=rig.pan(1))
    return rig.ksampler(
        applied, rig.add("Wan22ImageToVideoLatent", vae=rig.vae, width=96, height=64, length=9)
    )


def sampled_below_the_cutoff(rig):
    applied = rig.apply(flow=rig.pan(1))
    return rig.ksampler(applied, applied[1], denoise=0.2)


def as_flow(rig, latent_shape, **inputs):
    latent = rig.give({"samples": torch.zeros(latent_shape)})
    return rig.add(
        "DynaVidLatentToFlow", **{"latent": latent, "model": rig.motion_model, "vae": rig.vae} | inputs
    )


CASES = {
    "a stock model, which draws pictures": lambda r: r.stage_1(model=model(r, "stock")),
    "but was given a video model": lambda r: r.stage_1(model=r.video_model),
    "the motion model belongs to stage 1": lambda r: r.stage_2(r.pan(1), model=r.motion_model),
    "not on the stock base model": lambda r: r.stage_2(r.pan(1), model=model(r, "stock")),
    "camera branch was trained on the model with id": lambda r: r.stage_1(
        model=model(r, "other_motion"), camera=r.truck(1), camera_branch=r.camera_branch
    ),
    "needs a model with 3 layers of width 64": lambda r: r.stage_2(
        r.pan(1), model=model(r, "stock"), flow_branch=branch(r, "wide")
    ),
    "needs the Wan2.2 VAE, but was given mini's": lambda r: r.stage_1(model=model(r, "wan_motion")),
    "needs mini's VAE, but was given a 3-channel VAE": lambda r: r.stage_2(
        r.pan(1), vae=r.add("VAELoader", vae_name="pixel_space")
    ),
    "A camera branch is needed here": lambda r: r.stage_1(camera=r.truck(1), camera_branch=r.flow_branch),
    "A flow branch is needed here": lambda r: r.stage_2(r.pan(1), flow_branch=r.camera_branch),
    "but this is a flow branch": lambda r: r.apply(camera=r.truck(1))[1],
    "A camera needs its branch": lambda r: r.stage_1(camera=r.truck(1)),
    "Connect one control": lambda r: r.apply()[1],
    "start_percent 0.5 is past": lambda r: r.apply(flow=r.pan(1), start_percent=0.5, end_percent=0.5)[1],
    "start_percent 0.9 is past": lambda r: r.apply(flow=r.pan(1), start_percent=0.9)[1],
    "Use 64 or 96": lambda r: r.stage_1(width=80),
    "Use 5 or 9": lambda r: r.stage_2(r.pan(1), frames=8),
    "above the limit": lambda r: r.stage_1(width=8192, height=8192, frames=9997),
    "The motion lasts 9 frames": lambda r: r.stage_2(r.pan(1), frames=13),
    "The latent is 96x64 with 9 frames, but the control is 64x64": sampled_at_another_size,
    "none of these steps, from noise level 0.56": sampled_below_the_cutoff,
    "Latent From Batch": lambda r: as_flow(r, (2, 48, 3, 4, 4)),
    "or motion LoRA, but was given a video": lambda r: as_flow(r, (1, 48, 3, 4, 4), model=r.video_model),
    "encoded for another model": lambda r: r.stage_1(negative=r.give([[torch.zeros(1, 77, 768), {}]])),
    "after_proj.bias is missing": lambda r: branch(r, "holed"),
    "not a whole safetensors file": lambda r: branch(r, "cut"),
    "is a motion model. Choose a camera branch": lambda r: branch(r, "motion"),
}


@pytest.mark.parametrize("sentence", CASES)
def test_refusal(rig, files, sentence):
    message = rig.refusal(CASES[sentence](rig))
    assert sentence in message
    assert "\n" not in message


def test_a_converted_model_takes_the_settings_of_its_original(rig, files):
    original = "diffusion_models/other_motion.safetensors"
    declared = rig.add("DynaVidModelSettings", model=model(rig, "stock"), original=original)
    converted, exported = rig.run(
        rig.stage_1(model=declared), rig.stage_1(model=model(rig, "other_motion"))
    ).values
    assert (converted.vectors == exported.vectors).all()
    declared.set(original="diffusion_models/stock.safetensors")
    assert "is not a DynaVid model" in rig.refusal(rig.stage_1(model=declared))
