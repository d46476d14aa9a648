"""A motion LoRA: peft's layers while training, and the keys of ComfyUI's stock loader in the file."""

import torch
from torch import nn

from dynavid_core.model.key_names import to_wan

from .config import LoraConfig

_BLOCK_LINEARS = r"blocks\.\d+\.(attn[12]\.(to_[qkv]|to_out\.0)|ffn\.net\.(0\.proj|2))"


def add_lora(transformer: nn.Module, config: LoraConfig) -> None:
    """Freeze the transformer, and give each linear layer of its blocks a float32 adapter."""
    import peft

    adapter = peft.LoraConfig(r=config.rank, lora_alpha=config.alpha, target_modules=_BLOCK_LINEARS)
    peft.inject_adapter_in_model(adapter, transformer)
    for parameter in transformer.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()


def lora_file_key(parameter_name: str) -> str:
    return "diffusion_model." + to_wan(parameter_name.replace(".default.", "."))


def alphas(file_keys: list[str], config: LoraConfig) -> dict[str, torch.Tensor]:
    return {
        key.replace(".lora_A.weight", ".alpha"): torch.tensor(config.alpha)
        for key in file_keys
        if key.endswith(".lora_A.weight")
    }
