"""What each shortcut saves at the 5B's size, by counting, and what it costs on mini, by measuring.

Both stages run on held-out shots. Stage 1 is judged by its camera, and the video against the true render.
"""

import argparse

import numpy as np

from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.model.schedule import Shortcuts
from dynavid_core.model.spec import BranchSpec, TransformerSpec
from dynavid_training.evaluation.findings.control import judge_of
from dynavid_training.evaluation.held_out import FIRST_SEED
from dynavid_training.evaluation.motion_error import camera_error
from dynavid_training.mini.scenes import plain_shot

SETTINGS = {
    "None": Shortcuts(),
    "CFG in the first 40% of steps": Shortcuts(cfg_share=0.4),
    "One branch pass for both CFG passes": Shortcuts(share_branch=True),
    "The branch at every second step": Shortcuts(branch_every=2),
    "Stage 1 at half size": Shortcuts(half_size_motion=True),
    "The first three": Shortcuts(0.4, True, 2, False),
    "All four": Shortcuts(0.4, True, 2, True),
    "CFG in 75%, the branch at every fourth step": Shortcuts(0.75, branch_every=4),
    "CFG in 75%, the branch at every second step": Shortcuts(0.75, branch_every=2),
}
WAN, BRANCH_BLOCKS = TransformerSpec(), len(BranchSpec().layers)
TOKENS, STEPS, STEPS_BEFORE_CUTOFF = 27_280, 50, (32, 39)
DECODE, ENCODE = 2011e12, 383e12


def block_operations(tokens):
    products = 6 * WAN.width + 2 * WAN.ffn_width + 2 * (tokens + WAN.text_tokens)
    return 2 * tokens * WAN.width * products


def operations(shortcuts):
    """Of both stages and the VAE, for the paper's clip under a camera."""
    total = DECODE + shortcuts.half_size_motion * (DECODE / 4 + ENCODE)
    sizes = (TOKENS // 4 if shortcuts.half_size_motion else TOKENS, TOKENS)
    for tokens, steered in zip(sizes, STEPS_BEFORE_CUTOFF, strict=True):
        passes = [1 + shortcuts.uses_cfg(step, STEPS) for step in range(STEPS)]
        asked = passes[: steered : shortcuts.branch_every]
        branch_passes = len(asked) if shortcuts.share_branch else sum(asked)
        total += block_operations(tokens) * (WAN.layers * sum(passes) + BRANCH_BLOCKS * branch_passes)
    return total


def errors(pipeline, shortcuts, shots, judges):
    rows = []
    for seed, (shot, judge) in enumerate(zip(shots, judges, strict=True)):
        request = Request(shot.caption, seed, shortcuts=shortcuts)
        motion = pipeline.generate_motion(request, shot.camera)
        rotation = camera_error(motion.flow, shot.camera).rotation_deg
        rows.append([rotation, *judge(pipeline.generate_video(request, motion))])
    return np.nanmean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=12)
    parser.add_argument("settings", nargs="*", default=list(SETTINGS), help="rows of the table, by name")
    options = parser.parse_args()
    shots = [plain_shot(FIRST_SEED + n) for n in range(options.clips)]
    pipeline, judges = Pipeline(), [judge_of(shot) for shot in shots]
    print("| Setting | PFLOP at full size | Rotation (deg) | Subject (px) | Background (px) |")
    print("|---|---|---|---|---|")
    for name in options.settings:
        shortcuts = SETTINGS[name]
        figures = " | ".join(f"{error:.2f}" for error in errors(pipeline, shortcuts, shots, judges))
        print(f"| {name} | {operations(shortcuts) / 1e15:.0f} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
