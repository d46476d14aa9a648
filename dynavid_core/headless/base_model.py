"""The stock parts that a header's `base_model` names: a diffusers folder, a hub id, or mini."""

from pathlib import Path
from typing import Any

import torch

from ..errors import DynaVidError
from ..mini import WEIGHTS_FOLDER
from ..mini.codec import CODEC_FILE, MiniCodec
from ..mini.text import MiniTextEncoder
from ..model.components import WAN_NEGATIVE_PROMPT, Codec, TextEncoder
from ..model.spec import MINI_BASE_MODEL, TransformerSpec


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def compute_dtype(device: torch.device) -> torch.dtype:
    return torch.float32 if device.type == "cpu" else torch.bfloat16


def load_codec(base_model: str, device: torch.device) -> Codec:
    folder = _mini_folder(base_model)
    return MiniCodec.load(folder / CODEC_FILE).to(device) if folder else WanCodec(base_model, device)


def load_text_encoder(base_model: str, device: torch.device) -> TextEncoder:
    return MiniTextEncoder() if _mini_folder(base_model) else Umt5TextEncoder(base_model, device)


def load_stock_transformer(base_model: str, dtype: torch.dtype) -> Any:
    from diffusers import WanTransformer3DModel

    return _from_pretrained(WanTransformer3DModel, base_model, "transformer", torch_dtype=dtype)


def _mini_folder(base_model: str) -> Path | None:
    folder = WEIGHTS_FOLDER if base_model == MINI_BASE_MODEL else Path(base_model)
    return folder if base_model == MINI_BASE_MODEL or (folder / CODEC_FILE).is_file() else None


def _from_pretrained(model_class: Any, base_model: str, part: str, **options: object) -> Any:
    if issubclass(model_class, torch.nn.Module):
        options["use_safetensors"] = True
    try:
        return model_class.from_pretrained(base_model, subfolder=part, **options)
    except (OSError, ValueError) as error:
        raise DynaVidError(
            f"The {part} of {base_model} did not load ({str(error).splitlines()[0]}). "
            "Give a Wan2.2-5B folder in diffusers' layout, or its hub id."
        ) from error


class WanCodec:
    def __init__(self, base_model: str, device: torch.device) -> None:
        from diffusers import AutoencoderKLWan

        self._vae = _from_pretrained(AutoencoderKLWan, base_model, "vae").to(device).eval()
        config = self._vae.config
        if config.z_dim != 48:
            raise DynaVidError(
                f"{base_model} has a {config.z_dim}-channel VAE, not 48. Use Wan2.2's 5B model."
            )
        self._mean, self._std = (
            torch.tensor(values, device=device).view(-1, 1, 1, 1)
            for values in (config.latents_mean, config.latents_std)
        )

    @torch.no_grad()
    def encode(self, pictures: torch.Tensor) -> torch.Tensor:
        video = pictures.to(self._mean).permute(3, 0, 1, 2)[None].mul(2).sub_(1)
        return (self._vae.encode(video).latent_dist.mode()[0] - self._mean) / self._std

    @torch.no_grad()
    def decode(self, latent: torch.Tensor) -> torch.Tensor:
        video = self._vae.decode((latent.to(self._mean) * self._std + self._mean)[None]).sample[0]
        return video.add_(1).div_(2).clamp_(0, 1).permute(1, 2, 3, 0)


class Umt5TextEncoder:
    negative_prompt = WAN_NEGATIVE_PROMPT

    def __init__(self, base_model: str, device: torch.device) -> None:
        try:
            from transformers import AutoTokenizer, UMT5EncoderModel
        except ImportError:
            raise DynaVidError("Full-size models need UMT5. Install DynaVid with its [wan] extra.") from None

        self._tokenizer = _from_pretrained(AutoTokenizer, base_model, "tokenizer")
        encoder = _from_pretrained(UMT5EncoderModel, base_model, "text_encoder", dtype=compute_dtype(device))
        self._encoder = encoder.to(device).eval()

    @torch.no_grad()
    def encode(self, prompt: str) -> torch.Tensor:
        longest = TransformerSpec().text_tokens
        tokens = self._tokenizer(
            " ".join(prompt.split()), truncation=True, max_length=longest, return_tensors="pt"
        )
        return self._encoder(tokens.input_ids.to(self._encoder.device)).last_hidden_state[0].float()
