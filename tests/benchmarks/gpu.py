"""Times sampling and training at the 5B's real size, on random weights, and writes out/gpu.json.

python tests/benchmarks/gpu.py                   a GPU, 64 GB of RAM and 30 GB of temporary disk
python tests/benchmarks/gpu.py --small           the same code on a narrow model, which a CPU can run
python tests/benchmarks/gpu.py sampling          or only these parts: `sampling`, and recipes by name
"""

import argparse
import gc
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
from training_step import random_trainer, resized, vace_twin

from dynavid_core.headless.base_model import best_device, compute_dtype
from dynavid_core.headless.sampling import Conditions, paper_scheduler, sample_latent
from dynavid_core.headless.transformer import ControlledTransformer, build_branch, build_transformer
from dynavid_core.model.schedule import SHORTCUTS, TIMESTEPS
from dynavid_training.config import read_config
from dynavid_training.dry_run import count_needs

STAGES = {"stage 1": "improved/d_camera_branch", "stage 2": "improved/e_flow_branch"}
# B, D and the curated baseline cost what A and C do.
RECIPES = [
    *(f"{family}/{run}" for family in ("paper", "improved") for run in ("c_camera_branch", "e_flow_branch")),
    *("paper/a_motion", "24gb/motion_lora", "24gb/camera_branch", "24gb/flow_branch"),
]
SMALL = {"width": 128, "height": 64, "frames": 5}
SMALL["transformer"] = {"width": 32, "heads": 2, "ffn_width": 64, "text_width": 16, "text_tokens": 8}
DEVICE = best_device()
ON_GPU = DEVICE.type != "cpu"


def timed(work):
    """Seconds, and the device's peak in GiB. The CPU keeps no such figure."""
    if ON_GPU:
        torch.accelerator.synchronize()
        torch.accelerator.reset_peak_memory_stats()
    start = time.perf_counter()
    work()
    if ON_GPU:
        torch.accelerator.synchronize()
    return time.perf_counter() - start, torch.accelerator.max_memory_reserved() / 2**30 if ON_GPU else None


@torch.no_grad()
def time_sampling(header, steps):
    """A whole schedule's time over its steps, because the cut-off and the shortcuts differ by step."""
    dtype, spec = compute_dtype(DEVICE), header.transformer
    with DEVICE:
        model = ControlledTransformer(build_transformer(header), build_branch(header)).eval()
    for name, parameter in model.named_parameters():
        if not any(precise in name for precise in model.base._keep_in_fp32_modules):
            parameter.data = parameter.data.to(dtype)
    twin = vace_twin(model)
    texts = torch.randn(2, 1, spec.text_tokens, spec.text_width, device=DEVICE, dtype=dtype)

    def inputs(clip):
        control = torch.randn(1, header.branch.control_channels, *clip.latent_shape[1:], device=DEVICE)
        return torch.randn(1, *clip.latent_shape, device=DEVICE), control.to(dtype)

    def ours(shortcuts, count):
        noise, control = inputs(header.trained_clip)
        conditions = Conditions(*texts, header.cfg, control, header.control_cutoff)
        sample_latent(model, noise, conditions, paper_scheduler(header.shift, count), shortcuts)

    def peer(count):
        (latents, control), scheduler = inputs(header.trained_clip), paper_scheduler(header.shift, count)
        for timestep in scheduler.timesteps:
            is_on = timestep / TIMESTEPS >= header.control_cutoff
            scales = control.new_full((len(header.branch.layers),), float(is_on))
            run = partial(twin, control_hidden_states=control, control_hidden_states_scale=scales)
            positive, negative = (run(latents.to(dtype), timestep[None].to(DEVICE), t).sample for t in texts)
            latents = scheduler.step(negative.lerp(positive, header.cfg).float(), timestep, latents)[0]

    peer_s = None
    for name, sample in {"peer": peer, **{k: partial(ours, v) for k, v in SHORTCUTS.items()}}.items():
        sample(1)
        release_memory()
        seconds, peak = timed(partial(sample, steps))
        peer_s = peer_s or seconds
        yield {"mode": name, "step_s": seconds / steps, "ratio": peer_s / seconds, "peak_gib": peak}


def time_training(config, folder):
    """A step of two clips, so that the second pass runs beside the first one's gradients, as in real runs."""
    calculated = count_needs(config).gpu_bytes() / 2**30
    try:
        trainer = random_trainer(config, folder, DEVICE, batch_size=2, **costliest(config))
        batches = trainer.batches(next(trainer.plan.steps()))
        trainer.step(batches[:1])
        seconds, peak = timed(partial(trainer.step, batches))
    except torch.OutOfMemoryError:
        return {"result": "out of memory on one device", "calculated_gib": calculated}
    step_s = seconds / 2 * config.batch_size
    return {"clip_s": seconds / 2, "step_s": step_s, "peak_gib": peak, "calculated_gib": calculated}


def costliest(config):
    return {"first_frame_share": 1.0} if config.first_frame_share else {}


def release_memory():
    gc.collect()
    if ON_GPU:
        torch.accelerator.empty_cache()


def measurements(parts, small, steps):
    with tempfile.TemporaryDirectory() as folder:
        for part in parts:
            for name, recipe in (STAGES if part == "sampling" else {part: part}).items():
                config = resized(read_config(Path(recipe)), **SMALL if small else {})
                if part == "sampling":
                    yield from ({"name": name, **row} for row in time_sampling(config.model, steps))
                else:
                    yield {"name": name, **time_training(config, Path(folder))}
                release_memory()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["sampling", *RECIPES])
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--steps", type=int, default=10, help="of each sampling run")
    parser.add_argument("--output", type=Path, default=Path("out/gpu.json"))
    options = parser.parse_args()
    if not (ON_GPU or options.small):
        parser.error("There is no GPU. --small runs the same code on the CPU.")
    device = torch.cuda.get_device_name() if DEVICE.type == "cuda" else DEVICE.type
    report = {"device": device, "torch": torch.__version__, "small": options.small, "rows": []}
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for row in measurements(options.parts, options.small, options.steps):
        shown = (f"{k} {v:.3g}" if isinstance(v, float) else v for k, v in row.items() if v is not None)
        print(*shown, sep="  ", flush=True)
        report["rows"].append(row)
        options.output.write_text(json.dumps(report, indent=2), encoding="utf-8")


if __name__ == "__main__":
    main()
