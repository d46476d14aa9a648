"""What each shortcut saves at the 5B's size, by counting, and what it costs on mini, by measuring.

Both stages run on held-out shots. Stage 1 is judged by its camera, and the video against the true render.
"""

import argparse
from dataclasses import replace

import numpy as np

from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.model.schedule import Shortcuts
from dynavid_core.model.spec import BranchSpec, TransformerSpec
from dynavid_training.evaluation.findings.control import judge_of
from dynavid_training.evaluation.held_out import FIRST_SEED
from dynavid_training.evaluation.motion_error import camera_error
from dynavid_training.mini.scenes import CLIP, plain_shot

# The branch's period, the negative pass's, and how many times smaller stage 1's sides are.
SETTINGS = ["1,1,1", "2,1,1", "1,8,1", "2,4,1", "2,8,1", "4,8,1", "1,1,2"]
WAN, BRANCH_BLOCKS = TransformerSpec(), len(BranchSpec().layers)
TOKENS, STEPS, STEPS_BEFORE_CUTOFF = 27_280, 50, (32, 39)
DECODE, ENCODE = 2011e12, 383e12


def block_operations(tokens):
    products = 6 * WAN.width + 2 * WAN.ffn_width + 2 * (tokens + WAN.text_tokens)
    return 2 * tokens * WAN.width * products


def operations(shortcuts, shrink):
    """Of both stages and the VAE, for the paper's clip under a camera."""
    span = shortcuts.guidance_span(STEPS)
    total = DECODE + (shrink > 1) * (DECODE / shrink**2 + ENCODE)
    for tokens, steered in zip((TOKENS // shrink**2, TOKENS), STEPS_BEFORE_CUTOFF, strict=True):
        base = STEPS + len(range(0, STEPS, span))
        branch = sum(len(range(0, steered, n)) for n in (shortcuts.branch_every, span))
        total += block_operations(tokens) * (WAN.layers * base + BRANCH_BLOCKS * branch)
    return total


def errors(pipeline, request, shrink, shots, judges):
    rows = []
    for seed, (shot, judge) in enumerate(zip(shots, judges, strict=True)):
        whole = replace(request, prompt=shot.caption, seed=seed, width=CLIP.width, height=CLIP.height)
        small = replace(whole, width=CLIP.width // shrink, height=CLIP.height // shrink)
        motion = pipeline.generate_motion(small, shot.camera)
        rows.append([*camera_error(motion.flow, shot.camera), *judge(pipeline.generate_video(whole, motion))])
    return np.nanmean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=24)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--steps", type=int, default=20, help="of both stages; 0 takes mini's own")
    parser.add_argument("--cfg", type=float, default=0.0, help="likewise")
    parser.add_argument("settings", nargs="*", default=SETTINGS, help="BRANCH_EVERY,GUIDANCE_EVERY,SHRINK")
    options = parser.parse_args()
    shots = [plain_shot(options.first_seed + n) for n in range(options.clips)]
    pipeline, judges = Pipeline(), [judge_of(shot) for shot in shots]
    print("| Setting | PFLOP | Rotation (deg) | Direction (deg) | Subject (px) | Background (px) |")
    print("|---" * 6 + "|")
    for setting in options.settings:
        *periods, shrink = map(int, setting.split(","))
        request = Request("", steps=options.steps, cfg=options.cfg, shortcuts=Shortcuts(*periods))
        figures = " | ".join(f"{error:.2f}" for error in errors(pipeline, request, shrink, shots, judges))
        print(f"| {setting} | {operations(request.shortcuts, shrink) / 1e15:.0f} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
