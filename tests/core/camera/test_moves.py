import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dynavid_core.camera.lens import lens_mm_of
from dynavid_core.camera.measure import describe, turn_deg
from dynavid_core.camera.moves import parse_move
from dynavid_core.errors import DynaVidError

SUBJECT = [0, 0, 4]


def pixels_of(point, path):
    """Where a point appears in each frame of a 360x360 picture, from its centre."""
    local = np.einsum("nji,nj->ni", path.rotations, point - path.centres)
    return local[:, :2] / local[:, 2:] * path.pixel_intrinsics(360, 360)[:, :2]


# The shipped model was trained on these meanings.
@pytest.mark.parametrize(
    ("move", "centre", "forward"),
    [
        ("pan:90", [0, 0, 0], [1, 0, 0]),
        ("pan:-90", [0, 0, 0], [-1, 0, 0]),
        ("tilt:90", [0, 0, 0], [0, -1, 0]),
        ("whip:90", [0, 0, 0], [1, 0, 0]),
        ("dolly:1", [0, 0, 1], [0, 0, 1]),
        ("dolly:50%", [0, 0, 2], [0, 0, 1]),
        ("truck:1", [1, 0, 0], [0, 0, 1]),
        ("crane:1", [0, -1, 0], [0, 0, 1]),
        ("orbit:90", [4, 0, 4], [-1, 0, 0]),
        ("orbit:180", [0, 0, 8], [0, 0, -1]),
        ("orbit_up:90", [0, -4, 4], [0, 1, 0]),
        ("orbit:180 right:1 ahead:2", [2, 0, 4], [0, 0, -1]),
        ("subject:10 orbit:90", [10, 0, 10], [-1, 0, 0]),
        ("pan:90, dolly:1", [1, 0, 0], [1, 0, 0]),
        ("pan:90 + dolly:1", [0, 0, 1], [1, 0, 0]),
        ("dolly:2, orbit:90", [2, 0, 4], [-1, 0, 0]),
        ("hold", [0, 0, 0], [0, 0, 1]),
    ],
)
def test_a_move_ends_where_its_words_say(move, centre, forward):
    path = parse_move(move, 17, 12)
    assert_allclose(path.world_from_camera[0], np.eye(4), atol=1e-12)
    assert_allclose(path.centres[-1], centre, atol=1e-9)
    assert_allclose(path.rotations[-1, :, 2], forward, atol=1e-9)


def test_roll_is_clockwise_and_zoom_is_even():
    assert_allclose(parse_move("roll:90").rotations[-1, :, 0], [0, 1, 0], atol=1e-9)
    assert_allclose(lens_mm_of(parse_move("lens:20 zoom:80mm", 3, 24).intrinsics), [20, 40, 80])
    assert_allclose(parse_move("zoom:2", 2, 24).pixel_intrinsics(360, 720)[:, 0], [700, 1400])


@pytest.mark.parametrize("name", ["orbit", "pan", "roll"])
def test_full_turns_survive_resampling(name):
    assert describe(parse_move(f"{name}:720").resampled(17, 12))["rot_summed_deg"] == pytest.approx(720)


@given(st.floats(-400, 400), st.floats(-60, 60), st.floats(-2, 2), st.floats(-3, 3))
def test_an_orbit_keeps_the_subject_centred_and_the_horizon_level(turn, rise, dolly, crane):
    path = parse_move(f"orbit:{turn} orbit_up:{rise} dolly:{dolly}, truck:1 crane:{crane} aim", 9, 24)
    assert_allclose(pixels_of(SUBJECT, path), 0, atol=1e-6)
    assert_allclose(path.rotations[:, 1, 0], 0, atol=1e-9)


def test_a_dolly_zoom_holds_the_subjects_size_and_not_the_backgrounds():
    path = parse_move("dolly_zoom:50%", 9, 24)
    assert_allclose(pixels_of([1, 0, 4], path)[:, 0], 350 / 4)
    far = pixels_of([1, 0, 40], path)[:, 0]
    assert far[-1] < 0.6 * far[0]


def test_easing_and_time_shape_the_pace():
    def steps(move):
        return np.diff(parse_move(move, 101, 24).centres[:, 2])

    assert_allclose(steps("dolly:1"), 0.01)
    assert_allclose(steps("dolly:1 ease:in")[[0, -1]], [0, 0.01], atol=4e-4)
    assert_allclose(steps("dolly:1 ease:out")[[0, -1]], [0.01, 0], atol=4e-4)
    assert_allclose(steps("dolly:1 ease:smooth")[[0, 50, -1]], [0, 0.015, 0], atol=4e-4)
    there_and_back = steps("dolly:1 time:3, dolly:-1")
    assert there_and_back[:75].sum() == pytest.approx(1) and np.abs(np.diff(there_and_back)).max() < 0.007
    whip = parse_move("whip:100", 101, 24).rotations
    assert turn_deg(whip[40], whip[60]) == pytest.approx(90, abs=1)


def test_shake_is_seeded_and_about_as_large_as_asked():
    first, again, other = (parse_move(f"shake:2 seed:{seed}").rotations for seed in (1, 1, 2))
    assert np.array_equal(first, again) and turn_deg(first, other).max() > 1
    assert np.degrees(first[:, 0, 2]).std() == pytest.approx(2, rel=0.3)


@pytest.mark.parametrize(
    "typed", ["Orbit: 90°  +  Dolly = 1m; pan \N{MINUS SIGN}30", "orbit 90 and dolly:1 # in\r\n\r\npan:-30,"]
)
def test_a_move_may_be_typed_loosely(typed):
    clean = parse_move("orbit:90 dolly:1, pan:-30", 9, 24)
    assert_allclose(parse_move(typed, 9, 24).world_from_camera, clean.world_from_camera)


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        ("", "empty"),
        ("orbt:90", "Did you mean orbit"),
        ("pan left", "minus sign"),
        ("pan right", "sign"),
        ("dolly:1,5", "Write 1.5"),
        ("pan:30mm", "pan takes"),
        ("zoom:-2", "zoom:0.5 halves"),
        ("zoom:9000", "lens of"),
        ("orbit:1e999", "above the limit"),
        ("orbit:nan", "not a camera move"),
        ("dolly_zoom:5", "reaches its subject"),
        ("pan:9, lens:50 pan:9", "first step"),
        ("pan:9 ease:bounce", "no easing"),
        ("pan:9, time:2", "no move to apply to"),
    ],
)
def test_a_bad_move_is_refused_with_the_cause(move, cause):
    with pytest.raises(DynaVidError, match=cause):
        parse_move(move)
