"""Stage 1's ablations: synthetic motion, batch mixing, and how the camera branch starts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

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
from dynavid_core.model.signals import fit_camera, flow_pictures

from ...data.batches import Batch
from ...mini.footage import flow_of
from ...mini.scenes import CLIP, Shot
from ...tasks import TASKS, Objective
from ..finding import Cell, Finding
from ..held_out import FIRST_SEED
from ..intervals import mean_interval
from ..motion_error import camera_error, frozen_camera_error
from ..short_runs import CAMERA_STEPS, MIXES, MOTION_STEPS, SMALL_CLIP, TUNING_STEPS, ShortRuns, paced_shot

BRANCHES = {
    "Ours: copied start, trained encoder": ("copy", True),
    "Random start, trained encoder": ("random", True),
    "Copied start, frozen encoder": ("copy", False),
    "The authors': random start, frozen encoder": ("random", False),
}
_NOISE_LEVELS = 8
_PACES = ("slow", "fast")
_MIXING_COLUMNS = {f"{what}, {pace} shots": ".3f" for what in ("Loss", "Against 1:1") for pace in _PACES}


@dataclass(frozen=True)
class _Test:
    """Held-out shots of one pace. Each measure has a value a shot, and a shot keeps its noise."""

    pace: str
    clips: int

    @cached_property
    def shots(self) -> list[Shot]:
        return [paced_shot(FIRST_SEED + number, self.pace) for number in range(self.clips)]

    @cached_property
    def flows(self) -> list[Flow]:
        return [flow_of(shot, SMALL_CLIP) for shot in self.shots]

    def samples(self, pipeline: Pipeline, with_camera: bool) -> Iterable[Flow]:
        for seed, shot in enumerate(self.shots):
            camera = shot.camera if with_camera else None
            yield pipeline.generate_motion(Request(shot.caption, seed), camera).flow

    def camera_errors(self, pipeline: Pipeline | None) -> np.ndarray:
        """[2, clips]: rotation and direction. With no pipeline, those of a frozen clip."""
        cameras = [shot.camera for shot in self.shots]
        if pipeline is None:
            return np.array([*map(frozen_camera_error, cameras)]).T
        return np.array([*map(camera_error, self.samples(pipeline, with_camera=True), cameras)]).T

    @torch.no_grad()
    def losses(self, pipeline: Pipeline, with_camera: bool) -> np.ndarray:
        """The training objective, at evenly spread noise levels."""
        stage, device = motion_stage(pipeline.folder, with_camera), pipeline.device
        header, codec = stage.header, load_codec(stage.base_model, device)
        objective = Objective(stage.load(device, torch.float32), TASKS[header.kind])
        sigma = shifted((torch.arange(_NOISE_LEVELS) + 0.5) / _NOISE_LEVELS, header.shift)
        losses = []
        for seed, (shot, flow) in enumerate(zip(self.shots, self.flows, strict=True)):
            latent = codec.encode(flow_pictures(flow, header))
            repeated = {"flow": latent, "text": embed(shot.words)}
            tensors = {name: tensor.expand(_NOISE_LEVELS, *tensor.shape) for name, tensor in repeated.items()}
            tensors |= {"sigma": sigma, "noise": seeded_noise((_NOISE_LEVELS, *latent.shape), seed)}
            cameras = [fit_camera(shot.camera, header, SMALL_CLIP)] * _NOISE_LEVELS
            batch = Batch(clip=SMALL_CLIP, first_frame=False, tensors=tensors, cameras=cameras, names=[])
            losses.append(float(objective(batch.to(device))))
        return np.array(losses)


def text_mixing_finding(runs: ShortRuns, clips: int) -> Finding:
    tests = [_Test(pace, clips) for pace in _PACES]
    pipelines = {name: runs.pipeline(runs.tuned_motion(paces)) for name, paces in MIXES.items()}
    rows = _loss_rows(pipelines, tests, reference=-1, with_camera=False)
    for row, pipeline in zip(rows, pipelines.values(), strict=True):
        row.append(_top_speed(tests[-1].samples(pipeline, with_camera=False)))
    rows += [
        [f"True {test.pace} shots", *[""] * len(_MIXING_COLUMNS), _top_speed(test.flows)] for test in tests
    ]
    columns = {"Fine-tune": ""} | _MIXING_COLUMNS | {"Top speed of samples (px)": ".1f"}
    method = (
        f"{runs.recipe.scaled(MOTION_STEPS)} steps on slow shots, then {runs.recipe.scaled(TUNING_STEPS)} "
        f"for each row. The loss is the training objective on {clips} held-out shots of each pace, "
        "at the same noise for every row. "
        f"Top speed is a clip's 99th percentile at a width of {CLIP.width}."
    )
    return Finding("mixing-text", method, columns, rows)


def _top_speed(flows: Iterable[Flow]) -> Cell:
    speeds = np.array([np.percentile(sample_speeds(flow)[0], 99) for flow in flows])
    return mean_interval(speeds * CLIP.width / SMALL_CLIP.width)


def camera_mixing_finding(runs: ShortRuns, clips: int) -> Finding:
    tests, base = [_Test(pace, clips) for pace in _PACES], runs.finished("motion")
    pipelines = {name: runs.pipeline(base, runs.camera_branch(paces=paces)) for name, paces in MIXES.items()}
    rows = _loss_rows(pipelines, tests, reference=-1, with_camera=True)
    rows.append(["A frozen clip", *[""] * len(_MIXING_COLUMNS)])
    for row, pipeline in zip(rows, [*pipelines.values(), None], strict=True):
        row += [mean_interval(test.camera_errors(pipeline)[0]) for test in tests]
    rotations = {f"Rotation error, {pace} shots (deg)": ".1f" for pace in _PACES}
    method = (
        f"A one-block branch on mini's motion model, trained for {runs.recipe.scaled(CAMERA_STEPS)} steps "
        f"on each row's data, and tested on {clips} held-out shots of each pace."
    )
    return Finding("mixing-camera", method, {"Camera branch": ""} | _MIXING_COLUMNS | rotations, rows)


def branch_finding(runs: ShortRuns, clips: int) -> Finding:
    test, base = _Test("fast", clips), runs.finished("motion")
    pipelines = {name: runs.pipeline(base, runs.camera_branch(*how)) for name, how in BRANCHES.items()}
    rows = _loss_rows(pipelines, [test], reference=0, with_camera=True)
    rows.append(["A frozen clip", "", ""])
    for row, pipeline in zip(rows, [*pipelines.values(), None], strict=True):
        row += map(mean_interval, test.camera_errors(pipeline))
    columns = {"Camera branch": "", "Loss": ".3f", "Against ours": ".3f"}
    columns |= {"Rotation error (deg)": ".1f", "Direction error (deg)": ".0f"}
    method = (
        f"One block on mini's motion model, for {runs.recipe.scaled(CAMERA_STEPS)} steps "
        f"with the same batches and noise, tested on {clips} held-out fast shots. "
        "Direction is measured on those that travel."
    )
    return Finding("branch", method, columns, rows)


def _loss_rows(
    pipelines: dict[str, Pipeline], tests: list[_Test], reference: int, with_camera: bool
) -> list[list[Cell]]:
    """Each arm's loss on each test, then its paired differences from the arm at index `reference`."""
    losses = np.array([[test.losses(arm, with_camera) for test in tests] for arm in pipelines.values()])
    return [
        [name, *map(mean_interval, [*own, *(own - losses[reference])])]
        for name, own in zip(pipelines, losses, strict=True)
    ]
