import numpy as np
import pytest

from dynavid_core.camera.moves import parse_move
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.chain import SURE
from dynavid_core.flow.drag import drag_flow
from dynavid_core.flow.field import Flow
from dynavid_core.guides import warp
from dynavid_core.guides.warp_preview import Preview
from dynavid_core.scene.render import render
from dynavid_core.scene.source import scene_flow
from dynavid_training.mini.scenes import CLIP, signature_figure, stage_shot
from support.motion import square_flow, steady_flow, texture

STILL = texture(96, 64)


def pushed(flow, still=STILL):
    frames, doubt = map(np.stack, zip(*warp.warped_frames(still, flow), strict=True))
    return frames, doubt < SURE


def painted(mask):
    return np.uint8(255) * mask[..., None]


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


@pytest.mark.parametrize("dense_area", [10**6, 0], ids=["every pixel", "one in four"])
@pytest.mark.parametrize(("action", "move"), [("flip", "hold"), ("spin", "pan:20"), ("run", "orbit:90")])
def test_a_fast_figure_keeps_its_own_colour_on_sides_that_the_still_never_showed(
    monkeypatch, dense_area, action, move
):
    monkeypatch.setattr(warp, "_DENSE_AREA", dense_area)
    shot = stage_shot(signature_figure(action, "red"), "meadow", parse_move(move), {})
    passes = render(shot.scene, shot.camera, CLIP, ("flow", "depth", "occluded", "mask"))
    frames, _ = pushed(passes.as_flow(CLIP.fps), painted(passes["mask"][0]))
    drawn, true = frames[..., 0] > 127, passes["mask"]
    overlap = (drawn & true).sum(axis=(1, 2)) / (drawn | true).sum(axis=(1, 2))
    assert overlap.min() > 0.75


def test_scenery_that_left_the_frame_or_was_covered_comes_back():
    flow = scene_flow("run", parse_move("orbit:40, orbit:-40"), 96, 64, 17)
    frames, trusted = pushed(flow)
    assert trusted[8].mean() < 0.7 and trusted[16].mean() > 0.9
    assert (np.abs(np.int16(frames[16]) - STILL).max(axis=2) <= 2)[trusted[16]].mean() > 0.9


@pytest.mark.parametrize("speed", [0.3, 0.7, 4])
def test_a_dragged_thing_leaves_no_trail_however_slow(speed):
    _, (square, *_) = square_flow()
    travel = np.linspace(0, 28, round(28 / speed) + 1)
    flow = drag_flow(np.c_[24 + travel, np.full_like(travel, 32)][:, None], 96, 64, mask=square)
    last = pushed(flow, painted(square))[0][-1] / 255
    assert last[25:39, 45:59].mean() > 0.95
    assert last[:, :42].sum() < 0.1 * square.sum()


@pytest.mark.parametrize("seed", range(12))
def test_any_flow_gives_colours_within_the_stills_range(monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(warp, "_DENSE_AREA", seed % 2 * 10**6)
    shape = (4, *random.choice([1, 2, 7, 20], 2))
    vectors = random.normal(0, random.choice([0.5, 5, 1e9]), (*shape, 2))
    depth = random.choice([0, 1, 2, np.inf, np.nan], (5, *shape[1:])) if seed % 3 else None
    flow = Flow(vectors, 24, random.random(shape) < 0.9, depth, random.random(shape) < 0.2)
    for picture, doubt in warp.warped_frames(random.uniform(2, 3, (*shape[1:], 3)).astype("f4"), flow):
        assert picture.shape == (*doubt.shape, 3) == (*shape[1:], 3)
        assert picture.min() >= 2 and picture.max() <= 3 and np.isfinite(doubt).all()


def test_arrows_point_the_way_of_the_flow():
    def ink(vector):
        white = next(iter(Preview(steady_flow(2, vector), "arrows"))).min(axis=2) > 150
        return white.any(axis=1).mean(), white.any(axis=0).mean()

    (rows, columns), (upright_rows, upright_columns) = ink((3, 0)), ink((0, 3))
    assert columns > 1.5 * rows and upright_rows > 1.5 * upright_columns
    with pytest.raises(DynaVidError, match="no picture"):
        Preview(steady_flow(2, (1, 0)), "still")
