"""Precision, offloading and mini's prompts."""

import pytest
import torch
from safetensors.torch import load_file

from dynavid_core.mini.text import VOCABULARY
from dynavid_core.model.checkpoint import save_checkpoint
from support.browser import load_api_graph, press_run
from support.random_models import save_random_mini
from support.server import REPOSITORY

WORDS = [word for choices in VOCABULARY.values() for word in choices]


def test_mini_runs_its_8_bit_weights_in_float32(comfy, rig):
    headers = {name: save_random_mini(comfy.models("dynavid") / name) for name in ("compact", "widened")}
    for kind, header in headers["compact"].items():
        weights = load_file(comfy.models("dynavid") / "compact" / f"{kind}.safetensors")
        compact = {
            k: v.to(torch.float8_e4m3fn if v.ndim == 2 else torch.bfloat16) for k, v in weights.items()
        }
        for name, tensors in {
            "compact": compact,
            "widened": {k: v.float() for k, v in compact.items()},
        }.items():
            path = comfy.models("dynavid") / name / f"{kind}.safetensors"
            base = {"camera_branch": "motion", "flow_branch": "video"}.get(kind)
            base_id = base and headers[name][base].weights_id
            headers[name][kind] = save_checkpoint(
                path, tensors, header.model_copy(update={"base_id": base_id})
            )

    video = rig.stage_2(rig.stage_1(camera=rig.truck(1), camera_branch=rig.camera_branch))
    rig.loader.set(weights="dynavid/widened")
    (widened,) = rig.latents(video[1])
    rig.loader.set(weights="dynavid/compact")
    assert torch.equal(rig.latents(video[1])[0], widened)
    parts = (rig.motion_model, rig.video_model, rig.camera_branch, rig.flow_branch)
    for sizes in rig.run(*(rig.add("TestWeightBytes", holder=part) for part in parts)).values:
        assert list(sizes) == [torch.float32]


@pytest.fixture(scope="module")
def branch_file(comfy, random_mini):
    path = comfy.models("model_patches") / "random_flow.safetensors"
    path.write_bytes((random_mini[0] / "flow_branch.safetensors").read_bytes())
    return path.name


def test_an_8_bit_branch_steers_nearly_as_the_whole_one_does(rig, branch_file):
    small = rig.add("DynaVidLoadBranch", branch_name=branch_file, weight_dtype="fp8_e4m3fn")
    flow = rig.pan(3)
    stages = rig.stage_2(flow), rig.stage_2(flow, flow_branch=small), rig.stage_2(flow, flow_strength=0.0)
    whole, rounded, off = rig.latents(*(stage[1] for stage in stages))
    assert 0 < (rounded - whole).norm() < 0.05 * (off - whole).norm()
    (sizes,) = rig.run(rig.add("TestWeightBytes", holder=small)).values
    # Two blocks of eight attention matrices and two feed-forward ones.
    assert sizes[torch.float8_e4m3fn] == 2 * (8 * 32 * 32 + 2 * 32 * 48)


def test_a_branch_that_the_memory_manager_has_offloaded_gives_the_same_result(rig, branch_file):
    branch, flow = rig.add("DynaVidLoadBranch", branch_name=branch_file), rig.pan(3)
    starved = rig.add("TestOffloadBranches", model=rig.video_model)
    stages = [rig.stage_2(flow, model=model, flow_branch=branch) for model in (rig.video_model, starved)]
    assert torch.equal(*rig.latents(*(stage[1] for stage in stages)))


@pytest.mark.parametrize(
    "path",
    ["nodes/web/docs/DynaVidLoadMini.md", "workflows/mini_camera.json", "workflows/mini_text.json"],
)
def test_the_written_vocabulary_is_minis(path):
    text = (REPOSITORY / path).read_text(encoding="utf-8")
    assert all(", ".join(choices) in text for choices in VOCABULARY.values())


def test_a_stage_says_what_mini_read_and_what_it_could_have(rig):
    stage = rig.stage_1(steps=1)
    assert rig.run(stage).text(stage).endswith("Mini read: flip, red, meadow.")
    rig.positive.set(text="A cat in the PARK")
    video = rig.stage_2(stage, steps=1)
    result = rig.run(video)
    assert result.text(stage).endswith(f"meadow.\nName its action: {', '.join(VOCABULARY['action'])}.")
    assert result.text(video).endswith(f"meadow.\nName its colour: {', '.join(VOCABULARY['colour'])}.")
    for unknown in ("an astronaut on the moon", "宇航员", ""):
        rig.positive.set(text=unknown)
        assert all(word in rig.run(stage).text(stage) for word in WORDS)


def test_an_unknown_prompt_shows_the_vocabulary_with_a_stock_sampler_too(comfy, rig, page):
    rig.positive.set(text="<b>an astronaut</b>")
    latent = rig.add("Wan22ImageToVideoLatent", vae=rig.vae, width=64, height=64, length=5)
    rig.add("PreviewAny", source=rig.ksampler(rig.video_model, latent, steps=1))
    load_api_graph(page, rig.graph.prompt)
    # A toast goes away by itself, so it is read before the run is waited for.
    prompt_id = press_run(page)
    toast = page.get_by_role("alert").filter(has_text="<b>an astronaut</b>").text_content()
    assert all(word in toast for word in WORDS)
    comfy.wait(prompt_id)
