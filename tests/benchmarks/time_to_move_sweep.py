"""Time-to-Move's two noise levels on mini's video model with no branch, through a real ComfyUI.

Prints the table of docs/public-models.md, and saves a frame of each row in out/time_to_move.png.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from dynavid_core.guides.pinning import Window
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.model.checkpoint import find_header
from dynavid_core.pictures import to_uint8
from dynavid_core.scene.render import render
from dynavid_training.evaluation.finding import Finding
from dynavid_training.evaluation.held_out import FIRST_SEED
from dynavid_training.evaluation.intervals import bootstrap
from dynavid_training.evaluation.motion_error import VideoError
from dynavid_training.mini.scenes import CLIP, random_shot

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.server import REPOSITORY, running_comfy

SWEEP = [
    *(Window(0.987, release) for release in (0.968, 0.9, 0.6, 0.3)),
    *(Window(0.7, release) for release in (0.7, 0.5, 0.3, 0.15)),
]
BASELINES = ("Unguided", "Another clip's flow", "Frozen")


def videos(comfy, shot, seed, passes, other_flow, windows):
    """uint8 frames of each baseline, of the guide itself, and of each window."""
    graph, header = comfy.graph(), find_header(comfy.models("dynavid") / "swept/video.safetensors")
    mini = graph.add("DynaVidLoadMini", weights="dynavid/swept")
    positive, negative = (graph.add("CLIPTextEncode", clip=mini[2], text=text) for text in (shot.caption, ""))
    still, flow = (
        graph.give(torch.from_numpy(passes["preview"][:1]) / 255),
        graph.give(passes.as_flow(CLIP.fps)),
    )

    def guided(flow, **levels):
        return graph.add("FlowTimeToMove", model=mini[1], vae=mini[3], flow=flow, start_image=still, **levels)

    def sampled(model, latent):
        inputs = {"model": model, "latent_image": latent, "positive": positive, "negative": negative}
        settings = {"steps": header.steps, "cfg": header.cfg, "sampler_name": "uni_pc", "scheduler": "simple"}
        return graph.add(
            "VAEDecode", samples=graph.add("KSampler", seed=seed, **inputs, **settings), vae=mini[3]
        )

    size = {"width": CLIP.width, "height": CLIP.height, "length": CLIP.frames}
    unguided = sampled(mini[1], graph.add("Wan22ImageToVideoLatent", vae=mini[3], start_image=still, **size))
    misled = guided(graph.give(other_flow), start_noise=0.8, release_noise=0.5)
    nodes = [guided(flow, start_noise=window.start, release_noise=window.release) for window in windows]
    outputs = unguided, sampled(misled, misled[1]), still, nodes[0][2], *(sampled(n, n[1]) for n in nodes)
    frames = (to_uint8(video.numpy()) for video in graph.run(*outputs).values)
    return [np.broadcast_to(video, passes["preview"].shape) for video in frames]


def measure(comfy, shots, windows):
    """[clips, rows, (subject, background, picture)], and a strip of middle frames for each clip."""
    errors, strips = [], []
    for seed, shot in enumerate(tqdm(shots, unit="scene")):
        passes = render(shot.scene, shot.camera, CLIP, ("flow", "depth", "occluded", "mask", "preview"))
        other = render(shots[seed - 1].scene, shots[seed - 1].camera, CLIP).as_flow(CLIP.fps)
        true_frames = passes["preview"]
        judge = VideoError(passes.as_flow(CLIP.fps), passes["mask"], true_frames)
        made = videos(comfy, shot, seed, passes, other, windows)
        errors.append([(*judge(video), np.abs(np.int16(video) - true_frames).mean()) for video in made])
        strips.append(np.hstack([video[CLIP.frames // 2] for video in (true_frames, *made)]))
    return np.array(errors), strips


def share_of_best(errors, row):
    """One row's mean error over the best baseline's, from [clips, rows]."""
    return bootstrap(
        errors, lambda clips: clips[:, row].mean() / clips[:, : len(BASELINES)].mean(axis=0).min()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windows", nargs="*", metavar="START:RELEASE", help="default: the whole sweep")
    parser.add_argument("--scenes", type=int, default=12)
    parser.add_argument("--tune", action="store_true", help="scenes for choosing levels, not held-out ones")
    parser.add_argument("--model", type=Path, default=WEIGHTS_FOLDER, help="a folder with another mini")
    parser.add_argument("--slow", action="store_true", help="figures as slow as those that the model saw")
    parser.add_argument("--page", type=Path, help="a page to put the table in")
    options = parser.parse_args()
    windows = [Window(*map(float, text.split(":"))) for text in options.windows] or SWEEP
    first_seed, kind = (2 * FIRST_SEED, "tuning") if options.tune else (FIRST_SEED, "held-out")
    shots = [random_shot(first_seed + n, options.slow) for n in range(options.scenes)]
    with tempfile.TemporaryDirectory() as base, running_comfy(Path(base)) as comfy:
        shutil.copytree(options.model, comfy.models("dynavid") / "swept")
        errors, strips = measure(comfy, shots, windows)

    (REPOSITORY / "out").mkdir(exist_ok=True)
    Image.fromarray(np.vstack(strips)).save(REPOSITORY / "out" / "time_to_move.png")
    names = *BASELINES, "The guide itself", *(f"{window.start:g} to {window.release:g}" for window in windows)
    rows = [
        [
            name,
            *np.nanmean(errors[:, row], axis=0),
            *(share_of_best(errors[..., part], row) for part in (0, 1)),
        ]
        for row, name in enumerate(names)
    ]
    columns = {"Noise": "", "Subject (px)": ".2f", "Background (px)": ".2f", "Picture": ".1f"}
    columns |= {"Subject / best baseline": ".2f", "Background / best baseline": ".2f"}
    pace = "slow" if options.slow else "fast"
    method = f"{len(shots)} {kind} scenes with a {pace} figure, one seed each. Brackets are 95% intervals."
    finding = Finding(f"sweep_{pace}", method, columns, rows)
    print(finding.markdown)
    if options.page:
        finding.put_in(options.page)


if __name__ == "__main__":
    main()
