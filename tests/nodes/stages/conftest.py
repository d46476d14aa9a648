import numpy as np
import pytest

from dynavid_core.camera.path import CameraPath
from dynavid_core.flow.field import Flow
from support.random_models import save_random_mini

PROMPT = "a red figure does a flip in a meadow"


class Rig:
    """A graph that starts with a mini's loader and its two prompts."""

    def __init__(self, comfy, weights):
        self.graph = graph = comfy.graph()
        self.add, self.give, self.run, self.refusal = graph.add, graph.give, graph.run, graph.refusal
        self.loader = graph.add("DynaVidLoadMini", weights=weights)
        outputs = [self.loader[n] for n in range(6)]
        self.motion_model, self.video_model, clip, self.vae, self.camera_branch, self.flow_branch = outputs
        self.positive = graph.add("CLIPTextEncode", clip=clip, text=PROMPT)
        self.prompts = {
            "positive": self.positive,
            "negative": graph.add("CLIPTextEncode", clip=clip, text=""),
        }

    def stage_1(self, **inputs):
        stock = {"model": self.motion_model, "vae": self.vae, **self.prompts}
        return self.add("DynaVidMotionGen", **stock | inputs)

    def stage_2(self, flow, **inputs):
        stock = {"model": self.video_model, "vae": self.vae, "flow_branch": self.flow_branch, **self.prompts}
        return self.add("FlowGuidedVideo", flow=flow, **stock | inputs)

    def apply(self, **inputs):
        stock = {"model": self.video_model, "vae": self.vae, "branch": self.flow_branch}
        return self.add("DynaVidApplyBranch", **stock | inputs)

    def ksampler(self, model, latent, **inputs):
        settings = {"steps": 4, "cfg": 2.0, "seed": 42, "sampler_name": "euler", "scheduler": "simple"}
        return self.add("KSampler", model=model, latent_image=latent, **self.prompts | settings | inputs)

    def latents(self, *outputs):
        return [latent["samples"] for latent in self.run(*outputs).values]

    def pan(self, speed, frames=9, height=64, width=64, fps=12):
        """A flow that moves right at one speed, or at one speed per field."""
        vectors = np.zeros((frames - 1, height, width, 2), np.float32)
        vectors[..., 0] = np.reshape(speed, (-1, 1, 1))
        return self.give(Flow(vectors, fps))

    def truck(self, distance):
        poses = np.tile(np.eye(4), (2, 1, 1))
        poses[1, 0, 3] = distance
        return self.give(CameraPath(poses, np.tile([1, 1, 0.5, 0.5], (2, 1)), np.arange(2), 4.0))


@pytest.fixture(scope="session")
def random_mini(comfy):
    """The folder of a mini with random weights, and its headers."""
    folder = comfy.models("dynavid") / "random"
    return folder, save_random_mini(folder, control_cutoff=0.7)


@pytest.fixture
def rig(comfy, random_mini):
    return Rig(comfy, "dynavid/random")


@pytest.fixture
def embedded(comfy):
    return Rig(comfy, "embedded")
