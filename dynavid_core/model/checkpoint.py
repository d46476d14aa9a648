"""Checkpoint files: safetensors under Wan's names, with a versioned `Header` in the metadata."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from ..atomic import atomic_path
from ..errors import DynaVidError
from .spec import FORMAT_VERSION, Header

HEADER_KEY = "dynavid"

Weights = Mapping[str, torch.Tensor]


def save_checkpoint(path: Path, weights: Weights, header: Header) -> Header:
    """Write weights that are under Wan's names. Returns the header as stored, with its `weights_id`."""
    tensors = {key: tensor.detach().cpu().contiguous() for key, tensor in weights.items()}
    header = header.model_copy(update={"weights_id": fingerprint(tensors)})
    metadata = {HEADER_KEY: header.model_dump_json()}
    if header.kind in ("motion", "video"):
        # ComfyUI's loader reads this entry, and cannot tell these sizes from the tensors.
        spec = header.transformer
        sizes = {"num_heads": spec.heads, "text_dim": spec.text_width, "freq_dim": spec.frequency_width}
        metadata["config"] = json.dumps({"transformer": sizes})
    with atomic_path(path) as partial:
        save_file(tensors, partial, metadata)
    return header


def fingerprint(weights: Weights) -> str:
    """Tells sets of weights apart from a sample of every tensor, the same in float32 and bfloat16."""
    digest = hashlib.sha256()
    for key in sorted(weights):
        values = weights[key].flatten()
        sample = values[:: max(1, len(values) // 1024)].to("cpu", torch.bfloat16)
        digest.update(key.encode() + sample.float().numpy().tobytes())
    return digest.hexdigest()[:12]


def parse_header(metadata: Mapping[str, str] | None, source: str) -> Header | None:
    """The header in a file's metadata, or None if it has none."""
    if not metadata or HEADER_KEY not in metadata:
        return None
    try:
        version = json.loads(metadata[HEADER_KEY])["format"]
        if version <= FORMAT_VERSION:
            return Header.model_validate_json(metadata[HEADER_KEY])
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
    except (ValueError, KeyError, TypeError, RecursionError):
        fault = "it is not a JSON object with a format number"
    else:
        raise DynaVidError(
            f"{source} has format {version}, but only {FORMAT_VERSION} is known. Update DynaVid."
        )
    raise DynaVidError(f"{source} has a damaged DynaVid header ({fault}). Export it again.")


def find_header(path: Path) -> Header | None:
    """A safetensors file's header, without reading its weights. None for a stock model."""
    try:
        with safe_open(path, "pt") as file:
            return parse_header(file.metadata(), path.name)
    except SafetensorError as error:
        raise DynaVidError(
            f"{path.name} is not a whole safetensors file ({error}). Download or export it again; "
            "`dynavid-train convert` imports a pickled checkpoint."
        ) from None


def read_checkpoint(path: Path) -> tuple[Header, dict[str, torch.Tensor]]:
    header = find_header(path)
    if header is None:
        raise DynaVidError(
            f"{path.name} has no DynaVid header. Use a file from `dynavid-train export` or `convert`."
        )
    return header, load_file(path)


def load_strictly(module: torch.nn.Module, weights: Weights, source: str) -> None:
    """Give a module these very tensors, which must match its own in name and shape."""
    shapes = {key: tensor.shape for key, tensor in module.state_dict().items()}
    faults = [
        *(f"{key} is missing" for key in shapes if key not in weights),
        *(f"{key} is not expected" for key in weights if key not in shapes),
        *(
            f"{key} is {list(weights[key].shape)}, not {list(shape)}"
            for key, shape in shapes.items()
            if key in weights and weights[key].shape != shape
        ),
    ]
    if faults:
        more = f", and {len(faults) - 1} more" if len(faults) > 1 else ""
        raise DynaVidError(f"{source} does not match its header: {faults[0]}{more}. Export it again.")
    module.load_state_dict(weights, assign=True)
