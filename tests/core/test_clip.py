import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.clip import Clip, frames_that_fit, parse_size
from dynavid_core.errors import DynaVidError


def test_the_papers_clip_has_its_latent():
    assert Clip(1280, 704, 121).latent_shape == (48, 31, 44, 80)


@pytest.mark.parametrize(
    ("clip", "remedy"),
    [
        (Clip(1280, 704, 120), "Use 117 or 121."),
        (Clip(1280, 720, 121), "Use 704 or 736."),
        (Clip(16, 32, 5), "Use 32."),
        (Clip(32, 32, 1), "Use 5."),
    ],
)
def test_a_misfit_is_told_its_neighbours(clip, remedy):
    with pytest.raises(DynaVidError) as refusal:
        clip.check_fits(32)
    assert str(refusal.value).endswith(remedy)


@given(st.integers(1, 10_000))
def test_the_length_that_fits_is_the_largest(frames):
    fitted = frames_that_fit(frames)
    assert fitted % 4 == 1
    assert frames - 4 < fitted <= frames


@pytest.mark.parametrize("shape", [(0, 8, 5), (9000, 8, 5), (8, 8, 20_000), (8000, 8000, 100), (8, 8, 5, 0)])
def test_impossible_and_oversized_clips_are_refused(shape):
    with pytest.raises(DynaVidError):
        Clip(*shape)


@pytest.mark.parametrize("text", ["832x480", "832X480", " 832 x 480 ", "832\N{MULTIPLICATION SIGN}480"])
def test_sizes_as_people_type_them(text):
    assert parse_size(text) == (832, 480)
