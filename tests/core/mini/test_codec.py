import pytest
import torch

from dynavid_core.clip import Clip
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_training.mini.footage import film
from dynavid_training.mini.scenes import plain_shot


@pytest.fixture(scope="module")
def codec():
    return MiniCodec.load(WEIGHTS_FOLDER / CODEC_FILE)


@pytest.mark.parametrize("clip", [Clip(16, 16, 1), Clip(48, 32, 5), Clip(80, 112, 9)])
def test_it_has_the_geometry_of_wans_vae(codec, clip):
    pictures = torch.rand(clip.frames, clip.height, clip.width, 3, generator=torch.Generator().manual_seed(0))
    latent = codec.encode(pictures)
    assert latent.shape == clip.latent_shape
    assert codec.decode(latent).shape == pictures.shape
    # A start image is encoded alone, and must be the clip's own first latent frame.
    torch.testing.assert_close(codec.encode(pictures[:1]), latent[:, :1])


def test_a_held_out_figure_survives_the_round_trip(codec):
    footage = film(plain_shot(1_000_001))
    latent = codec.encode(footage.frames)
    error = (codec.decode(latent) - footage.frames).abs()
    assert error.mean() < 0.03
    assert error[footage.figure].mean() < 0.09

    factors, bias = map(torch.tensor, codec.preview_colors())
    preview = (latent[:, 0].permute(1, 2, 0) @ factors + bias + 1) / 2
    cell_means = footage.frames[0].unflatten(1, (-1, 16)).unflatten(0, (-1, 16)).mean((1, 3))
    assert (preview - cell_means).abs().mean() < 0.01
