"""A folder of checkpoints, as `dynavid-train export` writes it."""

from dataclasses import dataclass
from pathlib import Path

import torch

from ..errors import DynaVidError
from ..mini.codec import CODEC_FILE
from ..model.checkpoint import find_header, read_checkpoint
from ..model.key_names import to_diffusers
from ..model.pairing import check_branch_base, check_kind, check_motion_model
from ..model.spec import KIND_NAMES, Header, Kind
from .base_model import load_stock_transformer
from .transformer import ControlledTransformer, load_module


@dataclass(frozen=True)
class Stage:
    """One stage's files, checked against each other but not yet loaded."""

    model_path: Path | None
    """None: the stock transformer."""
    model: Header | None
    branch_path: Path | None
    branch: Header | None
    base_model: str

    @property
    def header(self) -> Header:
        """The one whose sampling settings apply: the branch was trained last."""
        header = self.branch or self.model
        assert header is not None
        return header

    def load(self, device: torch.device, dtype: torch.dtype) -> ControlledTransformer:
        if self.model_path is not None and self.model is not None and self.model.kind != "motion_lora":
            base = load_module(self.model_path, dtype)[1]
        else:
            base = load_stock_transformer(self.base_model, dtype)
            if self.model_path is not None:
                _merge_lora(base, self.model_path)
        branch = load_module(self.branch_path, dtype)[1] if self.branch_path else None
        return ControlledTransformer(base, branch).to(device)


def motion_stage(folder: Path, with_camera: bool) -> Stage:
    path, header = _require(folder, "motion")
    check_motion_model(header)
    return _stage(folder, path, header, "camera_branch" if with_camera else None)


def video_stage(folder: Path) -> Stage:
    has_own_base = (folder / "video.safetensors").exists()
    path, header = _require(folder, "video") if has_own_base else (None, None)
    return _stage(folder, path, header, "flow_branch")


def _stage(folder: Path, model_path: Path | None, model: Header | None, branch_kind: Kind | None) -> Stage:
    branch_path, branch = _require(folder, branch_kind) if branch_kind else (None, None)
    if branch is not None and branch_kind is not None:
        check_kind(branch, branch_kind)
        check_branch_base(branch, model)
    header = branch or model
    assert header is not None
    # A retrained mini brings its own codec.
    base_model = str(folder) if (folder / CODEC_FILE).is_file() else header.base_model
    return Stage(model_path, model, branch_path, branch, base_model)


def _require(folder: Path, kind: Kind) -> tuple[Path, Header]:
    path = folder / f"{kind}.safetensors"
    header = find_header(path) if path.is_file() else None
    if header is None:
        raise DynaVidError(
            f"{folder} has no DynaVid {KIND_NAMES[kind]} named {path.name}. "
            "Give a folder written by `dynavid-train export`."
        )
    return path, header


@torch.no_grad()
def _merge_lora(base: torch.nn.Module, path: Path) -> None:
    weights = read_checkpoint(path)[1]
    parameters = dict(base.named_parameters())
    layers = [key.removesuffix(".lora_A.weight") for key in weights if key.endswith(".lora_A.weight")]
    targets = [to_diffusers(f"{layer.removeprefix('diffusion_model.')}.weight") for layer in layers]
    if not layers or not set(targets) <= set(parameters):
        raise DynaVidError(f"{path.name} does not match the base model's layers. Export it again.")
    for layer, target in zip(layers, targets, strict=True):
        down, up = (weights[f"{layer}.lora_{side}.weight"].float() for side in "AB")
        scale = float(weights.get(f"{layer}.alpha", len(down))) / len(down)
        parameters[target].copy_(parameters[target].float().addmm(up, down, alpha=scale))
