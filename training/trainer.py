"""The one training loop."""

import itertools
import math
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from dynavid_core.errors import DynaVidError
from dynavid_core.model.checkpoint import read_checkpoint, save_checkpoint
from dynavid_core.progress import Progress, no_progress

from .cluster import Cluster, place_like, unsharded
from .config import TrainConfig
from .data.batches import Batch, BatchLoader
from .data.plan import Plan, Step
from .lora import alphas
from .models import load_trainee, resolve_header, start_id
from .optimizer import Optimizer, rate_factor
from .recompute import checkpoint_blocks
from .report import Report
from .run_folder import (
    OPTIMIZER_FILE,
    WEIGHTS_FILE,
    check_resumable,
    keep_step,
    saved_steps,
    saving_step,
    weights_file,
)
from .samples import Samples
from .tasks import TASKS, Objective, autocast


def train(config: TrainConfig, progress: Progress = no_progress) -> Path:
    """Train, or resume the run in `config.output`. Returns the last checkpoint, which is in float32."""
    Trainer(config).run(progress)
    return weights_file(config.output)


class Trainer:
    def __init__(self, config: TrainConfig) -> None:
        self.config, self.cluster, self.task = config, Cluster(), TASKS[config.model.kind]
        config.passes_per_step(self.cluster.size)
        self.plan, self.loader = Plan(config, self.task.parts), BatchLoader(config, self.task.parts)
        self._settings = config.model_dump(mode="json") | {
            "model": resolve_header(config).model_dump(mode="json"),
            "data_id": self.plan.data_id,
            "start_id": start_id(config),
        }
        saved = saved_steps(config.output)
        self.done = max(saved, default=0)
        if saved:
            check_resumable(saved[self.done], self._settings)
        for source in (config.base, config.branch_start):
            if isinstance(source, Path) and self.cluster.rank == 0:
                keep_step(source, config.output)

        self.trainee = load_trainee(config)
        model = self.trainee.model
        checkpoint_blocks(model, config)
        if config.compile:
            # Each size, conditioning and kind of block compiles once; past the limit torch runs eagerly.
            torch._dynamo.config.recompile_limit = 64
            for block in model.blocks:
                block.forward = torch.compile(block.forward, dynamic=False)
        objective = Objective(model, self.task)
        self.samples = Samples(config, self.plan, objective) if config.samples.every else None
        self.objective = self.cluster.spread(objective)
        self.optimizer = Optimizer(config.optimizer, self.trainee.learning_parameters())
        if saved:
            self._restore(saved[self.done])

    def run(self, progress: Progress = no_progress) -> None:
        config = self.config
        report = Report(config, self.done) if self.cluster.rank == 0 else None
        try:
            for step in itertools.islice(self.plan.steps(), self.done, config.steps):
                readings = self.step(self.batches(step))
                if report:
                    report.step(self.done, **readings)
                if self._is_due(config.save_every) or self.done == config.steps:
                    self.save()
                if self.samples and self._is_due(config.samples.every):
                    self._sample(self.samples)
                progress(self.done, config.steps)
        finally:
            if report:
                report.close()

    def batches(self, step: Step) -> list[Batch]:
        """This process's micro-batches of a step."""
        size = self.config.micro_batch
        starts = range(self.cluster.rank * size, len(step.draws), self.cluster.size * size)
        return [self.loader.load(step, step.draws[start : start + size]) for start in starts]

    def autocast(self) -> torch.autocast:
        return autocast(self.config, self.cluster.device)

    def step(self, batches: list[Batch]) -> dict[str, float]:
        config, cluster = self.config, self.cluster
        total = torch.zeros((), device=cluster.device)
        for batch in batches:
            with cluster.accumulating(self.objective, last=batch is batches[-1]):
                with self.autocast():
                    part = self.objective(batch.to(cluster.device)) / len(batches)
                part.backward()
            total += part.detach()
        loss, norm = cluster.mean(total), self.optimizer.clip_gradients()
        if not math.isfinite(loss + norm):
            names = ", ".join(name for batch in batches for name in batch.names)
            raise self._diverged(
                f"Step {self.done + 1} gave loss {loss:g} and gradient norm {norm:g}, on {names}"
            )
        rate = config.optimizer.learning_rate * rate_factor(config.optimizer, self.done, config.steps)
        self.optimizer.step(rate)
        self.done += 1
        return {
            "loss": loss,
            "gradient_norm": norm,
            "learning_rate": rate,
            "bad_clips": len(self.loader.bad_clips),
        }

    def save(self) -> None:
        config, cluster = self.config, self.cluster
        weights = cluster.gather(self.trainee.saved_parameters())
        state = cluster.gather(self.optimizer.state())
        if cluster.rank == 0:
            if not all(tensor.isfinite().all() for tensor in weights.values()):
                raise self._diverged(f"Step {self.done} left NaN or infinity in the weights")
            with saving_step(config.output, self.done, self._settings, config.keep_checkpoints) as folder:
                weights |= alphas(list(weights), config.lora)
                save_checkpoint(folder / WEIGHTS_FILE, weights, self.trainee.header)
                save_file(state, folder / OPTIMIZER_FILE)
        cluster.wait()

    def _sample(self, samples: Samples) -> None:
        # Every process takes part, because under FSDP each holds a share of the weights.
        with unsharded(self.objective), self.autocast():
            latents = samples.generate(self.cluster.device)
        if self.cluster.rank == 0:
            samples.write(latents, self.done, self.cluster.device)

    def _restore(self, folder: Path) -> None:
        try:
            weights, state = read_checkpoint(folder / WEIGHTS_FILE)[1], load_file(folder / OPTIMIZER_FILE)
        except (DynaVidError, SafetensorError, OSError) as error:
            raise DynaVidError(f"{folder} is damaged. Remove it to resume from the step before.") from error
        with torch.no_grad():
            for name, parameter in self.trainee.saved_parameters().items():
                parameter.copy_(place_like(weights[name], parameter))
        self.optimizer.restore(state)

    def _is_due(self, every: int) -> bool:
        return every > 0 and self.done % every == 0

    def _diverged(self, what: str) -> DynaVidError:
        saved = list(saved_steps(self.config.output).values())
        kept = f"{saved[-1]} is intact" if saved else "nothing was saved"
        return DynaVidError(
            f"{what}. The run has stopped, and {kept}. Lower the learning rate or check the clips."
        )
