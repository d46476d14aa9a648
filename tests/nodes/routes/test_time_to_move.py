import numpy as np
import pytest
import torch

from dynavid_core.flow.field import Flow
from support.random_models import save_random_mini

PICTURE = torch.rand(1, 64, 64, 3, generator=torch.Generator().manual_seed(0))


class Shot:
    """A random mini's video model under Time-to-Move, held from noise 0.9 down to 0.6."""

    def __init__(self, comfy):
        self.graph = graph = comfy.graph()
        self.loader = loader = graph.add("DynaVidLoadMini", weights="dynavid/routes")
        text = graph.add("CLIPTextEncode", clip=loader[2], text="red")
        self.prompts = {"positive": text, "negative": text, "cfg": 1.0}
        self.node = self.guided(model=loader[1])

    def guided(self, speed=2, **inputs):
        flow = self.graph.give(Flow(np.full((8, 64, 64, 2), (speed, 0), np.float32), 12))
        stock = {"vae": self.loader[3], "flow": flow, "start_image": self.graph.give(PICTURE)}
        return self.graph.add("FlowTimeToMove", **stock | {"start_noise": 0.9, "release_noise": 0.6} | inputs)

    def sampler(self, node_type="KSampler", **inputs):
        stock = {"model": self.node, "latent_image": self.node[1], "steps": 8, "sampler_name": "euler"}
        return self.graph.add(node_type, **self.prompts | stock | {"scheduler": "simple"} | inputs)

    def custom(self, model, levels, name):
        sigmas, sampler = (
            self.graph.give(torch.tensor(levels)),
            self.graph.add("KSamplerSelect", sampler_name=name),
        )
        stock = {"model": model, "latent_image": self.node[1], "sigmas": sigmas, "sampler": sampler}
        return self.graph.add("SamplerCustom", **self.prompts | stock)

    def latents(self, *outputs):
        return [latent["samples"] for latent in self.graph.run(*outputs).values]


@pytest.fixture(scope="module")
def weights(comfy):
    save_random_mini(comfy.models("dynavid") / "routes")


@pytest.fixture
def shot(comfy, weights):
    return Shot(comfy)


def choices(comfy, name):
    return comfy.schema("KSampler")["input"]["required"][name][0]


def test_every_sampler_and_scheduler_ends_near_the_guide_and_keeps_the_start_image(comfy, shot):
    shot.node.set(release_noise=0.05)
    levels = [1, 0.7, 0.3, 0.05, 0.03, 0.01, 0]
    runs = {name: shot.custom(shot.node, levels, name) for name in choices(comfy, "sampler_name")}
    runs |= {name: shot.sampler(scheduler=name, steps=4) for name in choices(comfy, "scheduler")}
    guide, unguided, *results = shot.latents(shot.node[1], shot.sampler(model=shot.loader[1]), *runs.values())
    for name, result in zip(runs, results, strict=True):
        # The first column of cells is where the still has moved away, and is held only in part.
        assert (result - guide)[..., 1:].std() < 0.2 * (unguided - guide)[..., 1:].std(), name
        torch.testing.assert_close(result[:, :, 0], guide[:, :, 0], msg=name)


@pytest.mark.parametrize("name", ["uni_pc", "dpmpp_2m", "euler_ancestral"])
def test_after_the_window_the_stock_sampler_runs_undisturbed(shot, name):
    # With nothing to hold, the whole run is the stock one from the noised guide.
    shot.node.set(release_noise=0.9)
    ours, stock = shot.latents(
        shot.custom(shot.node, [1, 0.9, 0.6, 0.3, 0], name),
        shot.custom(shot.loader[1], [0.9, 0.6, 0.3, 0], name),
    )
    torch.testing.assert_close(ours[:, :, 1:], stock[:, :, 1:], atol=1e-4, rtol=0)


def test_only_what_the_mask_marks_is_held(shot):
    mask = torch.zeros(1, 64, 64)
    mask[:, :32] = 1
    shot.node.set(mask=shot.graph.give(mask), release_noise=0.01)
    guide, result = shot.latents(shot.node[1], shot.sampler())
    misses = (result - guide)[:, :, 1:, :, 1:]
    assert misses[..., :2, :].std() < 0.05 * misses[..., 2:, :].std()


@pytest.mark.parametrize("step", [4, 7])
def test_a_run_split_over_two_samplers_equals_one(shot, step):
    first = shot.sampler("KSamplerAdvanced", end_at_step=step, return_with_leftover_noise="enable")
    second = shot.sampler("KSamplerAdvanced", latent_image=first, start_at_step=step, add_noise="disable")
    # On levels of the schedule, so that the two halves take the same steps as the whole.
    shot.node.set(start_noise=15 / 16, release_noise=0.625)
    torch.testing.assert_close(*shot.latents(second, shot.sampler()), atol=1e-3, rtol=0)


def test_a_step_cache_skips_nothing_inside_the_window(shot):
    cache = shot.graph.add(
        "EasyCache", model=shot.node, reuse_threshold=3.0, start_percent=0.0, end_percent=1.0
    )
    half = {
        "node_type": "KSamplerAdvanced",
        "steps": 16,
        "end_at_step": 12,
        "return_with_leftover_noise": "enable",
    }
    torch.testing.assert_close(*shot.latents(shot.sampler(model=cache, **half), shot.sampler(**half)))


def test_a_schedule_that_skips_the_window_is_told_and_still_guided(comfy, shot):
    told = comfy.log.count("skips Time-to-Move's window")
    shot.latents(shot.sampler())
    assert comfy.log.count("skips Time-to-Move's window") == told
    other = shot.guided(model=shot.loader[1], speed=-2)
    right, left = shot.latents(shot.sampler(steps=1), shot.sampler(steps=1, model=other))
    assert comfy.log.count("skips Time-to-Move's window") == told + 2
    assert (right - left).abs().max() > 0.1


def test_the_guide_its_mask_and_its_coverage_are_shown(shot):
    node = shot.guided(model=shot.loader[1], speed=6)
    result = shot.graph.run(node[2], node[3], node[4])
    guide, mask, fps = result.values
    torch.testing.assert_close(guide[8, :, 48:], PICTURE[0, :, :16])
    assert mask[8, :, 48:].all() and not mask[8, :, :16].any()
    assert fps == 12
    assert f"{mask[8].mean():.0%} of its last frame" in result.text(node)


def test_wrong_wiring_is_refused(shot):
    other_size = shot.guided(model=shot.loader[1], width=32)
    assert "Connect Time-to-Move's latent" in shot.graph.refusal(shot.sampler(latent_image=other_size[1]))
    assert "misses the guide's window" in shot.graph.refusal(shot.sampler(denoise=0.1))
    assert "already follows a guide" in shot.graph.refusal(shot.guided(model=shot.node))
    assert "A video model is needed" in shot.graph.refusal(shot.guided(model=shot.loader[0]))
    unpainted = shot.graph.give(torch.zeros(1, 64, 64))
    assert "mask is empty" in shot.graph.refusal(shot.guided(model=shot.loader[1], mask=unpainted))
