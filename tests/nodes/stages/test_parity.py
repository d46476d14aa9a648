"""ComfyUI's path against diffusers', with non-zero random weights."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from diffusers import FlowMatchEulerDiscreteScheduler, WanVACETransformer3DModel

from dynavid_core.flow.field import Flow
from dynavid_core.headless.sampling import Conditions, sample_latent, seeded_noise
from dynavid_core.headless.transformer import ControlledTransformer, diffusers_config, load_module
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.mini.text import MiniTextEncoder
from dynavid_core.model.key_names import to_diffusers
from dynavid_core.model.schedule import SHORTCUTS, shifted
from dynavid_core.model.signals import fit_camera, flow_pictures
from dynavid_core.model.spec import BranchSpec
from support.random_models import TINY, save_random, save_random_mini, tiny_header

DEEP = TINY.model_copy(update={"layers": 30})
FLOW = Flow(np.random.default_rng(0).normal(size=(8, 64, 96, 2)), fps=12)
SHAPE = (1, 48, 3, 4, 6)
TEXTS = [MiniTextEncoder().encode(text)[None] for text in ("a red figure does a flip in a meadow", "")]


@pytest.fixture(scope="module")
def deep(comfy):
    """The 5B's depth, 30 layers and 10 branch blocks, in files for the loaders and in diffusers' class."""
    base_path = comfy.models("diffusion_models") / "deep.safetensors"
    base, weights = save_random(base_path, tiny_header("video", transformer=DEEP))
    header = tiny_header(
        "flow_branch", transformer=DEEP, branch=BranchSpec(), base_id=base.weights_id, width=96
    )
    _, branch_weights = save_random(comfy.models("model_patches") / "deep.safetensors", header, seed=1)
    vace = WanVACETransformer3DModel(
        **diffusers_config(DEEP), vace_layers=list(range(0, 30, 3)), vace_in_channels=48
    )
    vace.load_state_dict({to_diffusers(k, vace_class=True): v for k, v in (weights | branch_weights).items()})
    return header, vace.eval()


def normalised(rig, latent):
    """What the transformer sees of a LATENT: ComfyUI keeps latents at the VAE's own scale."""
    (samples,) = rig.latents(rig.add("TestNormalise", model=rig.video_model, latent=latent))
    return samples


def control_of(folder, header):
    return MiniCodec.load(folder / CODEC_FILE).encode(flow_pictures(FLOW, header))[None]


@pytest.mark.parametrize(("steps", "cfg", "strength"), [(1, 1.0, 1.0), (4, 3.0, 0.7)], ids=["pass", "run"])
@torch.no_grad()
def test_a_stock_sampler_equals_diffusers_vace_class(rig, random_mini, deep, steps, cfg, strength):
    header, vace = deep
    model = rig.add("UNETLoader", unet_name="deep.safetensors")
    branch = rig.add("DynaVidLoadBranch", branch_name="deep.safetensors")
    applied = rig.apply(model=model, branch=branch, flow=rig.give(FLOW), strength=strength)
    ours = normalised(rig, rig.ksampler(applied, applied[1], steps=steps, cfg=cfg))

    def euler_run(scale):
        control = {
            "control_hidden_states": control_of(random_mini[0], header),
            "control_hidden_states_scale": torch.full((10,), scale),
        }
        latents, sigmas = seeded_noise(SHAPE, 42), shifted(torch.linspace(1, 0, steps + 1), header.shift)
        for sigma, following in pairwise(sigmas):
            positive, negative = (vace(latents, 1000 * sigma[None], t, **control).sample for t in TEXTS)
            latents = latents + (following - sigma) * torch.lerp(negative, positive, cfg)
        return latents

    torch.testing.assert_close(ours, euler_run(strength), atol=1e-4, rtol=0)
    assert (ours - euler_run(0.0)).abs().max() > 0.1


@pytest.fixture(scope="module")
def coded_mini(comfy):
    """Mini's departures from Wan: a patch of 1, and the position code."""
    folder = comfy.models("dynavid") / "coded"
    spec = TINY.model_copy(update={"patch": 1, "position_code": True})
    return folder, save_random_mini(folder, transformer=spec, width=96, steps=5, control_cutoff=0.7)


def headless_euler_run(folder, base, branch, speed, **conditions):
    _, transformer = load_module(folder / f"{base}.safetensors")
    header, module = load_module(folder / f"{branch}.safetensors")
    scheduler = FlowMatchEulerDiscreteScheduler(shift=header.shift)
    scheduler.set_timesteps(sigmas=np.linspace(1, 0, header.steps + 1)[:-1])
    steering = Conditions(*TEXTS, header.cfg, control_cutoff=header.control_cutoff, **conditions)
    model = ControlledTransformer(transformer, module)
    return sample_latent(model, seeded_noise(SHAPE, 42), steering, scheduler, SHORTCUTS[speed])


@pytest.mark.parametrize(("speed", "with_image"), [("paper", False), ("paper", True), ("fast", False)])
def test_stage_2_equals_the_headless_sampler(rig, coded_mini, speed, with_image):
    folder, headers = coded_mini
    rig.loader.set(weights="dynavid/coded")
    stage = rig.stage_2(rig.give(FLOW), sampler_name="euler", speed=speed)
    conditions = {"control": control_of(folder, headers["flow_branch"])}
    if with_image:
        image = torch.rand(1, 64, 96, 3, generator=torch.Generator().manual_seed(0))
        stage.set(start_image=rig.give(image))
        conditions["first_latent"] = MiniCodec.load(folder / CODEC_FILE).encode(image)[None]
    theirs = headless_euler_run(folder, "video", "flow_branch", speed, **conditions)
    torch.testing.assert_close(normalised(rig, stage[1]), theirs, atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_camera_equals_the_headless_sampler(rig, coded_mini):
    folder, _ = coded_mini
    rig.loader.set(weights="dynavid/coded")
    camera = rig.truck(1.0)
    applied = rig.apply(model=rig.motion_model, branch=rig.camera_branch, camera=camera)
    ours = normalised(rig, rig.ksampler(applied, applied[1], steps=5))
    header, branch = load_module(folder / "camera_branch.safetensors")
    fitted = fit_camera(rig.run(camera).values[0], header, header.trained_clip)
    control = branch.camera_encoder.encode_path(fitted, header.trained_clip, "cpu", torch.float32)[None]
    theirs = headless_euler_run(folder, "motion", "camera_branch", "paper", control=control)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
