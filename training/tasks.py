"""What each kind of checkpoint learns from, and the one objective that they share."""

from dataclasses import dataclass

import torch
from torch import nn

from dynavid_core.headless.transformer import ControlledTransformer
from dynavid_core.model.schedule import TIMESTEPS
from dynavid_core.model.signals import keep_first_frame
from dynavid_core.model.spec import Kind

from .config import TrainConfig
from .data.batches import Batch
from .data.store import Part


@dataclass(frozen=True)
class Task:
    target: Part
    control: Part | None = None

    @property
    def parts(self) -> list[Part]:
        return ["text", self.target, *([self.control] if self.control else [])]

    def control_of(self, batch: Batch, model: ControlledTransformer) -> torch.Tensor | None:
        if self.control != "camera":
            return batch.tensors[self.control] if self.control else None
        assert model.branch is not None and model.branch.camera_encoder is not None
        encoder, device = model.branch.camera_encoder, batch.tensors["text"].device
        return torch.stack(
            [encoder.encode_path(path, batch.clip, device, torch.float32) for path in batch.cameras]
        )


TASKS: dict[Kind, Task] = {
    "motion": Task("flow"),
    "motion_lora": Task("flow"),
    "camera_branch": Task("flow", control="camera"),
    "flow_branch": Task("video", control="flow"),
    "video": Task("video"),
}


def autocast(config: TrainConfig, device: torch.device) -> torch.autocast:
    # Each weight is used once a pass, so the cache would only hold a second copy of the model.
    return torch.autocast(device.type, torch.bfloat16, config.precision == "bf16", cache_enabled=False)


class Objective(nn.Module):
    """A batch's flow-matching loss. A module, so that DDP and FSDP see the camera encoder run too."""

    def __init__(self, model: ControlledTransformer, task: Task) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, batch: Batch) -> torch.Tensor:
        clean, noise, sigma = (batch.tensors[name] for name in (self.task.target, "noise", "sigma"))
        noisy, timesteps = torch.lerp(clean, noise, sigma.view(-1, 1, 1, 1, 1)), TIMESTEPS * sigma
        if batch.first_frame:
            noisy, timesteps = keep_first_frame(noisy, timesteps, clean[:, :, :1])
        control = self.task.control_of(batch, self.model)
        if control is not None and "control_noise" in batch.tensors:
            control = batch.tensors["control_noise"] + control
        velocity = self.model(noisy, timesteps, batch.tensors["text"], control)
        learnt = slice(int(batch.first_frame), None)
        return nn.functional.mse_loss(velocity[:, :, learnt].float(), (noise - clean)[:, :, learnt])
