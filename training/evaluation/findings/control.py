"""How closely both stages follow their control, against baselines and under noise."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from dynavid_core.flow.field import Flow
from dynavid_core.headless.base_model import load_codec
from dynavid_core.headless.model_folder import video_stage
from dynavid_core.headless.pipeline import GeneratedMotion, Pipeline, Request
from dynavid_core.model.signals import flow_pictures
from dynavid_core.progress import Progress, no_progress

from ...mini.footage import flow_of
from ...mini.scenes import CLIP, Shot
from ..finding import Cell, Finding
from ..held_out import truth
from ..intervals import bootstrap, mean_interval
from ..motion_error import VideoError, camera_error, frozen_camera_error

NOISE_DB = (25, 20, 15, 10, 5)
_BASELINES = ("Control off", "Another clip's control", "Frozen")


def motion_finding(
    pipeline: Pipeline, scenes: Sequence[Shot], mocap: Sequence[Shot] = (), progress: Progress = no_progress
) -> Finding:
    tests = [
        ("Stage 1, held-out cameras", ("rotation (deg)", "direction of travel (deg)"), camera_errors, scenes),
        ("Stage 2, held-out scenes", ("subject (px)", "background (px)"), video_errors, scenes),
        ("Stage 2, motion capture", ("subject (px)", "background (px)"), video_errors, mocap),
    ]
    rows: list[list[Cell]] = []
    for test, measures, measure, shots in tests:
        if shots:
            errors = measure(pipeline, shots, progress)
            for name, clips in zip(measures, errors.transpose(2, 0, 1), strict=True):
                rows.append([test, name, *map(mean_interval, clips.T), bootstrap(clips, _share_of_best)])
    columns = dict.fromkeys(("Test", "Error", "Model", *_BASELINES, "Model / best baseline"), ".2f")
    captures = f", and {len(mocap)} stretches of motion capture" if mocap else ""
    method = (
        f"The first {len(scenes)} held-out shots, none left out{captures}. "
        "One seed each, with the checkpoints' own sampling settings."
    )
    return Finding("motion", method, columns, rows)


def _share_of_best(clips: np.ndarray) -> float:
    model, *baselines = clips.mean(axis=0)
    return model / min(baselines) if min(baselines) > 0 else math.inf


def camera_errors(pipeline: Pipeline, shots: Sequence[Shot], progress: Progress = no_progress) -> np.ndarray:
    """[clips, 4, 2]: the model and the three baselines, by rotation and direction."""

    def flow(index: int, strength: float = 1.0) -> Flow:
        request = Request(shots[index].caption, index, strength=strength)
        return pipeline.generate_motion(request, shots[index].camera).flow

    # No caption names a camera, so the clip before serves as the one with the wrong control.
    errors, before = [], flow(len(shots) - 1)
    for index, shot in enumerate(shots):
        own = flow(index)
        attempts = (camera_error(each, shot.camera) for each in (own, flow(index, strength=0), before))
        errors.append([*attempts, frozen_camera_error(shot.camera)])
        before = own
        progress(index + 1, len(shots))
    return np.array(errors)


def video_errors(pipeline: Pipeline, shots: Sequence[Shot], progress: Progress = no_progress) -> np.ndarray:
    """[clips, 4, 2]: the model and the three baselines, by subject and background."""
    errors = []
    for seed, shot in enumerate(shots):
        request, judge = Request(shot.caption, seed), judge_of(shot)
        videos = [
            pipeline.generate_video(request, judge.guide),
            pipeline.generate_video(replace(request, strength=0), judge.guide),
            pipeline.generate_video(request, flow_of(shots[seed - 1])),
        ]
        errors.append([*map(judge, videos), judge.frozen])
        progress(seed + 1, len(shots))
    return np.array(errors)


def judge_of(shot: Shot) -> VideoError:
    passes = truth(shot)
    return VideoError(passes.as_flow(CLIP.fps), passes["mask"], passes["preview"])


@torch.no_grad()
def noise_finding(pipeline: Pipeline, shots: Sequence[Shot], progress: Progress = no_progress) -> Finding:
    """As in the paper's code, the noise goes on the flow's latent, in proportion to the latents' variance."""
    stage = video_stage(pipeline.folder)
    codec = load_codec(stage.base_model, pipeline.device)
    latents = torch.stack([codec.encode(flow_pictures(flow_of(shot), stage.header)) for shot in shots])
    variance = float(latents.var())
    sigmas = {"none": 0.0} | {f"{db} dB": math.sqrt(variance / 10 ** (db / 10)) for db in NOISE_DB}
    # Its own stream: a generator with a clip's seed would repeat the sampler's starting noise.
    noises = torch.from_numpy(np.random.default_rng(0).standard_normal(latents.shape, np.float32)).to(latents)
    errors = []
    for seed, (shot, latent, noise) in enumerate(zip(shots, latents, noises, strict=True)):
        request, judge = Request(shot.caption, seed), judge_of(shot)
        motions = (GeneratedMotion(latent + s * noise, stage.header, CLIP, codec) for s in sigmas.values())
        errors.append(
            [*(judge(pipeline.generate_video(request, motion)) for motion in motions), judge.frozen]
        )
        progress(seed + 1, len(shots))
    levels = np.array(errors).transpose(1, 2, 0)
    labels: list[tuple[str, Cell]] = [*sigmas.items(), ("a frozen clip", "")]
    rows: list[list[Cell]] = [
        [name, sigma, *map(mean_interval, [*level, *(level - levels[0])])]
        for (name, sigma), level in zip(labels, levels, strict=True)
    ]
    headings = ("Noise", "Sigma", "Subject (px)", "Background (px)", "Subject, change", "Background, change")
    method = (
        f"{len(shots)} held-out scenes, whose flow latents have a variance of {variance:.2f}. "
        "A clip keeps its seed at every level, and the changes are paired against no noise."
    )
    return Finding("noise", method, dict.fromkeys(headings, ".2f"), rows)
