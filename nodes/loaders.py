"""Loaders for what ComfyUI's own cannot load."""

from pathlib import Path
from typing import Any

import torch
from comfy_api.latest import io

from dynavid_core.errors import DynaVidError
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.model.checkpoint import find_header

from .host.branch import load_branch
from .host.files import UNKNOWN_FINGERPRINT, fingerprint_path, model_path, safetensors_in
from .host.mini import MiniClip, MiniVae, load_mini_branch, load_mini_model, mini_folder, mini_folders
from .host.model import declare_header
from .sockets import LOADER_CATEGORY, BranchIO

_BRANCH_FOLDER = "model_patches"
_MODEL_FOLDERS = ("diffusion_models", "loras")
_MINI_PARTS = ("motion", "video", "camera_branch", "flow_branch")
_WEIGHT_DTYPES = {"default": None, "fp8_e4m3fn": torch.float8_e4m3fn}


class LoadMini(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidLoadMini",
            display_name="Load DynaVid Mini",
            category=LOADER_CATEGORY,
            description="The embedded miniature model. It shows the method on a CPU, and is not photoreal.",
            inputs=[
                io.Combo.Input(
                    "weights",
                    options=list(mini_folders()),
                    tooltip="The embedded weights, or a mini of your own in a folder under models/dynavid.",
                )
            ],
            outputs=[
                io.Model.Output("motion_model"),
                io.Model.Output("video_model"),
                io.Clip.Output("clip"),
                io.Vae.Output("vae"),
                BranchIO.Output("camera_branch"),
                BranchIO.Output("flow_branch"),
            ],
        )

    @classmethod
    def fingerprint_inputs(cls, weights: str | None = None) -> object:
        return UNKNOWN_FINGERPRINT if weights is None else fingerprint_path(mini_folder(weights))

    @classmethod
    def execute(cls, weights: str) -> io.NodeOutput:
        folder = mini_folder(weights)
        paths = [folder / f"{part}.safetensors" for part in _MINI_PARTS]
        if missing := [path.name for path in paths if not path.is_file()]:
            raise DynaVidError(f"The mini in {weights} lacks {missing[0]}. Copy its whole folder.")
        codec = MiniCodec.load(folder / CODEC_FILE)
        models = [load_mini_model(path, codec) for path in paths[:2]]
        branches = [load_mini_branch(path) for path in paths[2:]]
        return io.NodeOutput(*models, MiniClip(branches[0].header.transformer), MiniVae(codec), *branches)


class LoadBranch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidLoadBranch",
            display_name="Load DynaVid Branch",
            category=LOADER_CATEGORY,
            description=f"A camera branch or a flow branch, from models/{_BRANCH_FOLDER}.",
            inputs=[
                io.Combo.Input(
                    "branch_name",
                    options=safetensors_in(_BRANCH_FOLDER),
                    tooltip="A file from `dynavid-train export` or `convert`, of either kind.",
                ),
                io.Combo.Input(
                    "weight_dtype",
                    options=list(_WEIGHT_DTYPES),
                    optional=True,
                    advanced=True,
                    tooltip="fp8_e4m3fn nearly halves the branch's memory, at some cost in precision.",
                ),
            ],
            outputs=[BranchIO.Output("branch")],
        )

    @classmethod
    def fingerprint_inputs(cls, branch_name: str | None = None, **_: object) -> object:
        if branch_name is None:
            return UNKNOWN_FINGERPRINT
        return fingerprint_path(model_path(_BRANCH_FOLDER, branch_name))

    @classmethod
    def execute(cls, branch_name: str, weight_dtype: str = "default") -> io.NodeOutput:
        return io.NodeOutput(
            load_branch(model_path(_BRANCH_FOLDER, branch_name), _WEIGHT_DTYPES[weight_dtype])
        )


class ModelSettings(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        names = [f"{folder}/{name}" for folder in _MODEL_FOLDERS for name in safetensors_in(folder)]
        return io.Schema(
            node_id="DynaVidModelSettings",
            display_name="DynaVid Model Settings",
            category=LOADER_CATEGORY,
            description="Gives a converted motion model, such as a GGUF file, the settings of its original.",
            inputs=[
                io.Model.Input("model", tooltip="The converted model, from its own loader."),
                io.Combo.Input("original", options=names, tooltip="Only this file's header is read."),
            ],
            outputs=[io.Model.Output("model")],
        )

    @classmethod
    def fingerprint_inputs(cls, original: str | None = None, **_: object) -> object:
        return UNKNOWN_FINGERPRINT if original is None else fingerprint_path(_original_path(original))

    @classmethod
    def execute(cls, model: Any, original: str) -> io.NodeOutput:
        header = find_header(_original_path(original))
        if header is None or header.branch is not None:
            raise DynaVidError(
                f"{original} is not a DynaVid model or LoRA. Choose the file that was exported."
            )
        return io.NodeOutput(declare_header(model, header))


def _original_path(original: str) -> Path:
    folder, _, name = original.partition("/")
    return model_path(folder, name)


NODES = [LoadMini, LoadBranch, ModelSettings]
