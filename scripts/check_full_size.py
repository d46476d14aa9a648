"""Run the wan5b_camera workflow for one step of a small clip, on full-size random weights, on a CPU.

Both 5B transformers, both branches and the Wan2.2 VAE go through their loaders. Random embeddings
stand in for UMT5. It needs 20 GB of temporary disk and under 12 GB of memory, and says nothing of quality.
"""

import math
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from serve_comfyui import comfyui_folder

from dynavid_core.headless.transformer import build_branch, build_transformer, wan_weights
from dynavid_core.model.checkpoint import save_checkpoint
from dynavid_core.model.spec import CAMERA_CHANNELS, BranchSpec, Header

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.memory import cpu_seconds, peak_memory
from support.server import running_comfy

WIDTH, HEIGHT, FRAMES = 128, 96, 5
MEMORY_LIMIT = 12e9
# Without the cache, stage 1's transformer is freed before stage 2's is loaded.
SERVER_OPTIONS = ("--cache-none", "--fp8_e4m3fn-unet", "--bf16-vae")


def random_weights(
    shapes: Mapping[str, torch.Tensor], dtype: torch.dtype, seed: int
) -> dict[str, torch.Tensor]:
    """Matrices that keep their input's scale. Each repeats a short random run: drawing 13 billion is slow."""
    random = torch.Generator().manual_seed(seed)
    weights = {}
    for key, like in shapes.items():
        run = torch.randn(min(like.numel(), 100_003), generator=random)
        is_gain = key.endswith("gamma") or (like.ndim == 1 and key.endswith("weight"))
        run = 1 + 0.02 * run if is_gain else run / math.sqrt(like[0].numel() if like.ndim > 1 else 2500)
        repeated = run.to(dtype).view(torch.uint8).repeat(-(-like.numel() // len(run))).view(dtype)
        weights[key] = repeated[: like.numel()].view(like.shape)
    print(f"{sum(like.numel() for like in shapes.values()):>15,} parameters in {dtype}", flush=True)
    return weights


def transformer_weights(header: Header, seed: int) -> dict[str, torch.Tensor]:
    with torch.device("meta"):
        module = build_branch(header) if header.branch else build_transformer(header)
    return random_weights(wan_weights(module), torch.bfloat16 if header.branch else torch.float8_e4m3fn, seed)


def vae_weights() -> dict[str, torch.Tensor]:
    sys.path.append(str(comfyui_folder()))
    import comfy.cli_args

    comfy.cli_args.args.cpu = True
    from comfy.ldm.wan.vae2_2 import WanVAE

    with torch.device("meta"):
        vae = WanVAE(dim=160, z_dim=48, temperal_downsample=[False, True, True])
    return random_weights(vae.state_dict(), torch.bfloat16, seed=4)


def write_models(models: Path) -> None:
    """Under the names that the workflow uses. The video model has no metadata, like Wan's own file."""

    def save(name: str, header: Header, seed: int) -> Header:
        return save_checkpoint(models / f"{name}.safetensors", transformer_weights(header, seed), header)

    motion = save("diffusion_models/dynavid_motion", Header(kind="motion"), 0)
    rays = BranchSpec(control_channels=CAMERA_CHANNELS)
    camera = Header(
        kind="camera_branch", branch=rays, base_id=motion.weights_id, shift=15, control_cutoff=0.9
    )
    save("model_patches/dynavid_camera_branch", camera, 1)
    save("model_patches/dynavid_flow_branch", Header(kind="flow_branch", branch=BranchSpec()), 2)
    stock = models / "diffusion_models" / "wan2.2_ti2v_5B_fp16.safetensors"
    save_file(transformer_weights(Header(kind="video"), 3), stock)
    (models / "vae").mkdir()
    save_file(vae_weights(), models / "vae" / "wan2.2_vae.safetensors")


def run_workflow(comfy: Any) -> None:
    comfy.patience_s = 3600
    graph = comfy.graph("wan5b_camera")
    text = torch.randn(2, 1, 512, 4096, generator=torch.Generator().manual_seed(0))
    prompts = {"positive": graph.give([[text[0], {}]]), "negative": graph.give([[text[1], {}]])}
    shared = {"steps": 1, "cfg": 1.0, **prompts}
    motion = graph.find("DynaVidMotionGen").set(width=WIDTH, height=HEIGHT, frames=FRAMES, **shared)
    image = graph.add("EmptyImage", width=WIDTH, height=HEIGHT, color=0x3060C0)
    video = graph.find("FlowGuidedVideo").set(start_image=image, **shared)
    unguided = graph.add("FlowGuidedVideo", **video.inputs | {"flow_strength": 0.0})
    loader = graph.find("Load video model")
    loader.set(unet_name=graph.add("TestAfter", value=loader.inputs["unet_name"], after=motion))

    result = graph.run(motion, video[1], unguided[1])
    flow, guided_latent, unguided_latent = result.values
    frames, fps = result.video(graph.find("SaveVideo"))
    effect = (guided_latent["samples"] - unguided_latent["samples"]).abs().mean()
    print(result.text(motion), result.text(video), sep="\n")
    print(f"The flow branch moves the latent by {effect:.3f} on average.")
    assert flow.vectors.shape == (FRAMES - 1, HEIGHT, WIDTH, 2) and np.abs(flow.vectors).max() > 0
    assert (frames.shape, fps) == ((FRAMES, HEIGHT, WIDTH, 3), 24)
    assert effect > 0.01
    for complaint in ("unet missing", "unet unexpected", "Missing VAE keys"):
        assert complaint not in comfy.log, comfy.log


def main() -> None:
    with tempfile.TemporaryDirectory() as base:
        # In a process of its own, which gives all of its memory back.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_models, Path(base) / "models").result()
        with running_comfy(Path(base), *SERVER_OPTIONS) as comfy, peak_memory(comfy, MEMORY_LIMIT) as peak:
            run_workflow(comfy)
            print(f"Passed in {cpu_seconds(comfy):.0f} s of CPU time and {peak.bytes / 1e9:.1f} GB.")


if __name__ == "__main__":
    main()
