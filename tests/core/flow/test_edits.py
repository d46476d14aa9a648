import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow import edit
from dynavid_core.flow.adjust import adjust
from dynavid_core.flow.chain import pixel_grid
from dynavid_core.flow.combine import concatenate, layer
from dynavid_core.flow.field import Flow
from support.motion import square_flow, steady_flow

sides = st.integers(1, 70)


def spinning(degrees, fields, fps=24.0):
    angle = np.radians(degrees)
    offsets = pixel_grid(64, 64) - 31.5
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return Flow(np.broadcast_to(offsets @ turn - offsets, (fields, 64, 64, 2)), fps)


@given(sides, sides, st.booleans(), st.booleans())
def test_vectors_scale_and_flip_with_the_picture(width, height, across, down):
    flow = edit.reframe(steady_flow(2, (6, -4)), None, (width, height), stretch=True, flip=(across, down))
    expected = (6 * width / 48 * (1 - 2 * across), -4 * height / 32 * (1 - 2 * down))
    np.testing.assert_allclose(flow.vectors, np.broadcast_to(expected, (1, height, width, 2)), rtol=1e-5)


def test_every_layer_is_cropped_and_mirrored_alike():
    flow, masks = square_flow(depth=True)
    framed = edit.reframe(flow, (8, 16, 64, 32), flip=(True, False))
    np.testing.assert_array_equal(framed.depth == 2, masks[:, 16:48, 71:7:-1])
    np.testing.assert_array_equal(framed.vectors[..., 0] == -3, framed.depth[:-1] == 2)
    with pytest.raises(DynaVidError, match="96x64"):
        edit.reframe(flow, (90, 0, 10, 10))


def test_unknown_vectors_do_not_slow_their_neighbours():
    valid = np.random.default_rng(0).random((3, 32, 48)) > 0.4
    flow = Flow(np.where(valid[..., None], (4, 2), 0), valid=valid)
    for result, vector in (
        (edit.resize(flow, 24, 16), (2, 1)),
        (adjust(flow, smooth_pixels=2, smooth_frames=1), (4, 2)),
    ):
        np.testing.assert_allclose(result.vectors, np.where(result.valid[..., None], vector, 0), atol=1e-4)


@pytest.mark.parametrize("fps", [6, 16, 60])
def test_retiming_follows_curves_where_scaling_would_not(fps):
    retimed = edit.retime(spinning(3, 12), fps)
    assert retimed.clip.frames == fps // 2 + 1
    middle = np.s_[:, 12:52, 12:52]
    np.testing.assert_allclose(
        retimed.vectors[middle], spinning(72 / fps, fps // 2).vectors[middle], atol=0.06
    )


@pytest.mark.parametrize("depth", [False, True])
def test_retiming_keeps_an_object_apart_from_what_it_covers(depth):
    halved = edit.retime(square_flow(7, depth=depth)[0], 12)
    np.testing.assert_allclose(halved.vectors, square_flow(4, (6, 0))[0].vectors, atol=1e-4)
    doubled = edit.retime(square_flow(4, (4, 0), depth=depth)[0], 48)
    np.testing.assert_allclose(doubled.vectors, square_flow(7, (2, 0))[0].vectors, atol=1e-4)


def test_a_motion_that_is_too_short_gives_both_counts():
    with pytest.raises(DynaVidError, match=r"49 frames at 24 fps, which is 33 at 16 fps, but 81"):
        edit.conform(steady_flow(49, (1, 0)), Clip(24, 16, 81, 16))


@given(st.integers(1, 4))
def test_trimming_and_joining_undo_each_other(cut):
    flow, _ = square_flow(depth=True)
    joined = concatenate(edit.trim(flow, cut + 1), edit.trim(flow, start=cut))
    np.testing.assert_array_equal(joined.vectors, flow.vectors)
    np.testing.assert_array_equal(joined.depth, flow.depth)


def test_a_layer_is_fitted_first_and_blends_by_its_mask():
    over = steady_flow(9, (1, 0), 24, 16, fps=48)
    mixed = layer(steady_flow(5, (0, 8)), over, np.full((1, 4, 6), 0.25))
    np.testing.assert_allclose(mixed.vectors, steady_flow(5, (1, 6)).vectors, atol=1e-5)


def test_masks_are_one_or_one_for_each_frame():
    flow, (_, masks) = steady_flow(6, (2, 1), 96, 64), square_flow()
    np.testing.assert_array_equal(adjust(flow, masks=masks, gain=2).vectors, masks[:-1, ..., None] * (4, 2))
    with pytest.raises(DynaVidError, match="3 masks for 6 frames"):
        adjust(flow, masks=masks[:3])


@pytest.mark.parametrize("sigma", [2, 20])
@pytest.mark.parametrize(("option", "axis"), [("smooth_frames", 0), ("smooth_pixels", 2)])
def test_smoothing_has_the_stated_width(option, axis, sigma):
    vectors = np.zeros((401, 3, 4, 2))
    vectors[200] = 1
    smoothed = adjust(Flow(vectors.swapaxes(0, axis)), **{option: sigma}).vectors
    profile = smoothed.swapaxes(0, axis)[:, 1, 1, 0]
    assert profile.sum() == pytest.approx(1, rel=0.01)
    assert np.sqrt(np.average((np.arange(401) - 200) ** 2, weights=profile)) == pytest.approx(sigma, rel=0.05)


@pytest.mark.parametrize("snr_db", [5, 25])
def test_noise_has_the_stated_ratio_and_repeats_by_seed(snr_db):
    flow = spinning(3, 8)
    noisy = adjust(flow, snr_db=snr_db, seed=3).vectors
    measured = 10 * np.log10(np.mean(flow.vectors**2) / np.mean((noisy - flow.vectors) ** 2))
    assert measured == pytest.approx(snr_db, abs=0.1)
    np.testing.assert_array_equal(noisy, adjust(flow, snr_db=snr_db, seed=3).vectors)
    assert not np.array_equal(noisy, adjust(flow, snr_db=snr_db, seed=4).vectors)
