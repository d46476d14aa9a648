import flow_vis
import numpy as np
import pytest

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow
from dynavid_core.guides import warp
from dynavid_core.guides.vace_colors import vace_picture
from dynavid_core.guides.warp_preview import Preview
from support.motion import square_flow, steady_flow, texture

STILL = texture(96, 64)


def pushed(flow):
    return map(np.stack, zip(*warp.warped_frames(STILL, flow), strict=True))


@pytest.mark.parametrize("dense_area", [10**6, 0], ids=["every pixel", "one in four"])
def test_a_slide_is_exact_and_its_new_edge_is_not_trusted(monkeypatch, dense_area):
    monkeypatch.setattr(warp, "_DENSE_AREA", dense_area)
    frames, trusted = pushed(steady_flow(5, (3, 0), 96, 64))
    np.testing.assert_array_equal(frames[4, :, 12:], STILL[:, :-12])
    assert trusted[4, :, 12:].all() and not trusted[4, :, :11].any()


@pytest.mark.parametrize("depth", [False, True])
def test_what_an_object_passes_over_comes_back_unmoved(depth):
    flow, masks = square_flow(12, (5, 0), depth=depth)
    frames, trusted = pushed(flow)
    t = 10
    np.testing.assert_array_equal(frames[t][masks[t]], STILL[masks[0]])
    untouched = ~masks[t] & ~masks[0]
    np.testing.assert_array_equal(frames[t][untouched], STILL[untouched])
    assert trusted[t][untouched].all() and trusted[t][masks[0]].mean() < 0.05


def test_depth_decides_what_is_in_front():
    flow, masks = square_flow(8, (5, 0))
    post = np.zeros_like(masks)
    post[:, :, 40:48] = True
    depth = np.where(post, 1, np.where(masks, 2, 6))
    frames, _ = pushed(Flow(flow.vectors * ~post[:-1, ..., None], depth=depth))
    np.testing.assert_array_equal(frames[4, :, 40:48], STILL[:, 40:48])
    np.testing.assert_array_equal(frames[6, 24:40, 48:62], STILL[24:40, 18:32])


def test_arrows_point_the_way_of_the_flow():
    def ink(vector):
        white = next(iter(Preview(steady_flow(2, vector), "arrows"))).min(axis=2) > 150
        return white.any(axis=1).mean(), white.any(axis=0).mean()

    (rows, columns), (upright_rows, upright_columns) = ink((3, 0)), ink((0, 3))
    assert columns > 1.5 * rows and upright_rows > 1.5 * upright_columns
    with pytest.raises(DynaVidError, match="no picture"):
        Preview(steady_flow(2, (1, 0)), "still")


def test_vace_colours_are_flow_vis_and_noise_stays_white():
    field = np.random.default_rng(0).normal(0, 9, (64, 96, 2)).astype(np.float32)
    field[0, :6] = [[5, 0], [5, -0.0], [-5, 0], [0, 5], [0, -5], [0, 0]]
    assert np.abs(vace_picture(field).astype(int) - flow_vis.flow_to_color(field)).max() <= 1
    assert (vace_picture(field * 1e-3) == 255).all()
