"""A control branch built from ComfyUI's own Wan block, in the care of its memory manager."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import comfy.model_management
import comfy.model_patcher
import comfy.ops
import comfy.utils
import torch
from comfy.ldm.wan.model import WanAttentionBlock

from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.branch import ControlBranch
from dynavid_core.model.checkpoint import find_header, load_strictly
from dynavid_core.model.spec import NORM_EPS, Header

from .progress import node_progress

# The encoder's peak for one chunk of rays, with room to spare.
_CAMERA_ENCODER_BYTES = 2**30
_LARGE_MATRIX = re.compile(r"(_attn\.[qkvo]|ffn\.\d)\.weight$")


@dataclass(frozen=True, eq=False)
class LoadedBranch:
    header: Header
    patcher: Any

    def __repr__(self) -> str:
        return f"DynaVid {self.header.name} {self.header.weights_id}"

    def encode_camera(self, camera: CameraPath, clip: Clip) -> torch.Tensor:
        """The control [1, C, t, h, w] of a camera that `signals.fit_camera` has fitted."""
        comfy.model_management.load_models_gpu([self.patcher], memory_required=_CAMERA_ENCODER_BYTES)
        encoder, device = self.patcher.model.camera_encoder, self.patcher.load_device
        control = encoder.encode_path(camera, clip, device, torch.float32, node_progress())
        return control[None].to(comfy.model_management.intermediate_device())


def load_branch(path: Path, dtype: torch.dtype | None = None) -> LoadedBranch:
    """`dtype` is what the weights are kept in. None leaves them as stored, mapped from the file."""
    header = find_header(path)
    if header is None or header.branch is None:
        found = f"a {header.name}" if header else "not a DynaVid checkpoint"
        raise DynaVidError(f"{path.name} is {found}. Choose a camera branch or a flow branch.")
    return LoadedBranch(header, _load_patcher(path, header, dtype))


def _load_patcher(
    path: Path, header: Header, dtype: torch.dtype | None, disable_dynamic: bool = False
) -> Any:
    weights = comfy.utils.load_torch_file(str(path), safe_load=True)
    # Checked on plain layers: with dynamic VRAM, ComfyUI's have no shapes until they are loaded.
    load_strictly(_build(header, torch.nn), weights, path.name)
    if dtype is not None:
        weights |= {key: tensor.to(dtype) for key, tensor in weights.items() if _survives(key, dtype)}
    # Each layer casts its weights to the base's precision as it runs.
    branch = _build(header, comfy.ops.manual_cast)
    branch.load_state_dict(weights, assign=True)
    comfy.model_management.archive_model_dtypes(branch)
    patchers = comfy.model_patcher
    patcher = (patchers.ModelPatcher if disable_dynamic else patchers.CoreModelPatcher)(
        branch.eval().requires_grad_(False),
        load_device=comfy.model_management.get_torch_device(),
        offload_device=comfy.model_management.unet_offload_device(),
    )
    patcher.cached_patcher_init = (_load_patcher, (path, header, dtype))
    return patcher


def _survives(key: str, dtype: torch.dtype) -> bool:
    """Only large matrices go to 8 bits. The output projections start at 0, and would round back to it."""
    return dtype.itemsize > 1 or _LARGE_MATRIX.search(key) is not None


def _build(header: Header, ops: Any) -> ControlBranch:
    spec = header.transformer
    block = partial(
        WanAttentionBlock,
        "t2v_cross_attn",
        spec.width,
        spec.ffn_width,
        spec.heads,
        cross_attn_norm=True,
        eps=NORM_EPS,
        operation_settings={"operations": ops},
    )
    with torch.device("meta"):
        return ControlBranch(header, block, ops)
