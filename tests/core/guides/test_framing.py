import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.guides.framing import VACE, WAN_5B, aligned, describe_fit


@pytest.mark.parametrize(
    ("model", "motion", "asked", "clip"),
    [
        (VACE, Clip(1280, 704, 121), {}, Clip(832, 480, 81, 16)),
        (VACE, Clip(1080, 1920, 300, 30), {}, Clip(480, 832, 81, 16)),
        (VACE, Clip(256, 256, 49), {}, Clip(624, 624, 33, 16)),
        (VACE, Clip(1280, 720, 121), {"width": 1280, "frames": 17}, Clip(1280, 720, 17, 16)),
        (VACE, Clip(64, 36, 241), {"height": 288, "frames": 161}, Clip(512, 288, 161, 16)),
        (WAN_5B, Clip(832, 480, 81, 16), {}, Clip(1280, 704, 121, 24)),
        (WAN_5B, Clip(1920, 1080, 121, 24.0001), {}, Clip(1280, 704, 121, 24)),
    ],
)
def test_a_motion_gets_the_models_own_size_and_rate(model, motion, asked, clip):
    assert model.clip_for(motion, **asked) == clip


@given(st.integers(64, 2000), st.integers(64, 2000), st.integers(20, 200), st.floats(8, 60))
def test_the_chosen_clip_fits_the_model_and_the_motion(width, height, frames, fps):
    motion = Clip(width, height, frames, fps)
    for model in (VACE, WAN_5B):
        clip = model.clip_for(motion)
        assert clip.times[-1] <= motion.times[-1] + 1e-3
        assert clip.width / clip.height == pytest.approx(width / height, rel=0.12)
        assert clip.width * clip.height == pytest.approx(model.trained.width * model.trained.height, rel=0.12)


@pytest.mark.parametrize(
    ("motion", "asked", "message"),
    [
        (Clip(64, 64, 49), {"frames": 81}, "33 frames at VACE's 16 fps, but the video needs 81"),
        (Clip(64, 64, 3), {}, "needs 5"),
        (Clip(64, 64, 49), {"frames": 30}, "29 or 33"),
        (Clip(64, 64, 49), {"width": 500}, "496 or 512"),
    ],
)
def test_what_core_would_silently_pad_or_crop_is_refused(motion, asked, message):
    with pytest.raises(DynaVidError, match=message):
        VACE.clip_for(motion, **asked)


def test_a_picture_is_cropped_to_the_motion_before_the_clip():
    picture = np.arange(64, dtype=np.float32).reshape(8, 8)
    np.testing.assert_array_equal(aligned(picture, Clip(16, 8, 2), Clip(4, 4, 2)), picture[2:6, 2:6])


def test_every_change_to_the_motion_is_told():
    told = describe_fit(Clip(1280, 704, 241), VACE.trained)
    assert "cropped from 1280x704, retimed from 24 fps, cut to the first 5.00 s of 10.00 s" in told
