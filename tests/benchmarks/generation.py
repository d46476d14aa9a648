"""Both stages on a narrow model of the real depth, by our pipeline and by the paper's recipe."""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from diffusers import WanVACETransformer3DModel

from dynavid_core.camera.moves import parse_move
from dynavid_core.headless.model_folder import motion_stage, video_stage
from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.headless.sampling import paper_scheduler, seeded_noise
from dynavid_core.headless.transformer import diffusers_config, load_module
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.mini.text import MiniTextEncoder
from dynavid_core.model.checkpoint import read_checkpoint
from dynavid_core.model.key_names import to_diffusers
from dynavid_core.model.signals import fit_camera
from dynavid_core.model.spec import BranchSpec
from support.random_models import TINY, save_random, save_random_mini, tiny_header

PROMPT, CAMERA = "a red flip", parse_move("orbit:90", 41, 12)
# One of the 5B's heads, with its proportions, on 2,112 tokens.
NARROW = TINY.model_copy(update={"width": 128, "heads": 1, "ffn_width": 592, "layers": 30})
SETTINGS = {"width": 512, "height": 384, "frames": 41, "cfg": 5.0}
BRANCHES = {
    "camera_branch": ("motion", BranchSpec(control_channels=16), {"shift": 15.0, "control_cutoff": 0.9}),
    "flow_branch": ("video", BranchSpec(), {"shift": 5.0, "control_cutoff": 0.6}),
}


def save_models(folder, steps):
    bases = save_random_mini(folder, transformer=NARROW, steps=steps, **SETTINGS)
    for kind, (base, branch, recipe) in BRANCHES.items():
        settings = SETTINGS | recipe | {"steps": steps, "base_id": bases[base].weights_id}
        save_random(
            folder / f"{kind}.safetensors", tiny_header(kind, transformer=NARROW, branch=branch, **settings)
        )


def ours(folder, shortcuts):
    pipeline, request = Pipeline(folder, torch.device("cpu")), Request(PROMPT, shortcuts=shortcuts)
    return pipeline.generate_video(request, pipeline.generate_motion(request, CAMERA))


@torch.no_grad()
def peer(folder):
    """Unlike the authors' code, it encodes the camera only once, which favours the peer."""
    first = motion_stage(folder, with_camera=True)
    clip, encoder = first.header.clip(), load_module(first.branch_path)[1].camera_encoder
    rays = encoder.encode_path(fit_camera(CAMERA, first.header, clip), clip, "cpu", torch.float32)
    latent = peer_stage(video_stage(folder), peer_stage(first, rays[None]))
    return MiniCodec.load(folder / CODEC_FILE).decode(latent[0]).numpy()


def peer_stage(stage, control):
    header, spec = stage.header, stage.header.branch
    model = WanVACETransformer3DModel(
        **diffusers_config(NARROW), vace_layers=spec.layers, vace_in_channels=spec.control_channels
    )
    weights = read_checkpoint(stage.model_path)[1] | read_checkpoint(stage.branch_path)[1]
    model.load_state_dict(
        {to_diffusers(key, vace_class=True): w for key, w in weights.items() if "camera_encoder" not in key}
    )
    texts = [MiniTextEncoder().encode(prompt)[None] for prompt in ("", PROMPT)]
    latents = seeded_noise((1, *header.clip().latent_shape), Request(PROMPT).seed)
    scheduler = paper_scheduler(header.shift, header.steps)
    for timestep in scheduler.timesteps:
        scales = torch.full((len(spec.layers),), float(timestep / 1000 >= header.control_cutoff))
        steering = {"control_hidden_states": control, "control_hidden_states_scale": scales}
        negative, positive = (model(latents, timestep[None], text, **steering).sample for text in texts)
        latents = scheduler.step(negative + header.cfg * (positive - negative), timestep, latents).prev_sample
    return latents


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def race(shortcuts, steps):
    """Our CPU seconds, the peer's, and the largest difference between the two videos. Loading counts."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        save_models(folder := Path(name), steps)
        (our_seconds, our_video), (peer_seconds, peer_video) = (
            timed(ours, folder, shortcuts),
            timed(peer, folder),
        )
    return our_seconds, peer_seconds, float(np.abs(our_video - peer_video).max())
