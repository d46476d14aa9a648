"""Stage 1's ablations: synthetic motion, batch mixing, and how the camera branch starts."""

from collections.abc import Sequence

import numpy as np
import torch

from dynavid_core.flow.field import Flow
from dynavid_core.flow.measure import sample_speeds
from dynavid_core.headless.base_model import load_codec
from dynavid_core.headless.model_folder import motion_stage
from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.headless.sampling import seeded_noise
from dynavid_core.mini.text import embed
from dynavid_core.model.schedule import shifted
from dynavid_core.model.signals import flow_pictures

from ...data.batches import Batch
from ...mini.footage import flow_of
from ...mini.scenes import CLIP, Shot
from ...tasks import TASKS, Objective
from ..finding import Cell, Finding
from ..held_out import FIRST_SEED
from ..intervals import mean_interval
from ..motion_error import camera_error
from ..short_runs import CAMERA_STEPS, MIXES, MOTION_STEPS, SMALL_CLIP, TUNING_STEPS, ShortRuns, paced_shot

BRANCHES = {
    "Ours: copied start, trained encoder": ("copy", True),
    "Random start, trained encoder": ("random", True),
    "Copied start, frozen encoder": ("copy", False),
    "The authors': random start, frozen encoder": ("random", False),
}
_NOISE_LEVELS = 8
_PACES = ("slow", "fast")


def _held_out(clips: int, pace: str) -> list[Shot]:
    return [paced_shot(FIRST_SEED + number, pace) for number in range(clips)]


def text_mixing_finding(runs: ShortRuns, clips: int) -> Finding:
    tests = [_held_out(clips, pace) for pace in _PACES]
    truths = [[flow_of(shot, SMALL_CLIP) for shot in shots] for shots in tests]
    pipelines = {name: runs.pipeline(runs.tuned_motion(paces)) for name, paces in MIXES.items()}
    losses = np.array([[*map(_losses, [pipeline] * 2, tests, truths)] for pipeline in pipelines.values()])
    rows: list[list[Cell]] = []
    for (name, pipeline), own in zip(pipelines.items(), losses, strict=True):
        samples = (
            pipeline.generate_motion(Request(shot.caption, seed)) for seed, shot in enumerate(tests[1])
        )
        speeds = [_top_speed(sample.flow) for sample in samples]
        rows.append([name, *map(mean_interval, [*own, *(own - losses[-1]), speeds])])
    for pace, flows in zip(_PACES, truths, strict=True):
        rows.append([f"True {pace} shots", "", "", "", "", mean_interval([*map(_top_speed, flows)])])
    losses_named = (f"{what}, {pace} shots" for what in ("Loss", "Against 1:1") for pace in _PACES)
    columns = {"Fine-tune": ""} | dict.fromkeys(losses_named, ".3f") | {"Top speed of samples (px)": ".1f"}
    method = (
        f"{runs.scaled(MOTION_STEPS)} steps on slow shots, then {runs.scaled(TUNING_STEPS)} "
        f"for each row. The loss is the training objective on {clips} held-out shots of each pace, "
        "at the same noise for every row. "
        f"Top speed is a clip's 99th percentile at a width of {CLIP.width}."
    )
    return Finding("mixing-text", method, columns, rows)


@torch.no_grad()
def _losses(pipeline: Pipeline, shots: Sequence[Shot], flows: Sequence[Flow]) -> list[float]:
    stage, device = motion_stage(pipeline.folder, with_camera=False), pipeline.device
    header, codec = stage.header, load_codec(stage.base_model, device)
    objective, clip = Objective(stage.load(device, torch.float32), TASKS["motion"]), header.trained_clip
    sigma = shifted((torch.arange(_NOISE_LEVELS) + 0.5) / _NOISE_LEVELS, header.shift)
    losses = []
    for seed, (shot, flow) in enumerate(zip(shots, flows, strict=True)):
        latent = codec.encode(flow_pictures(flow, header))
        repeated = {"flow": latent, "text": embed(shot.words)}
        tensors = {name: tensor.expand(_NOISE_LEVELS, *tensor.shape) for name, tensor in repeated.items()}
        tensors |= {"sigma": sigma, "noise": seeded_noise((_NOISE_LEVELS, *latent.shape), seed)}
        batch = Batch(clip=clip, first_frame=False, tensors=tensors, cameras=[], names=[])
        losses.append(float(objective(batch.to(device))))
    return losses


def _top_speed(flow: Flow) -> float:
    return float(np.percentile(sample_speeds(flow)[0], 99)) * CLIP.width / flow.clip.width


def camera_mixing_finding(runs: ShortRuns, clips: int) -> Finding:
    base = runs.pretrained_motion()
    pipelines = {name: runs.pipeline(base, runs.camera_branch(paces=paces)) for name, paces in MIXES.items()}
    tests = [_held_out(clips, pace) for pace in _PACES]
    headings = (
        f"{what}, {pace} shots" for what in ("Rotation error (deg)", "Against 1:1") for pace in _PACES
    )
    method = (
        f"A one-block branch, trained for {runs.scaled(CAMERA_STEPS)} steps on each row's data, "
        f"and tested on {clips} held-out cameras of each pace."
    )
    rows = _camera_rows(pipelines, tests, list(MIXES)[-1], measures=1)
    return Finding("mixing-camera", method, dict.fromkeys(["Data", *headings], ".2f"), rows)


def branch_finding(runs: ShortRuns, clips: int) -> Finding:
    base = runs.pretrained_motion()
    pipelines = {name: runs.pipeline(base, runs.camera_branch(*how)) for name, how in BRANCHES.items()}
    rows = _camera_rows(pipelines, [_held_out(clips, "fast")], next(iter(BRANCHES)), measures=2)
    headings = (
        "Rotation error (deg)",
        "Direction error (deg)",
        "Rotation against ours",
        "Direction against ours",
    )
    method = (
        f"{runs.scaled(CAMERA_STEPS)} steps each on both paces, with the same base, batches and noise, "
        f"and {clips} held-out fast cameras. Direction is measured on those that travel."
    )
    return Finding("branch", method, dict.fromkeys(["Camera branch", *headings], ".2f"), rows)


def _camera_rows(
    pipelines: dict[str, Pipeline], tests: Sequence[Sequence[Shot]], reference: str, measures: int
) -> list[list[Cell]]:
    """The first `measures` camera errors on each test, then their paired differences from `reference`."""
    still = Flow(np.zeros((CLIP.frames - 1, 24, 32, 2)))

    def errors(pipeline: Pipeline | None) -> np.ndarray:
        def error(seed: int, shot: Shot) -> Sequence[float]:
            flow = (
                pipeline.generate_motion(Request(shot.caption, seed), shot.camera).flow if pipeline else still
            )
            return camera_error(flow, shot.camera)[:measures]

        return np.hstack([[error(seed, shot) for seed, shot in enumerate(shots)] for shots in tests]).T

    arms = {name: errors(pipeline) for name, pipeline in [*pipelines.items(), ("A frozen clip", None)]}
    return [[name, *map(mean_interval, [*own, *(own - arms[reference])])] for name, own in arms.items()]
