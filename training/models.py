"""The model that a config trains: its base, its branch or LoRA, and which weights learn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from dynavid_core.errors import DynaVidError
from dynavid_core.headless.base_model import load_stock_transformer
from dynavid_core.headless.model_folder import Stage
from dynavid_core.headless.transformer import (
    ControlledTransformer,
    build_branch,
    build_transformer,
    diffusers_config,
    load_module,
)
from dynavid_core.model.branch import ControlBranch
from dynavid_core.model.checkpoint import read_checkpoint
from dynavid_core.model.key_names import to_wan
from dynavid_core.model.pairing import check_branch_base, check_kind
from dynavid_core.model.spec import Header

from .config import TrainConfig
from .data.plan import check_same_latents
from .lora import add_lora, lora_file_key
from .run_folder import check_finished, weights_file


@dataclass(frozen=True)
class Trainee:
    header: Header
    model: ControlledTransformer

    def saved_parameters(self) -> dict[str, nn.Parameter]:
        """What the checkpoint holds, under its keys there. A branch's include a frozen camera encoder."""
        if self.header.kind == "motion_lora":
            return {
                lora_file_key(name): p for name, p in self.model.base.named_parameters() if p.requires_grad
            }
        return {to_wan(name): p for name, p in (self.model.branch or self.model.base).named_parameters()}

    def learning_parameters(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.saved_parameters().items() if p.requires_grad}


def resolve_header(config: TrainConfig) -> Header:
    """The header of the checkpoints, once the starting files are known to suit it. Loads no weights."""
    header, base = config.model, _header_of(config.base)
    if base is not None:
        if base.branch is not None:
            raise DynaVidError(f"base is a {base.name}, not a transformer. Give a branch as branch_start.")
        _check_same(base, header, "transformer", "base")
    if header.kind not in ("motion", "video"):
        header = header.model_copy(update={"base_id": base.weights_id if base else None})
    if header.branch is not None:
        check_branch_base(header, base)
        if base is not None:
            check_same_latents(base, header, header.trained_clip, header.kind == "camera_branch", "The base")
    if (start := _header_of(config.branch_start)) is not None:
        check_kind(start, header.kind)
        check_branch_base(start, base)
        _check_same(start, header, "branch", "branch_start")
    return header


def start_id(config: TrainConfig) -> list[str]:
    """Changes with the weights that a run starts from, and not with their place."""
    sources = (config.base, config.branch_start)
    return [header.weights_id if (header := _header_of(source)) else str(source) for source in sources]


def load_trainee(config: TrainConfig) -> Trainee:
    """On the CPU. Weights that learn are float32; frozen ones are at the precision of the forward pass."""
    header = resolve_header(config)
    torch.manual_seed(config.seed)
    base = _load_base(config, base_dtype(config))
    if header.branch is None:
        return _assemble(config, header, base, None)
    if isinstance(config.branch_start, Path):
        branch = load_module(weights_file(config.branch_start))[1]
    else:
        branch = build_branch(header)
        if config.branch_start == "copy":
            _start_from_base(branch, base)
    return _assemble(config, header, base, branch)


def empty_trainee(config: TrainConfig) -> Trainee:
    """The same model on the meta device, for counting."""
    header = config.model
    with torch.device("meta"):
        base = build_transformer(header)
        nn.Module.to(base, base_dtype(config))
        return _assemble(config, header, base, build_branch(header) if header.branch else None)


def base_dtype(config: TrainConfig) -> torch.dtype:
    frozen = config.model.kind not in ("motion", "video")
    return torch.bfloat16 if frozen and config.precision == "bf16" else torch.float32


def _assemble(config: TrainConfig, header: Header, base: Any, branch: ControlBranch | None) -> Trainee:
    base.requires_grad_(branch is None)
    if header.kind == "motion_lora":
        add_lora(base, config.lora)
    if branch is not None and branch.camera_encoder is not None:
        branch.camera_encoder.requires_grad_(config.train_camera_encoder)
    return Trainee(header, ControlledTransformer(base, branch).train())


def _header_of(source: str | Path) -> Header | None:
    if not isinstance(source, Path):
        return None
    check_finished(source)
    # safetensors maps the file, so no weight is read.
    return read_checkpoint(weights_file(source))[0]


def _check_same(theirs: Header, ours: Header, section: str, key: str) -> None:
    for name, found in getattr(theirs, section):
        if found != (wanted := getattr(getattr(ours, section), name)):
            raise DynaVidError(
                f"{key} has {section}.{name} {found}, but the config has {wanted}. Make them agree."
            )


def _load_base(config: TrainConfig, dtype: torch.dtype) -> Any:
    if isinstance(config.base, Path):
        stage = Stage(weights_file(config.base), _header_of(config.base), None, None, config.model.base_model)
        return stage.load(torch.device("cpu"), dtype).base
    if config.base == "scratch":
        return _fresh_transformer(config.model)
    base = load_stock_transformer(config.model.base_model, dtype)
    for name, wanted in diffusers_config(config.model.transformer).items():
        found = base.config[name]
        if (tuple(found) if isinstance(found, list) else found) != wanted:
            raise DynaVidError(
                f"{config.model.base_model} has {name} {found}, but the config describes {wanted}. "
                "Set model.transformer to its sizes."
            )
    return base


def _fresh_transformer(header: Header) -> Any:
    """Wan's own initialisation, which diffusers' constructor does not have."""
    transformer = build_transformer(header)
    for layer in transformer.modules():
        if isinstance(layer, nn.Linear | nn.Conv3d):
            nn.init.xavier_uniform_(layer.weight.flatten(1))
            layer.bias.detach().zero_()  # type: ignore[union-attr]
    nn.init.zeros_(transformer.proj_out.weight)
    return transformer


def _start_from_base(branch: ControlBranch, base: Any) -> None:
    """Each block copies the one that it feeds, and adds nothing until its output projection has learnt."""
    for block, layer in zip(branch.vace_blocks, branch.header.branch_spec.layers, strict=True):
        block.load_state_dict(base.blocks[layer].state_dict(), strict=False)
        nn.init.zeros_(block.after_proj.weight)
        nn.init.zeros_(block.after_proj.bias)
    # The control passes straight in: a second zero layer would keep it from learning at first.
    nn.init.eye_(branch.vace_blocks[0].before_proj.weight)
    nn.init.zeros_(branch.vace_blocks[0].before_proj.bias)
    if branch.camera_encoder is None and branch.vace_patch_embedding.in_channels == base.config.in_channels:
        branch.vace_patch_embedding.load_state_dict(base.patch_embedding.state_dict())
