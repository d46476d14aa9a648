"""A checkpoint in the DynaVid authors' layout: a DeepSpeed pickle of the whole transformer."""

import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import torch

from dynavid_core.clip import LATENT_CHANNELS
from dynavid_core.errors import DynaVidError
from dynavid_core.headless.transformer import build_branch, build_transformer, wan_weights
from dynavid_core.model.checkpoint import fingerprint
from dynavid_core.model.key_names import to_wan
from dynavid_core.model.spec import BranchSpec, Header, Kind, TransformerSpec, spread_layers

from .export import Checkpoint

_STATE_FILE = "mp_rank_00_model_states.pt"
_HEAD_WIDTH = 128
_ENCODER = "controlnet_encode_"
_PAPER: dict[str, Any] = {"color_code": "paper", "scale_follows_width": False}
# The file holds none of these. They are the values of the authors' sampling scripts.
_SAMPLING: dict[Kind, dict[str, Any]] = {
    "camera_branch": {"shift": 15.0, "control_cutoff": 0.9},
    "flow_branch": {"shift": 5.0, "control_cutoff": 0.6},
}


def convert(source: Path, base_model: str, video: bool = False) -> list[Checkpoint]:
    """`video` marks a plain text-to-video model, which its keys cannot tell from a motion model.

    A camera branch comes with the motion model under it. Under a flow branch is the stock model.
    """
    path = _state_file(source)
    weights = {to_wan(key).replace(_ENCODER, "camera_encoder."): value for key, value in _load(path).items()}
    branch = {key: value for key, value in weights.items() if key.startswith(("vace_", "camera_encoder."))}
    base = {key: value for key, value in weights.items() if key not in branch}
    if video and branch:
        raise DynaVidError(
            f"{path.name} holds a control branch, so it is no plain video model. Drop --video."
        )
    try:
        header = Header(
            kind="video" if video else "motion", base_model=base_model, transformer=_sizes(base), **_PAPER
        )
        checkpoints = [(header, base)]
        if branch:
            checkpoints.append((_branch_header(header, base, branch), branch))
        for checkpoint in checkpoints:
            _check_shapes(*checkpoint)
    except (LookupError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise DynaVidError(
            f"{path.name} is not a DynaVid checkpoint on Wan2.2-5B's design ({fault}). Give the authors' "
            f"{_STATE_FILE}."
        ) from None
    return checkpoints[1:] if checkpoints[-1][0].kind == "flow_branch" else checkpoints


def _state_file(source: Path) -> Path:
    for path in (source, source / _STATE_FILE, source / "pytorch_model" / _STATE_FILE):
        if path.is_file():
            return path
    raise DynaVidError(f"{source} has no {_STATE_FILE}. Give a checkpoint-STEP folder, or that file.")


class _Inert:
    """Stands for every class and function that the pickle names beyond tensors and containers."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _state: object) -> None:
        pass


def _load(path: Path) -> dict[str, torch.Tensor]:
    if not zipfile.is_zipfile(path):
        raise DynaVidError(f"{path.name} is cut short, or is not a PyTorch checkpoint. Download it again.")
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Inert, name) for name in named]):
            state = torch.load(path, "cpu", weights_only=True, mmap=True)
    except (pickle.UnpicklingError, RuntimeError, ValueError, TypeError, LookupError, EOFError):
        raise DynaVidError(
            f"{path.name} is damaged, or cannot be read without running its code, which is never done. "
            "Ask its author for a file of the weights alone."
        ) from None
    weights = state.get("module", state) if isinstance(state, dict) else None
    if not isinstance(weights, dict):
        raise DynaVidError(f"{path.name} holds no weights under `module`. Give the authors' {_STATE_FILE}.")
    # DeepSpeed saves views of one flat buffer, which safetensors refuses.
    return {str(key): value.clone() for key, value in weights.items() if isinstance(value, torch.Tensor)}


def _sizes(base: dict[str, torch.Tensor]) -> TransformerSpec:
    width = len(base["patch_embedding.weight"])
    if width % _HEAD_WIDTH:
        raise ValueError(f"its width of {width} is not a whole number of heads")
    return TransformerSpec(
        width=width,
        heads=width // _HEAD_WIDTH,
        ffn_width=len(base["blocks.0.ffn.0.weight"]),
        layers=_count_blocks(base),
        text_width=base["text_embedding.0.weight"].shape[1],
        frequency_width=base["time_embedding.0.weight"].shape[1],
    )


def _branch_header(model: Header, base: dict[str, torch.Tensor], branch: dict[str, torch.Tensor]) -> Header:
    channels = branch["vace_patch_embedding.weight"].shape[1]
    kind: Kind = "flow_branch" if channels == LATENT_CHANNELS else "camera_branch"
    layers = spread_layers(_count_blocks(branch), model.transformer.layers)
    own = {"kind": kind, "branch": BranchSpec(layers=layers, control_channels=channels), **_SAMPLING[kind]}
    base_id = fingerprint(base) if kind == "camera_branch" else None
    return Header.model_validate(dict(model) | own | {"base_id": base_id})


def _count_blocks(weights: dict[str, torch.Tensor]) -> int:
    return len({match[1] for key in weights if (match := re.match(r"(?:vace_)?blocks\.(\d+)\.", key))})


def _check_shapes(header: Header, weights: dict[str, torch.Tensor]) -> None:
    with torch.device("meta"):
        wanted = wan_weights(build_branch(header) if header.branch else build_transformer(header))
    for key, tensor in wanted.items():
        if weights[key].shape != tensor.shape:
            raise ValueError(f"{key} is {list(weights[key].shape)}, not {list(tensor.shape)}")
    if unknown := sorted(weights.keys() - wanted.keys()):
        raise ValueError(f"{unknown[0]} is not expected")
