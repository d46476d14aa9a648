"""Mini as the objects that stock loaders give, so that stock nodes work on it."""

import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Any

import comfy.latent_formats
import comfy.model_management
import comfy.model_patcher
import comfy.supported_models
import folder_paths
import torch

from dynavid_core.clip import LATENT_CHANNELS, SPACE_STRIDE, TIME_STRIDE, frames_that_fit
from dynavid_core.errors import DynaVidError
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.mini.text import UNKNOWN_PROMPT, VOCABULARY, MiniTextEncoder, understood
from dynavid_core.model.checkpoint import read_checkpoint
from dynavid_core.model.position_code import install_position_code
from dynavid_core.model.signals import pad_text
from dynavid_core.model.spec import NORM_EPS, TransformerSpec

from .branch import LoadedBranch, load_branch
from .notice import notify
from .sampling import middle_frame

EMBEDDED = "embedded"

_WORDS_KEY = "dynavid_mini_words"


def mini_folders() -> dict[str, Path]:
    """The embedded weights, and each mini that the user has trained and put in models/dynavid/."""
    trained = sorted(Path(folder_paths.models_dir).glob(f"dynavid/*/{CODEC_FILE}"))
    return {EMBEDDED: WEIGHTS_FOLDER} | {f"dynavid/{file.parent.name}": file.parent for file in trained}


def mini_folder(name: str) -> Path:
    folder = mini_folders().get(name)
    if folder is None:
        raise DynaVidError(f"models/{name} holds no mini. Choose {EMBEDDED!r}, or put a trained one there.")
    return folder


def load_mini_model(path: Path, codec: MiniCodec, disable_dynamic: bool = True) -> Any:
    """A MODEL in float32. It is a few megabytes, so it never needs ComfyUI's dynamic loading."""
    header, weights = read_checkpoint(path)
    spec = header.transformer
    config = comfy.supported_models.WAN22_T2V(
        {
            "image_model": "wan2.1",
            "model_type": "t2v",
            "patch_size": (1, spec.patch, spec.patch),
            "in_dim": LATENT_CHANNELS,
            "out_dim": LATENT_CHANNELS,
            "dim": spec.width,
            "ffn_dim": spec.ffn_width,
            "freq_dim": spec.frequency_width,
            "text_dim": spec.text_width,
            "num_heads": spec.heads,
            "num_layers": spec.layers,
            "eps": NORM_EPS,
        }
    )
    config.set_inference_dtype(torch.float32, None)
    config.sampling_settings["shift"] = header.shift
    config.latent_format = _MiniLatentFormat(codec)
    model = config.get_model({})
    model.diffusion_model.load_state_dict({key: tensor.float() for key, tensor in weights.items()})
    install_position_code(model.diffusion_model.patch_embedding, header)
    patcher = comfy.model_patcher.ModelPatcher(
        model, comfy.model_management.get_torch_device(), comfy.model_management.unet_offload_device()
    )
    patcher.cached_patcher_init = (load_mini_model, (path, codec))
    return patcher


def load_mini_branch(path: Path) -> LoadedBranch:
    """Cast once, here: on a CPU, widening the stored 8 bits at every pass costs more than the pass."""
    return load_branch(path, torch.float32)


class _MiniLatentFormat(comfy.latent_formats.Wan22):
    """Wan2.2's statistics, which stock nodes assume, with mini's preview colours."""

    def __init__(self, codec: MiniCodec) -> None:
        super().__init__()
        self.latent_rgb_factors, self.latent_rgb_factors_bias = codec.preview_colors()
        self.latent_rgb_factors_reshape = middle_frame
        self.taesd_decoder_name = None


class MiniVae:
    """What nodes use of `comfy.sd.VAE`. The codec is small enough to stay on the CPU, untiled."""

    dynavid_codec = "mini"
    latent_channels = LATENT_CHANNELS
    latent_dim = 3

    def __init__(self, codec: MiniCodec) -> None:
        self._codec = codec
        self._format = comfy.latent_formats.Wan22()

    def encode(self, pictures: torch.Tensor, **_tiling: object) -> torch.Tensor:
        """Like Wan's VAE, it crops to its grid about the centre, and drops frames past the last 4n+1."""
        pictures = pictures[: frames_that_fit(len(pictures)), ..., :3]
        for axis in (1, 2):
            spare = pictures.shape[axis] % SPACE_STRIDE
            pictures = pictures.narrow(axis, spare // 2, pictures.shape[axis] - spare)
        latent = self._format.process_out(self._codec.encode(pictures)[None])
        return latent.to(comfy.model_management.intermediate_device())

    def decode(self, samples: torch.Tensor, **_tiling: object) -> torch.Tensor:
        clips = [self._codec.decode(latent) for latent in self._format.process_in(samples)]
        pictures = clips[0][None] if len(clips) == 1 else torch.stack(clips)
        return pictures.to(comfy.model_management.intermediate_device())

    encode_tiled = encode
    decode_tiled = decode

    def spacial_compression_decode(self) -> int:
        return SPACE_STRIDE

    spacial_compression_encode = spacial_compression_decode

    def temporal_compression_decode(self) -> int:
        return TIME_STRIDE


class MiniClip:
    """What CLIPTextEncode uses of `comfy.sd.CLIP`."""

    def __init__(self, spec: TransformerSpec) -> None:
        self._spec = spec

    def tokenize(self, text: str) -> str:
        return text

    def encode_from_tokens_scheduled(self, text: str) -> list[Any]:
        words = understood(text)
        if text.strip() and not words:
            notify(f'"{textwrap.shorten(text, 50, placeholder="...")}": {UNKNOWN_PROMPT}')
        embedding = pad_text(MiniTextEncoder().encode(text), self._spec)
        return [[embedding[None], {"pooled_output": None, _WORDS_KEY: words}]]


def describe_mini_prompt(conditioning: list[Any], topics: Collection[str]) -> list[str]:
    """What mini read in a prompt, and its words for any of `topics` left open. Nothing for UMT5's prompts."""
    words = conditioning[0][1].get(_WORDS_KEY)
    if not words:
        return [] if words is None else [UNKNOWN_PROMPT]
    hints = [f"Name its {topic}: {', '.join(VOCABULARY[topic])}." for topic in topics if topic not in words]
    return [f"Mini read: {', '.join(words.values())}.", *hints]
