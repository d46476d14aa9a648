"""Test-only nodes that stand in for the public models: ComfyUI's own classes, small, with random weights.

Where a stock loader reads sizes from the file, `TestWriteWeights` writes one for it. Where the
loader has the sizes or the precision built in, a node here takes its place.
"""

import io
import json
from functools import partial
from pathlib import Path
from unittest.mock import patch

import comfy.clip_vision
import comfy.model_management
import comfy.ops
import comfy.sd
import folder_paths
import sentencepiece
import torch
from comfy.ldm.moge.model import MoGeModel, MoGeModelV2
from comfy.ldm.wan import model as wan
from comfy.ldm.wan import vae, vae2_2
from comfy.supported_models_base import ClipTarget
from comfy.text_encoders.wan import WanT5Model, WanT5Tokenizer
from safetensors.torch import save_file

_OPS = comfy.ops.disable_weight_init
# These two cannot be read from the weights' shapes.
_STATED = {"text_dim": 32, "num_heads": 2}
_DIT = {"dim": 32, "ffn_dim": 32, "num_layers": 2, "operations": _OPS, **_STATED}
_VAE = {"dim": 4, "temperal_downsample": [False, True, True]}


_FILES = {
    "wan2.2_ti2v_5B_fp16": partial(wan.WanModel, in_dim=48, out_dim=48, **_DIT),
    "wan2.1_vace_1.3B_fp16": partial(wan.VaceWanModel, vace_layers=1, vace_in_dim=96, **_DIT),
    "Wan21-WanMove_fp8_scaled_e4m3fn_KJ": partial(wan.WanModel, "i2v", in_dim=36, **_DIT),
    "wan2.1_fun_camera_v1.1_1.3B_bf16": partial(wan.CameraWanModel, in_dim=32, **_DIT),
    "wan_2.1_vae": partial(vae.WanVAE, z_dim=16, **_VAE),
}


def _randomise(module):
    generator = torch.Generator().manual_seed(0)
    for name, weight in module.named_parameters():
        is_gain = name.endswith("gamma") or (weight.ndim == 1 and name.endswith("weight"))
        spread = weight[0].numel() ** -0.5 if weight.ndim > 1 and not is_gain else 0.02
        weight.data.copy_(is_gain + spread * torch.randn(weight.shape, generator=generator))
    return module


class _StandIn:
    FUNCTION = "run"
    CATEGORY = "tests"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}


class TestWriteWeights(_StandIn):
    RETURN_TYPES = ()
    OUTPUT_NODE = True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"directory": ("STRING", {}), "name": ("STRING", {})}}

    def run(self, directory, name):
        weights = _randomise(_FILES[Path(name).stem]()).state_dict()
        path = Path(folder_paths.models_dir, directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(weights, path, {"config": json.dumps({"transformer": _STATED})})
        return ()


class TestSmallWan22Vae(_StandIn):
    RETURN_TYPES = ("VAE",)

    def run(self):
        small = _randomise(vae2_2.WanVAE(z_dim=48, dec_dim=4, **_VAE))
        with patch.object(vae2_2, "WanVAE", lambda **_: small):
            return (comfy.sd.VAE(small.state_dict()),)


class TestSmallUmt5(_StandIn):
    RETURN_TYPES = ("CLIP",)

    def run(self):
        vocabulary = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["the quick brown fox jumps over a lazy dog"]),
            model_writer=vocabulary,
            model_type="char",
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            minloglevel=2,
        )
        sizes = {"d_model": 32, "d_ff": 32, "d_kv": 16, "num_heads": 2, "num_layers": 1, "vocab_size": 64}
        clip = comfy.sd.CLIP(
            ClipTarget(WanT5Tokenizer, WanT5Model),
            tokenizer_data={"spiece_model": vocabulary.getvalue()},
            model_options={"umt5xxl_model_config": sizes},
        )
        _randomise(clip.cond_stage_model)
        return (clip,)


class TestSmallClipVision(_StandIn):
    RETURN_TYPES = ("CLIP_VISION",)

    def run(self):
        config = json.loads(
            Path(comfy.clip_vision.__file__).with_name("clip_vision_config_h.json").read_bytes()
        )
        sizes = {"num_hidden_layers": 2, "intermediate_size": 8, "projection_dim": 8, "image_size": 28}
        vision = comfy.clip_vision.ClipVisionModel(config | sizes)
        _randomise(vision.model)
        return (vision,)


class TestSmallMoge(_StandIn):
    RETURN_TYPES = ("MOGE_MODEL",)

    def run(self):
        def stack(dim_in, dim_out):
            sizes = {"dim_res_blocks": [4] * 5, "resamplers": ["bilinear"] * 4, "num_res_blocks": [0] * 5}
            return {"dim_in": dim_in, "dim_out": [None] * 4 + [dim_out], **sizes}

        backbone = {"hidden_size": 64, "num_attention_heads": 1, "num_hidden_layers": 4}
        backbone |= {"layer_norm_eps": 1e-6, "use_swiglu_ffn": False}
        encoder = {"backbone": backbone, "intermediate_layers": [0, 1, 2, 3], "dim_out": 4}
        heads = stack([4] * 5, 3), stack([4] * 5, 1), {"dims": [64, 1]}
        weights = _randomise(MoGeModelV2(encoder, stack([6, 2, 2, 2, 2], None), *heads)).state_dict()
        # A gentle landscape with no sky. Raw random depth spans many orders of magnitude.
        weights["points_head.output_blocks.4.weight"] *= 0.01
        weights["mask_head.output_blocks.4.bias"] += 100
        # The stock loader picks float16, which torch cannot resize with on a CPU.
        with patch.object(comfy.model_management, "text_encoder_dtype", lambda _: torch.float32):
            model = MoGeModel(weights)
        model.num_tokens_range = (32, 32)
        return (model,)


NODE_CLASS_MAPPINGS = {node.__name__: node for node in _StandIn.__subclasses__()}
