import numpy as np
import torch

from dynavid_core.headless.transformer import ControlledTransformer, build_branch, build_transformer
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.model.checkpoint import find_header
from dynavid_training.data.store import Store
from dynavid_training.mini.recipe import CACHES, header
from dynavid_training.mini.short_attention import use_short_attention
from support.command_line import dynavid, dynavid_train
from support.random_models import TINY, tiny_header


def test_one_command_makes_a_mini_that_generates(tmp_path):
    assert dynavid_train("mini", "-o", tmp_path, "--share", 0.0005, "--no-compile").code == 0
    shot = ("--prompt", "red flip", "--camera", "pan:20", "--steps", 2, "--save-flow", tmp_path / "flow.npy")
    assert dynavid("generate", "--model", tmp_path / "model", *shot, "-o", tmp_path / "out.mp4").code == 0
    assert np.load(tmp_path / "flow.npy").shape == (16, 192, 256, 2)

    with_video = [
        name
        for name in CACHES
        if any("video" in e.parts for e in Store(tmp_path / name).read_index().entries)
    ]
    assert with_video == ["slow", "roaming"]


def test_the_shipped_weights_are_of_the_shipped_configs():
    ids = {"weights_id", "base_id"}
    for kind in ("motion", "camera_branch", "video", "flow_branch"):
        shipped = find_header(WEIGHTS_FOLDER / f"{kind}.safetensors")
        assert shipped.model_dump(exclude=ids) == header(kind).model_dump(exclude=ids)


def test_short_attention_is_the_stock_arithmetic():
    torch.manual_seed(0)
    model = ControlledTransformer(
        build_transformer(tiny_header("video")), build_branch(tiny_header("flow_branch"))
    )
    latents, control = torch.randn(2, 1, 48, 2, 4, 6)
    inputs = latents, torch.tensor([700.0]), torch.randn(1, TINY.text_tokens, TINY.text_width), control
    stock = model(*inputs)
    use_short_attention(model)
    torch.testing.assert_close(model(*inputs), stock)
