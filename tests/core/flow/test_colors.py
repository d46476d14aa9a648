import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.colors import CODE_NAMES, ColorCode, estimate_scale

PAPER_VALUES = [
    ((0, 0), (1, 1, 1), (0, 0)),
    ((29.5, 0), (0, 1, 1), (29.5, 0)),
    ((-29.5, 0), (1, 0, 0), (-29.5, 0)),
    ((0, 29.5), (0.5, 0, 1), (0, 29.5)),
    ((0, -29.5), (0.5, 1, 0), (0, -29.5)),
    ((7.375, 0), (0.5, 1, 1), (7.375, 0)),
    ((1, 0), (0.81589, 1, 1), (1, 0)),
    ((3, 4), (0.58831, 0.63544, 1), (3, 4)),
    ((-10, 5), (1, 0.38437, 0.65694), (-10, 5)),
    ((6, -8), (0.41778, 1, 0.48444), (6, -8)),
    ((60, -80), (0, 1, 0.11450), (17.7, -23.6)),
]
angles = st.floats(-np.pi, np.pi)


def pixel(values):
    return np.array(values, np.float32).reshape(1, 1, 1, -1)


def vector(speed, angle):
    return pixel([speed * np.cos(angle), speed * np.sin(angle)])


@pytest.mark.parametrize(("flow", "rgb", "decoded"), PAPER_VALUES)
def test_the_papers_worked_values(flow, rgb, decoded):
    code = ColorCode("paper")
    picture = code.encode(pixel(flow))
    np.testing.assert_allclose(picture.ravel(), rgb, atol=1e-5)
    np.testing.assert_allclose(code.decode(picture).ravel(), decoded, atol=1e-3)


@pytest.mark.parametrize(("flow", "rgb"), [((60, -80), (0, 0.54314, 0.06219)), ((118, 0), (0, 0.5, 0.5))])
def test_the_wide_code_darkens_beyond_the_scale(flow, rgb):
    np.testing.assert_allclose(ColorCode().encode(pixel(flow)).ravel(), rgb, atol=1e-5)


def test_the_papers_decoder_reads_black_as_full_speed():
    assert np.linalg.norm(ColorCode("paper").decode(pixel([0, 0, 0]))) == pytest.approx(29.5, abs=1e-3)


@given(st.sampled_from(CODE_NAMES), st.floats(0, 1), angles, st.floats(0.1, 500))
def test_every_code_returns_the_speeds_in_its_range(name, share, angle, scale):
    code, flow = ColorCode(name, scale), vector(share * scale * (16 if name == "wide" else 1), angle)
    np.testing.assert_allclose(code.decode(code.encode(flow)), flow, atol=3e-4 * scale)


@given(st.floats(0, 1000), angles)
def test_the_papers_decoder_reads_a_wide_picture_as_its_own(speed, angle):
    wide, paper, flow = ColorCode("wide"), ColorCode("paper"), vector(speed, angle)
    np.testing.assert_allclose(paper.decode(wide.encode(flow)), paper.decode(paper.encode(flow)), atol=1e-3)


@given(st.floats(1e-3, 1), angles)
def test_the_linear_code_is_hue_and_brightness(share, angle):
    expected = colorsys.hsv_to_rgb((angle + np.pi) / (2 * np.pi) % 1, 1, share)
    picture = ColorCode("linear", 200).encode(vector(200 * share, angle))
    np.testing.assert_allclose(picture.ravel(), expected, atol=2e-5)


def test_colours_that_overshoot_are_clamped():
    code = ColorCode()
    np.testing.assert_array_equal(code.decode(pixel([-0.2, 1.3, 1.1])), code.decode(pixel([0, 1, 1])))


def test_the_scale_is_the_99th_percentile_of_speed():
    fields = np.random.default_rng(0).normal(0, 5, (3, 200, 300, 2))
    assert estimate_scale(fields) == pytest.approx(
        np.percentile(np.linalg.norm(fields, axis=-1), 99), rel=0.02
    )
    assert estimate_scale(0 * fields) > 0


@pytest.mark.parametrize("scale", [0, -1, np.inf, np.nan])
def test_a_scale_must_be_a_speed(scale):
    with pytest.raises(DynaVidError, match="not a speed"):
        ColorCode("wide", scale)
