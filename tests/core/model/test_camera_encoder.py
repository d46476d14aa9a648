import pytest
import torch

from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.plucker import plucker_rays
from dynavid_core.clip import Clip
from dynavid_core.model import camera_encoder
from dynavid_core.model.camera_encoder import CameraEncoder
from dynavid_core.model.spec import CAMERA_CHANNELS, BranchSpec

CPU = torch.device("cpu")


def test_the_full_size_encoder_has_the_papers_shapes():
    with torch.device("meta"):
        encoder = CameraEncoder(BranchSpec(control_channels=CAMERA_CHANNELS))
        assert encoder(torch.empty(121, 6, 704, 1280)).shape == (31, 384, 44, 80)
    assert sum(parameter.numel() for parameter in encoder.parameters()) == 1_478_016


@pytest.mark.parametrize("frames", [5, 13, 21])
def test_chunks_give_what_the_whole_clip_gives(monkeypatch, frames):
    monkeypatch.setattr(camera_encoder, "_RAYS_PER_CHUNK", 8 * 64 * 32)
    torch.manual_seed(0)
    encoder, clip = CameraEncoder(BranchSpec(control_channels=8)), Clip(64, 32, frames)
    camera = parse_move("orbit:120", frames, clip.fps).resampled(frames, clip.fps)
    whole = encoder(torch.from_numpy(plucker_rays(camera, 64, 32))).transpose(0, 1)
    assert whole.shape == (8, *clip.latent_shape[1:])
    torch.testing.assert_close(encoder.encode_path(camera, clip, CPU, torch.float32), whole)


def test_a_latent_frame_sees_only_its_own_four_frames():
    torch.manual_seed(0)
    encoder, rays = CameraEncoder(BranchSpec(control_channels=8, ray_cell=2)), torch.randn(9, 6, 4, 4)
    for frame, latent_frame in enumerate([0, 1, 1, 1, 1, 2, 2, 2, 2]):
        changed = rays.index_fill(0, torch.tensor(frame), 1.0)
        assert (encoder(changed) != encoder(rays)).flatten(1).any(1).nonzero().tolist() == [[latent_frame]]
