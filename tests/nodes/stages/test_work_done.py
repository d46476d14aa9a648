"""What sampling skips, counted in the server. The random mini has 3 base blocks and 2 in its flow branch."""

import math

import numpy as np
import pytest
import torch

from dynavid_core.flow.field import Flow
from dynavid_core.model.schedule import SHORTCUTS, shifted
from support.random_models import save_random_mini

STEPS = 10
STEPS_BEFORE_CUTOFF = int((shifted(torch.linspace(1, 0, STEPS + 1), 5.0) >= 0.7).sum())


def count(rig, build, model=None):
    """`build` gets the watched model and VAE as inputs, and returns the last node."""
    watch = rig.add("TestStartCounting", model=model or rig.video_model, vae=rig.vae)
    return rig.run(rig.add("TestCounts", after=build(model=watch[0], vae=watch[1]))).values[0]


def count_stage_2(rig, **inputs):
    return count(
        rig, lambda **own: rig.stage_2(rig.pan(3), steps=STEPS, sampler_name="euler", **own, **inputs)
    )


def test_the_branch_stops_at_its_cutoff_and_is_in_comfyuis_estimate(rig):
    on, off = count_stage_2(rig), count_stage_2(rig, flow_strength=0.0)
    assert on["base blocks"] == off["base blocks"] == 3 * 2 * STEPS
    assert on["branch blocks"] == 2 * 2 * STEPS_BEFORE_CUTOFF < 2 * 2 * STEPS
    assert (off["branch blocks"], off["encode"]) == (0, 0)
    assert (on["managed models"], off["managed models"]) == (1, 0)
    assert (
        count_stage_2(rig, speed="fast")["memory estimate"] > on["memory estimate"] > off["memory estimate"]
    )


def test_fast_does_the_work_that_the_shortcuts_describe(rig):
    fast, counts = SHORTCUTS["fast"], count_stage_2(rig, speed="fast")
    negative, steered = range(0, STEPS, fast.guidance_span(STEPS)), range(STEPS_BEFORE_CUTOFF)
    assert counts["base blocks"] == 3 * (STEPS + len(negative))
    assert counts["branch blocks"] == 2 * len(
        [*steered[:: fast.branch_every], *steered[:: fast.guidance_span(STEPS)]]
    )


def test_start_and_end_choose_the_steps(rig):
    def build(**own):
        applied = rig.apply(flow=rig.pan(3), start_percent=0.2, end_percent=0.85, use_cutoff=False, **own)
        return rig.ksampler(applied, applied[1], steps=STEPS, cfg=1.0)

    assert count(rig, build)["branch blocks"] == 2 * len(range(2, 9))


def test_the_camera_is_encoded_once_and_nothing_is_decoded(rig):
    camera = {"camera": rig.truck(1.0), "camera_branch": rig.camera_branch}
    counts = count(rig, lambda **own: rig.stage_1(**own, **camera), rig.motion_model)
    assert (counts["camera frames"], counts["decode"]) == (9, 0)


@pytest.mark.parametrize("frames", [0, 5])
def test_an_unedited_flow_reaches_stage_2_as_its_latent(rig, frames):
    def build(model, vae):
        return rig.stage_2(rig.stage_1(vae=vae), model=model, vae=vae, frames=frames)

    counts = count(rig, build)
    assert (counts["encode"], counts["decode"]) == (0, 1)


def test_a_latent_in_another_colour_scale_is_drawn_again(comfy, rig):
    save_random_mini(comfy.models("dynavid") / "rescaled", flow_scale=9.0)
    other = rig.add("DynaVidLoadMini", weights="dynavid/rescaled")
    motion = rig.stage_1(model=other[0])
    vectors = rig.give(rig.run(motion).values[0])
    assert torch.equal(*rig.latents(rig.stage_2(motion)[1], rig.stage_2(vectors)[1]))


def test_stage_2_keeps_the_size_and_length_that_stage_1_was_asked_for(rig):
    assert rig.run(rig.stage_2(rig.stage_1(width=96, frames=13))).values[0].shape == (13, 64, 96, 3)


def test_easycache_skips_steps_in_fast_too(rig):
    eager = rig.add(
        "EasyCache", model=rig.motion_model, reuse_threshold=3.0, start_percent=0.0, end_percent=1.0
    )
    settings = {"steps": 20, "speed": "fast", "sampler_name": "euler"}
    counts = count(rig, lambda **own: rig.stage_1(**own, **settings), eager)
    assert counts["base blocks"] < 3 * 20 / 2


def test_no_run_keeps_the_values_of_an_earlier_one(rig):
    motion = rig.stage_1(camera=rig.truck(1.0), camera_branch=rig.camera_branch, speed="fast")
    alive = rig.add("TestLiveObjects", after=rig.stage_2(motion, speed="fast"))
    counts = []
    for seed in range(3):
        motion.set(seed=seed)
        counts += rig.run(alive).values
    assert counts[1] == counts[2]
    assert counts[2]["LatentMotion"] == 1


def test_a_flow_is_decoded_once_for_all_who_need_its_vectors(rig):
    def build(model, vae):
        flow = rig.stage_1(vae=vae)
        lower = rig.stage_2(flow, model=model, vae=vae, height=32)
        return rig.stage_2(flow, model=model, vae=vae, width=32, start_image=lower)

    assert count(rig, build)["decode"] == 1 + 2


def test_a_half_size_motion_drives_a_whole_size_video(rig):
    motion = rig.stage_1(width=64, height=32)
    assert rig.run(rig.stage_2(motion, width=128, height=64)).values[0].shape == (9, 64, 128, 3)


def test_the_default_cache_knows_what_a_flow_weighs(rig):
    flow = Flow(np.zeros((4, 50, 60, 2)), depth=np.ones((5, 50, 60)))
    (weight,) = rig.run(rig.add("TestCacheWeight", value=rig.give(flow))).values
    assert math.floor(weight) == flow.vectors.nbytes + flow.depth.nbytes
