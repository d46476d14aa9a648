"""A base model in diffusers' layout: the real Wan transformer, VAE and UMT5 classes, small and random."""

import string

import torch
from diffusers import AutoencoderKLWan

from dynavid_core.headless.transformer import build_transformer
from dynavid_core.model.spec import Header, TransformerSpec

SMALL_WAN = TransformerSpec(width=32, heads=2, ffn_width=32, layers=2, text_width=32)


def save_small_wan(folder):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast, UMT5Config, UMT5EncoderModel

    torch.manual_seed(0)
    build_transformer(Header(kind="video", transformer=SMALL_WAN)).save_pretrained(folder / "transformer")
    AutoencoderKLWan(
        base_dim=4,
        decoder_base_dim=4,
        num_res_blocks=1,
        z_dim=48,
        is_residual=True,
        patch_size=2,
        in_channels=12,
        out_channels=12,
        scale_factor_spatial=16,
        latents_mean=[0.1] * 48,
        latents_std=[0.5] * 48,
    ).save_pretrained(folder / "vae")
    sizes = {"d_model": SMALL_WAN.text_width, "d_ff": 32, "d_kv": 16, "num_heads": 2, "num_layers": 1}
    UMT5EncoderModel(UMT5Config(vocab_size=32, **sizes)).save_pretrained(folder / "text_encoder")
    pieces = [(piece, -1.0) for piece in ("<pad>", "</s>", "<unk>", "▁", *string.ascii_lowercase)]
    tokenizer = Tokenizer(models.Unigram(pieces, unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder / "tokenizer")
    return folder
