"""Checkpoints with non-zero random weights, small enough to sample in milliseconds."""

import torch
from safetensors.torch import save_file

from dynavid_core.headless.transformer import build_branch, build_transformer, wan_weights
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.mini.text import TEXT_TOKENS, TEXT_WIDTH
from dynavid_core.model.checkpoint import save_checkpoint
from dynavid_core.model.spec import BranchSpec, Header, TransformerSpec

TINY = TransformerSpec(
    width=32,
    heads=2,
    ffn_width=48,
    layers=3,
    text_width=TEXT_WIDTH,
    text_tokens=TEXT_TOKENS,
    frequency_width=32,
)


def tiny_header(kind, **changes):
    """64x64 and 9 frames at 12 fps, for mini's codec."""
    settings = {"codec": "mini", "base_model": "mini", "transformer": TINY, "steps": 4, "cfg": 2.0}
    settings |= {"width": 64, "height": 64, "frames": 9, "fps": 12.0, "flow_scale": 4.0}
    if kind == "flow_branch":
        settings["branch"] = BranchSpec(layers=(0, 2))
    if kind == "camera_branch":
        settings["branch"] = BranchSpec(layers=(1,), control_channels=8, ray_cell=2)
    return Header(kind=kind, **settings | changes)


def save_random(path, header, seed=0):
    """Returns the header as stored, and the weights under Wan's names."""
    torch.manual_seed(seed)
    weights = wan_weights(build_branch(header) if header.branch else build_transformer(header))
    # The constructors leave norms at exactly 1 and 0, which would hide a swapped pair.
    weights = {key: tensor + 0.02 * torch.randn_like(tensor) for key, tensor in weights.items()}
    return save_checkpoint(path, weights, header), weights


def save_random_mini(folder, **changes):
    """A whole mini folder. Returns the stored headers by kind."""
    headers = {}
    pairs = {"motion": None, "video": None, "camera_branch": "motion", "flow_branch": "video"}
    for seed, (kind, base) in enumerate(pairs.items()):
        header = tiny_header(kind, base_id=base and headers[base].weights_id, **changes)
        headers[kind], _ = save_random(folder / f"{kind}.safetensors", header, seed)
    codec = MiniCodec()
    torch.nn.init.constant_(codec.unproject.bias, 0.5)
    save_file(codec.state_dict(), folder / CODEC_FILE)
    return headers
