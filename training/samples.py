"""Videos that show a run's progress: control, target and sample, side by side."""

import logging
from dataclasses import replace

import torch

from dynavid_core.headless.base_model import load_codec
from dynavid_core.headless.sampling import Conditions, paper_scheduler, sample_latent
from dynavid_core.model.signals import pad_text
from dynavid_core.video import write_video

from .config import TrainConfig
from .data.batches import Batch, BatchLoader
from .data.plan import Draw, Plan, Step
from .tasks import Objective

log = logging.getLogger(__name__)


class Samples:
    """The same cached clips and noise each time, taken from the datasets in turn."""

    def __init__(self, config: TrainConfig, plan: Plan, objective: Objective) -> None:
        self._config, self._objective = config, objective
        clip = config.model.trained_clip
        buckets = plan.buckets[clip]
        loader = BatchLoader(config.model_copy(update={"text_dropout": 0.0}), objective.task.parts)
        self._batches: list[Batch] = []
        for n in range(config.samples.count):
            draw = Draw(buckets[n % len(buckets)], n // len(buckets), (config.seed, 2, n))
            batch = loader.load(Step(clip, False, [draw]), [draw])
            negative = torch.zeros_like(batch.tensors["text"])
            if key := draw.bucket.negative:
                negative[0] = pad_text(draw.bucket.store.read("text", key)["text"], config.model.transformer)
            self._batches.append(replace(batch, tensors=batch.tensors | {"negative": negative}))

    @torch.no_grad()
    def generate(self, device: torch.device) -> list[torch.Tensor]:
        header, model, task = self._config.model, self._objective.model, self._objective.task
        latents = []
        for batch in (batch.to(device) for batch in self._batches):
            text, negative, noise = (batch.tensors[name] for name in ("text", "negative", "noise"))
            conditions = Conditions(
                text, negative, header.cfg, task.control_of(batch, model), header.control_cutoff
            )
            scheduler = paper_scheduler(header.shift, self._config.samples.steps)
            latents.append(sample_latent(model, noise, conditions, scheduler)[0])
        return latents

    @torch.no_grad()
    def write(self, latents: list[torch.Tensor], step: int, device: torch.device) -> None:
        header = self._config.model
        shown = [part for part in ("flow", "video") if part in self._objective.task.parts]
        try:
            codec = load_codec(header.base_model, device)
            for n, (batch, latent) in enumerate(zip(self._batches, latents, strict=True)):
                panels = [*(batch.tensors[part][0] for part in shown), latent]
                frames = torch.cat([codec.decode(panel.to(device)).cpu() for panel in panels], dim=2)
                path = self._config.output / "samples" / f"step-{step:06d}-{n}.mp4"
                write_video(path, frames.nan_to_num_().numpy(), header.fps)
        except torch.OutOfMemoryError:
            log.warning("The VAE does not fit beside the model, so step %d has no sample videos.", step)
