import numpy as np
import pytest

from dynavid_core.camera.moves import parse_move
from dynavid_core.errors import DynaVidError
from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.model.checkpoint import read_checkpoint, save_checkpoint
from support.random_models import save_random_mini

REQUEST = Request("a red flip")
ORBIT = parse_move("orbit:90", 9, 12)


@pytest.fixture
def pipeline(tmp_path):
    save_random_mini(tmp_path)
    return Pipeline(tmp_path)


def was_decoded(motion):
    return "flow" in vars(motion)


def test_a_seed_repeats_and_every_input_matters(pipeline):
    def shoot(request=REQUEST, camera=ORBIT, image=None):
        return pipeline.generate_video(request, pipeline.generate_motion(request, camera), image)

    video = shoot()
    assert video.shape == (9, 64, 64, 3)
    np.testing.assert_array_equal(shoot(), video)
    for other in (
        shoot(Request("a red flip", seed=1)),
        shoot(Request("a blue run")),
        shoot(camera=parse_move("orbit:-90", 9, 12)),
        shoot(camera=None),
        shoot(image=np.zeros((30, 50, 3), np.uint8)),
    ):
        assert np.abs(other - video).max() > 1e-4


def test_the_latent_is_handed_over_only_where_it_means_the_same(pipeline):
    motion = pipeline.generate_motion(REQUEST, ORBIT)
    pipeline.generate_video(REQUEST, motion)
    assert not was_decoded(motion)

    path = pipeline.folder / "flow_branch.safetensors"
    header, weights = read_checkpoint(path)
    save_checkpoint(path, weights, header.model_copy(update={"flow_scale": 9.0}))
    pipeline.generate_video(REQUEST, motion)
    assert was_decoded(motion)


def test_a_missing_branch_is_named_and_the_camera_is_not_ignored(pipeline):
    (pipeline.folder / "camera_branch.safetensors").unlink()
    with pytest.raises(DynaVidError, match="no DynaVid camera branch"):
        pipeline.generate_motion(REQUEST, ORBIT)
