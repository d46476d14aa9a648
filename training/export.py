"""Checkpoints, written where ComfyUI and the headless pipeline look for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from dynavid_core.errors import DynaVidError
from dynavid_core.model.checkpoint import find_header, fingerprint, read_checkpoint, save_checkpoint
from dynavid_core.model.pairing import check_branch_base
from dynavid_core.model.spec import Header, Kind

from .config import BASE_KINDS
from .run_folder import weights_file

Checkpoint = tuple[Header, dict[str, torch.Tensor]]

_COMFYUI_FOLDERS: dict[Kind, str] = {
    "motion": "diffusion_models",
    "video": "diffusion_models",
    "motion_lora": "loras",
    "camera_branch": "model_patches",
    "flow_branch": "model_patches",
}


@dataclass(frozen=True)
class Destination:
    folder: Path | None = None
    """A model folder, for `dynavid generate --model`."""
    comfyui: Path | None = None
    """ComfyUI's folder, or its `models`."""
    name: str = "dynavid"
    """What the names of ComfyUI's files begin with."""
    replace: bool = False

    def __post_init__(self) -> None:
        if self.folder is None and self.comfyui is None:
            raise DynaVidError("There is nowhere to write. Give -o FOLDER, --comfyui FOLDER, or both.")
        if not self.name or set(self.name) & set('/\\:*?"<>|'):
            raise DynaVidError(f"{self.name!r} cannot be part of a file's name. Use letters and digits.")
        # ComfyUI's --base-directory makes custom_nodes, and no models.
        if self.comfyui and not (self._models.is_dir() or (self.comfyui / "custom_nodes").is_dir()):
            raise DynaVidError(f"{self.comfyui} has no models folder. Give ComfyUI's folder.")

    def paths(self, kind: Kind) -> list[Path]:
        paths = [self.folder / f"{_role(kind)}.safetensors"] if self.folder else []
        if self.comfyui:
            paths.append(self._models / _COMFYUI_FOLDERS[kind] / f"{self.name}_{kind}.safetensors")
        return paths

    @property
    def _models(self) -> Path:
        assert self.comfyui is not None
        return self.comfyui if self.comfyui.resolve().name == "models" else self.comfyui / "models"


def export(sources: Sequence[Path], destination: Destination, base_model: str | None = None) -> list[Path]:
    """Each source is a run, one of its steps, or a checkpoint file."""
    checkpoints = [read_checkpoint(weights_file(source)) for source in sources]
    update = {"base_model": base_model} if base_model else {}
    return write_checkpoints([(h.model_copy(update=update), w) for h, w in checkpoints], destination)


def write_checkpoints(checkpoints: Sequence[Checkpoint], destination: Destination) -> list[Path]:
    """Nothing is written unless all of them can be."""
    headers: dict[Kind, Header] = {}
    for header, weights in checkpoints:
        if _role(header.kind) in headers:
            raise DynaVidError(f"A model has one {header.name}, and two were given. Export them apart.")
        weights_id = fingerprint(weights)
        headers[_role(header.kind)] = header.model_copy(update={"weights_id": weights_id})
        for path in destination.paths(header.kind):
            if path.exists() and not destination.replace and _weights_id(path) != weights_id:
                raise DynaVidError(
                    f"{path} holds other weights. Give another folder or --name, or overwrite with --replace."
                )
    _check_pairs(headers, destination.folder)
    written = []
    for header, weights in checkpoints:
        rounded = {key: _rounded(key, weight) for key, weight in weights.items()}
        for path in destination.paths(header.kind):
            save_checkpoint(path, rounded, header)
            written.append(path)
    return written


def _role(kind: Kind) -> Kind:
    return "motion" if kind == "motion_lora" else kind


def _weights_id(path: Path) -> str | None:
    header = find_header(path)
    return header.weights_id if header else None


def _check_pairs(headers: dict[Kind, Header], folder: Path | None) -> None:
    """What the folder already holds counts too: the pipeline will load it beside the new files."""

    def header_of(kind: Kind) -> Header | None:
        path = folder / f"{kind}.safetensors" if folder else None
        return headers.get(kind) or (find_header(path) if path and path.is_file() else None)

    for pair in BASE_KINDS.items():
        branch, base = map(header_of, pair)
        if branch and base and headers.keys() & set(pair):
            try:
                check_branch_base(branch, base)
            except DynaVidError:
                raise DynaVidError(
                    f"The {branch.name} was not trained on this {base.name}, so they cannot be one model. "
                    "Export the branch with the run that its config names as base, to a folder of their own."
                ) from None


def _rounded(key: str, weight: torch.Tensor) -> torch.Tensor:
    """bfloat16 for what the forward pass rounded in training. The `weights_id` stays the same."""
    is_matrix = weight.ndim > 1 and not key.endswith("modulation")
    return weight.bfloat16() if is_matrix and weight.dtype == torch.float32 else weight
