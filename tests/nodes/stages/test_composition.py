"""The control keeps working beside ComfyUI's other ways of changing a model."""

import pytest
import torch
from safetensors.torch import save_file

from dynavid_core.model.checkpoint import HEADER_KEY
from support.random_models import tiny_header


def differ(a, b):
    return (a - b).abs().max() > 1e-2


def save_lora(comfy, name, metadata):
    random = torch.Generator().manual_seed(0)
    key = "diffusion_model.blocks.1.self_attn.o"
    weights = {
        f"{key}.lora_down.weight": torch.randn(2, 32, generator=random),
        f"{key}.lora_up.weight": torch.randn(32, 2, generator=random),
    }
    save_file(weights, comfy.models("loras") / name, metadata)
    return name


def test_strength_0_changes_nothing(rig):
    applied = rig.apply(flow=rig.pan(3), strength=0.0)
    plain = rig.ksampler(rig.video_model, applied[1])
    stage = rig.stage_2(rig.pan(3), flow_strength=0.0, sampler_name="euler")
    reference, *others = rig.latents(plain, rig.ksampler(applied, applied[1]), stage[1])
    assert all(torch.equal(reference, other) for other in others)


@pytest.mark.parametrize("speed", ["paper", "fast"])
@pytest.mark.parametrize("addition", ["lora", "easycache", "start image"])
def test_the_control_and_the_addition_both_change_the_output(comfy, rig, addition, speed):
    if addition == "lora":
        name = save_lora(comfy, "style.safetensors", None)
        inputs = {"model": rig.add("LoraLoaderModelOnly", model=rig.video_model, lora_name=name)}
    elif addition == "easycache":
        inputs = {
            "model": rig.add("EasyCache", model=rig.video_model, reuse_threshold=1.0, start_percent=0.0)
        }
    else:
        inputs = {"start_image": rig.add("EmptyImage", width=100, height=70, color=0x3060C0)}
    right, left = rig.pan(3), rig.pan(-3)
    stages = [rig.stage_2(right, **inputs), rig.stage_2(left, **inputs), rig.stage_2(right)]
    both, other_flow, without = rig.latents(*(stage.set(speed=speed, steps=8)[1] for stage in stages))
    assert differ(both, other_flow)
    assert differ(both, without)


def test_a_few_step_recipe_keeps_its_own_shift(rig):
    model = rig.add("ModelSamplingSD3", model=rig.video_model, shift=8.0)
    stages = [rig.stage_2(rig.pan(v), model=model, steps=2, cfg=1.0, speed="fast") for v in (3, -3)]
    result = rig.run(*(stage[1] for stage in stages))
    assert differ(*(latent["samples"] for latent in result.values))
    assert "2 steps, cfg 1, shift 8." in result.text(stages[0])


def test_a_graph_compiled_without_the_branch_is_not_replayed_with_it(rig):
    compiled = rig.add("TestCompile", model=rig.video_model)
    flow = rig.pan(3)
    for settings in ({"flow_strength": 0.0}, {}, {"flow_strength": 0.5, "speed": "fast"}):
        stages = [rig.stage_2(flow, model=m, cfg=1.0, **settings) for m in (compiled, rig.video_model)]
        torch.testing.assert_close(*rig.latents(*(stage[1] for stage in stages)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("speed", ["paper", "fast"])
def test_each_context_window_follows_its_own_slice(rig, speed):
    windows = {"context_length": 3, "context_overlap": 0, "context_schedule": "batched", "dim": 2}
    model = rig.add("ContextWindowsManual", model=rig.video_model, causal_window_fix=False, **windows)
    # 21 frames are 6 latent frames, and the second window's three hold fields 8 to 19.
    speeds = ([3] * 20, [3] * 8 + [-3] * 12, [-3] * 8 + [3] * 12)
    stages = [rig.stage_2(rig.pan(v, frames=21), model=model, frames=21, speed=speed) for v in speeds]
    same, late_change, early_change = rig.latents(*(stage[1] for stage in stages))
    assert torch.equal(same[:, :, :3], late_change[:, :, :3])
    assert differ(same[:, :, 3:], late_change[:, :, 3:])
    assert differ(same[:, :, :3], early_change[:, :, :3])
    assert torch.equal(same[:, :, 3:], early_change[:, :, 3:])


def test_overlapping_windows_with_an_anchor_frame_take_the_control(rig):
    model = rig.add("WanContextWindowsManual", model=rig.video_model, context_length=9, context_overlap=4)
    stages = [rig.stage_2(rig.pan(v, frames=21), model=model, frames=21, steps=2) for v in (3, -3)]
    assert differ(*rig.latents(*(stage[1] for stage in stages)))


def test_masked_prompts_take_the_control_and_areas_are_refused(rig):
    masked = rig.add("ConditioningSetMask", conditioning=rig.positive, mask=rig.give(torch.ones(1, 64, 64)))
    flow = rig.pan(3)
    stages = rig.stage_2(flow, positive=masked), rig.stage_2(flow)
    torch.testing.assert_close(*rig.latents(*(stage[1] for stage in stages)), atol=1e-4, rtol=0)
    area = rig.add("ConditioningSetAreaPercentageVideo", conditioning=rig.positive, width=0.5)
    assert "Use a mask" in rig.refusal(rig.stage_2(flow, positive=area))


def test_two_branches_add_up(rig):
    flow = rig.pan(3)
    halves = rig.apply(model=rig.apply(flow=flow, strength=0.5), flow=flow, strength=0.5)
    whole = rig.apply(flow=flow)
    torch.testing.assert_close(
        *rig.latents(rig.ksampler(halves, whole[1]), rig.ksampler(whole, whole[1])), atol=1e-4, rtol=0
    )


def test_stock_nodes_take_a_batch_from_a_start_image_to_frames(rig):
    applied = rig.apply(flow=rig.pan(3))
    size = {"width": applied[2], "height": applied[3], "length": applied[4]}
    image = rig.add("EmptyImage", width=64, height=64, color=0x3060C0)
    start = rig.add("Wan22ImageToVideoLatent", vae=rig.vae, start_image=image, batch_size=2, **size)
    sampled = rig.ksampler(applied, start)
    decoded, tiled = (rig.add(node, samples=sampled, vae=rig.vae) for node in ("VAEDecode", "VAEDecodeTiled"))
    frames, tiled_frames, latent, first = rig.run(decoded, tiled, sampled, start).values
    assert frames.shape == (18, 64, 64, 3)
    assert torch.equal(frames, tiled_frames)
    torch.testing.assert_close(latent["samples"][:, :, 0], first["samples"][:, :, 0], atol=1e-4, rtol=0)


def test_stage_1_in_pieces_equals_the_stage_node(rig):
    camera = rig.truck(1.0)
    applied = rig.apply(model=rig.motion_model, branch=rig.camera_branch, camera=camera)
    sampled = rig.ksampler(applied, applied[1], sampler_name="uni_pc")
    pieces = rig.add("DynaVidLatentToFlow", latent=sampled, model=rig.motion_model, vae=rig.vae)
    whole = rig.stage_1(camera=camera, camera_branch=rig.camera_branch)
    assert torch.equal(*rig.latents(rig.stage_2(pieces)[1], rig.stage_2(whole)[1]))


def test_two_samplers_may_share_a_schedule_that_the_branch_leaves_early(rig):
    applied = rig.apply(flow=rig.pan(3), end_percent=0.3)
    shared = {"model": applied, "noise_seed": 42, "steps": 4, "cfg": 2.0, **rig.prompts}
    early = {"latent_image": applied[1], "end_at_step": 2, "return_with_leftover_noise": "enable"}
    first = rig.add("KSamplerAdvanced", **shared, **early)
    second = rig.add("KSamplerAdvanced", **shared, latent_image=first, start_at_step=2, add_noise="disable")
    torch.testing.assert_close(*rig.latents(second, rig.ksampler(applied, applied[1])), atol=1e-4, rtol=0)


def test_a_motion_lora_is_found_under_another_lora(comfy, rig, random_mini):
    header = tiny_header("motion_lora", base_id=random_mini[1]["video"].weights_id, shift=7.0)
    motion = save_lora(comfy, "motion.safetensors", {HEADER_KEY: header.model_dump_json()})
    few_step = save_lora(comfy, "few_step.safetensors", {"name": "few steps"})
    lora = rig.add("LoraLoaderModelOnly", model=rig.video_model, lora_name=motion)
    stage = rig.stage_1(model=rig.add("LoraLoaderModelOnly", model=lora, lora_name=few_step))
    assert "shift 7" in rig.run(stage).text(stage)
    lora.set(model=rig.motion_model)
    assert "trained on other weights" in rig.refusal(stage)
