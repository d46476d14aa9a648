import numpy as np
import pytest

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.edit import conform
from dynavid_core.flow.field import Flow
from dynavid_core.model.signals import flow_pictures, pictures_to_flow, video_clip
from dynavid_core.model.spec import BranchSpec, Header

FULL_SIZE = Header(kind="flow_branch", branch=BranchSpec())


def test_picture_k_is_the_flow_into_frame_k():
    flow = Flow(np.random.default_rng(0).normal(0, 0.5, (4, 8, 16, 2)))
    pictures = flow_pictures(flow, FULL_SIZE)
    assert len(pictures) == 5
    assert (pictures[0] == 1).all()
    np.testing.assert_allclose(pictures_to_flow(pictures, FULL_SIZE).vectors, flow.vectors, atol=1e-4)
    copied = flow_pictures(flow, FULL_SIZE.model_copy(update={"first_slot": "copy"}))
    assert copied[0].equal(pictures[1])


def test_the_scale_follows_the_width_unless_the_checkpoint_fixes_it():
    assert FULL_SIZE.code_at(640).scale == 14.75
    assert FULL_SIZE.model_copy(update={"scale_follows_width": False}).code_at(640).scale == 29.5


def test_nan_from_a_model_is_an_error_and_not_a_flow():
    pictures = flow_pictures(Flow(np.ones((1, 2, 2, 2))), FULL_SIZE)
    pictures[1, 0, 0, 0] = np.nan
    with pytest.raises(DynaVidError, match="NaN"):
        pictures_to_flow(pictures, FULL_SIZE)


@pytest.mark.parametrize(
    ("motion", "video"),
    [
        (Clip(1280, 704, 121), Clip(1280, 704, 121)),
        (Clip(1920, 1080, 400, 60), Clip(1280, 704, 121)),
        (Clip(480, 832, 81, 16), Clip(480, 832, 121)),
        (Clip(830, 470, 48), Clip(832, 480, 45)),
    ],
)
def test_any_motion_gets_a_clip_that_the_model_can_sample(motion, video):
    assert video_clip(motion, FULL_SIZE) == video


def test_a_motion_that_is_too_short_is_refused():
    with pytest.raises(DynaVidError, match=r"lasts 25 frames.*needs 121"):
        video_clip(Clip(64, 64, 31, 30), FULL_SIZE, frames=121)


def test_pictures_fitted_field_by_field_are_those_of_the_fitted_flow():
    flow = Flow(np.random.default_rng(0).normal(0, 0.5, (8, 32, 48, 2)), fps=24)
    clip, header = Clip(64, 64, 5, 12), FULL_SIZE
    fitted = flow_pictures(conform(flow, clip), header)
    np.testing.assert_allclose(flow_pictures(flow, header, clip), fitted, atol=1e-5)
