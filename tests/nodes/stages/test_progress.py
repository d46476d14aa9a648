"""Progress, previews and cancel, as a client sees them."""

import numpy as np
import pytest
import torch

from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.model.checkpoint import find_header
from support.events import progress_of, watch


def test_each_stage_reports_every_step(comfy, rig):
    motion = rig.stage_1(steps=5, seed=101)
    video = rig.stage_2(motion, steps=3, speed="fast")
    rig.add("PreviewImage", images=video)
    events = watch(comfy, rig.graph.prompt)
    for node, steps in ((motion, 5), (video, 3)):
        reports = [(data["value"], data["max"]) for kind, data in events if progress_of(node)(kind, data)]
        assert sorted(set(reports)) == [(step, steps) for step in range(1, steps + 1)]


@pytest.mark.parametrize("speed", ["paper", "fast"])
def test_a_cancelled_run_leaves_nothing_behind(comfy, rig, speed):
    def estimate_and_latent():
        watched = rig.add("TestStartCounting", model=rig.video_model, vae=rig.vae)
        stage = rig.stage_2(flow, model=watched[0], speed=speed)
        counts, latent = rig.run(rig.add("TestCounts", after=stage), stage[1]).values
        return counts["memory estimate"], latent["samples"].tolist()

    flow = rig.pan(3)
    before = estimate_and_latent()
    long_run = rig.stage_2(flow, steps=1000, speed=speed)
    shown = rig.add("PreviewImage", images=long_run)
    events = watch(comfy, rig.graph.prompt, cancel=long_run)
    assert "execution_interrupted" in dict(events)
    assert dict(events)["progress"]["value"] < 1000
    del rig.graph.prompt[shown.id]
    assert estimate_and_latent() == before


@pytest.mark.parametrize("stock_sampler", [False, True])
def test_the_last_preview_is_a_middle_frame_in_minis_colours(comfy, embedded, stock_sampler):
    rig, camera = embedded, embedded.add("PluckerCamera", move="pan:40")
    applied = rig.apply(model=rig.motion_model, branch=rig.camera_branch, camera=camera)
    if stock_sampler:
        sampled = rig.ksampler(applied, applied[1], cfg=1.0)
        flow = rig.add("DynaVidLatentToFlow", latent=sampled, model=rig.motion_model, vae=rig.vae)
    else:
        flow = rig.stage_1(camera=camera, camera_branch=rig.camera_branch, steps=4, cfg=1.0)
    scale = find_header(WEIGHTS_FOLDER / "motion.safetensors").flow_scale
    drawn = rig.add("FlowToRGB", flow=flow, scale=scale)
    preview = np.asarray(dict(watch(comfy, rig.graph.prompt))["preview"]) / 255
    pictures = rig.run(drawn).values[0]
    middle = pictures[len(pictures) // 2 - 4 : len(pictures) // 2].mean(dim=(0, 1, 2))
    np.testing.assert_allclose(preview.mean(axis=(0, 1)), middle, atol=0.06)
    # Frame 0, which ComfyUI would show, is white.
    assert (torch.ones(3) - middle).max() > 0.3
