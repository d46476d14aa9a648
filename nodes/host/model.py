"""What a stock MODEL is. ComfyUI's loaders drop a file's metadata, so the header is traced back to it."""

from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import comfy.model_base
from comfy_extras.nodes_model_advanced import ModelSamplingSD3

from dynavid_core.errors import DynaVidError
from dynavid_core.model.checkpoint import find_header, parse_header
from dynavid_core.model.spec import Header

from .files import is_safetensors

_DECLARED = "dynavid_header"

# Read once per loaded model, because the file may be replaced while its old weights stay in memory.
_file_headers: WeakKeyDictionary[Any, Header | None] = WeakKeyDictionary()


def model_header(model: Any) -> Header | None:
    """The header of the model's motion LoRA or, failing that, of its file. None for a stock model."""
    if declared := model.get_attachment(_DECLARED):
        return declared
    base, lora = _file_header(model), _lora_header(model)
    if lora and lora.base_id != (base.weights_id if base else None):
        raise DynaVidError(
            f"This {lora.name} was trained on other weights than the model under it. "
            "Load it onto the model that it was trained on."
        )
    return lora or base


def declare_header(model: Any, header: Header) -> Any:
    """A clone that counts as this checkpoint, whatever its loader says."""
    check_architecture(model, header)
    clone = model.clone()
    clone.set_attachments(_DECLARED, header)
    return clone


def check_architecture(model: Any, header: Header) -> None:
    if not isinstance(model.model, comfy.model_base.WAN22):
        raise DynaVidError(
            f"This {header.name} needs a Wan2.2-5B model or mini, but was given {type(model.model).__name__}."
        )
    transformer, spec = model.get_model_object("diffusion_model"), header.transformer
    found = len(transformer.blocks), transformer.dim, transformer.num_heads
    wanted = spec.layers, spec.width, spec.heads
    if found != wanted:
        describe = "{} layers of width {} with {} heads".format
        raise DynaVidError(
            f"This {header.name} needs a model with {describe(*wanted)}, but was given {describe(*found)}."
        )


def check_conditioning(conditioning: list[Any], header: Header) -> None:
    for embedding, _ in conditioning:
        if embedding.shape[-1] != header.transformer.text_width:
            encoder = "the mini loader's CLIP" if header.codec == "mini" else "UMT5 (CLIPLoader, type wan)"
            raise DynaVidError(f"A prompt was encoded for another model. Encode both prompts with {encoder}.")


def with_shift(model: Any, shift: float) -> Any:
    """A clone that samples at this shift, unless a node such as ModelSamplingSD3 has already set one."""
    return model if "model_sampling" in model.object_patches else ModelSamplingSD3().patch(model, shift)[0]


def _file_header(model: Any) -> Header | None:
    if model.model not in _file_headers:
        _, arguments, *_ = getattr(model, "cached_patcher_init", None) or (None, ())
        path = str(arguments[0]) if arguments else ""
        readable = is_safetensors(path) and Path(path).is_file()
        _file_headers[model.model] = find_header(Path(path)) if readable else None
    return _file_headers[model.model]


def _lora_header(model: Any) -> Header | None:
    # Each LoRA overwrites the last one's metadata, but the clone that it was loaded onto keeps it.
    while model is not None:
        if header := parse_header(model.get_attachment("lora_metadata"), "The LoRA"):
            return header
        model = model.parent
    return None
