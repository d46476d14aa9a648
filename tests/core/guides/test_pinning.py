from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow
from dynavid_core.guides.guide_video import warped_guide
from dynavid_core.guides.pinning import WAN_WINDOW, Window, cell_weights, held_steps


def schedule(steps, shift):
    even = np.linspace(1, 0, steps + 1)
    return (shift * even / (1 + (shift - 1) * even)).tolist()


def test_the_default_window_is_upstreams_steps_3_to_7_of_50():
    levels = schedule(50, 5)
    assert WAN_WINDOW.fit(levels) == pytest.approx(levels[3:], abs=6e-4)
    assert not WAN_WINDOW.skipped_by(levels)
    assert not WAN_WINDOW.skipped_by(schedule(20, 8))
    assert WAN_WINDOW.skipped_by(schedule(4, 5))


@given(st.integers(1, 60), st.floats(1, 15), st.floats(0.05, 0.999), st.floats(0.05, 1))
def test_any_schedule_starts_at_the_window_passes_its_release_and_keeps_its_end(steps, shift, start, share):
    window, levels = Window(start, start * share), schedule(steps, shift)
    fitted = window.fit(levels)
    assert (fitted[0], fitted[-1]) == (window.start, 0)
    assert window.release in fitted
    assert all(high > low for high, low in pairwise(fitted))
    assert len(fitted) <= len(levels) + 1


@pytest.mark.parametrize("levels", [[0.5, 0.2, 0.0], [1.0, 0.99]])
def test_a_run_that_never_meets_the_window_is_refused(levels):
    with pytest.raises(DynaVidError, match="misses the guide's window"):
        WAN_WINDOW.fit(levels)


def test_one_changed_level_takes_the_other_along_but_two_must_be_in_order():
    assert WAN_WINDOW.changed(0, 0) == WAN_WINDOW
    assert WAN_WINDOW.changed(0, 0.9) == Window(0.987, 0.9)
    assert WAN_WINDOW.changed(0.9, 0) == Window(0.9, 0.9)
    assert WAN_WINDOW.changed(0, 0.99) == Window(0.99, 0.99)
    with pytest.raises(DynaVidError, match="no higher than the start"):
        WAN_WINDOW.changed(0.8, 0.9)


def test_held_steps_equal_the_published_overwrite():
    guide, noise, mask = torch.randn(3, 50, generator=torch.Generator().manual_seed(0))
    mask, levels = (mask > 0).float(), [0.9, 0.8, 0.6, 0.5]

    def estimate(noisy, level):
        return torch.sin(noisy.roll(1) + level)

    start = published = (1 - 0.9) * guide + 0.9 * noise
    for level, lower in pairwise(levels):
        stepped = published + (lower - level) * (published - estimate(published, level)) / level
        published = mask * ((1 - lower) * guide + lower * noise) + (1 - mask) * stepped
    torch.testing.assert_close(held_steps(estimate, start, levels, guide, mask), published)


def test_a_thin_limb_keeps_its_share_of_a_latent_cell():
    masks = np.zeros((5, 32, 32), np.float32)
    masks[0] = 1
    masks[1:3, :16, 20:24] = 1
    assert cell_weights(masks).tolist() == [[[1, 1], [1, 1]], [[0, 0.125], [0, 0]]]


def test_the_guide_is_the_still_moved_and_its_mask_follows_the_region():
    flow = Flow(np.full((4, 32, 64, 2), (10, 0), np.float32), 24)
    still = np.random.default_rng(0).random((32, 64, 3), np.float32)
    guide, masks = warped_guide(still, flow, flow.clip)
    np.testing.assert_allclose(guide[4, :, 40:], still[:, :24], atol=1e-5)
    # Guesses are held for about one latent cell beyond the still, and not at all beyond two.
    assert (masks[4, :, 32:] == 1).all()
    assert not masks[4, :, :8].any()

    region = np.zeros((32, 64), np.float32)
    region[8:16, 8:16] = 1
    held = warped_guide(still, flow, flow.clip, region)[1][4]
    np.testing.assert_array_equal(held.round(), np.roll(region, 40, axis=1))
