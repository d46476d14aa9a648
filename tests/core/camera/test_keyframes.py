import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dynavid_core.camera.keyframes import (
    DEFAULT_KEYS,
    Key,
    fit_keyframes,
    format_keyframes,
    in_studio,
    keyframe_path,
    parse_keyframes,
)
from dynavid_core.camera.lens import lens_mm_of
from dynavid_core.camera.measure import turn_deg
from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.path import look_at
from dynavid_core.errors import DynaVidError

ORIGIN = (0, 0, 0)
EYES = st.tuples(st.integers(-4, 4), st.integers(-2, 2), st.integers(3, 6))
TARGETS = st.tuples(st.integers(-4, 4), st.integers(-1, 1), st.integers(-3, 0))


@given(st.lists(st.tuples(EYES, TARGETS, st.booleans()), min_size=5, max_size=5))
def test_the_camera_meets_each_key_without_a_jolt(shots):
    keys = [Key(n / 4, eye, target, lens_mm=20 + n, rest=rest) for n, (eye, target, rest) in enumerate(shots)]
    path = keyframe_path(keys, 2001)
    wanted = look_at([key.position for key in keys], [key.target for key in keys])
    assert_allclose(path.world_from_camera[::500], wanted, atol=1e-9)
    assert_allclose(lens_mm_of(path.intrinsics[::500]), [20, 21, 22, 23, 24])
    speed, change = (np.abs(np.diff(path.rotations, order, axis=0)).max() for order in (1, 2))
    assert change <= 0.03 * speed + 1e-12


def test_keys_round_one_target_make_a_circle_that_keeps_it_centred():
    eyes = [(0, 0, 4), (4, 0, 0), (0, 0, -4), (-4, 0, 0), (0, 0, 4)]
    path = keyframe_path([Key(n / 4, eye, ORIGIN) for n, eye in enumerate(eyes)])
    assert_allclose(np.linalg.norm(path.centres, axis=1), 4, rtol=0.02)
    assert_allclose(path.world_from_camera, look_at(path.centres, ORIGIN), atol=1e-9)
    assert path.subject_distance == 4


def test_a_camera_that_stands_still_pans_evenly():
    path = keyframe_path([Key(0, ORIGIN, (0, 0, -4)), Key(1, ORIGIN, (1, 0, 30))], 11)
    assert_allclose(turn_deg(path.rotations[:-1], path.rotations[1:]), 17.81, atol=0.01)
    assert path.travel == 0


def test_it_holds_outside_its_keys_and_eases_to_rest():
    keys = [Key(0.2, (0, 0, 4), ORIGIN), Key(0.7, (0, 0, 2), ORIGIN, rest=True)]
    steps = -np.diff(keyframe_path(keys, 101).centres[:, 2])
    assert_allclose(steps[[19, 20, 69, 70]], [0, 0.04, 0, 0], atol=0.002)
    assert keyframe_path(keys[:1]).travel == 0


@pytest.mark.parametrize(
    "move",
    ["orbit:360", "pan:-400", "roll:720", "whip:90", "orbit_up:90", "orbit:60, dolly_zoom:50%", "hold"],
)
def test_a_move_becomes_a_few_keys_that_follow_it(move):
    path = in_studio(parse_move(move))
    keys = parse_keyframes(format_keyframes(fit_keyframes(path)))
    fitted = keyframe_path(keys)
    assert len(keys) <= 12
    assert turn_deg(fitted.rotations, path.rotations).max() < 2
    assert_allclose(fitted.centres, path.centres, atol=0.14)
    assert_allclose(fitted.intrinsics, path.intrinsics, rtol=0.07)


def test_keys_may_come_in_any_order():
    assert parse_keyframes("\ufeff" + format_keyframes(DEFAULT_KEYS[::-1])) == DEFAULT_KEYS


KEY = {"time": 0, "position": [0, 1, 4], "target": [0, 1, 0]}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ([], "no keys"),
        ([KEY, KEY], "Two keys are at time 0"),
        ([KEY] * 201, "above the limit"),
        ([KEY | {"time": 24}], "from 0 to 1"),
        ([KEY | {"lens": 50}], "may have roll_deg, lens_mm"),
        ([KEY | {"lens_mm": 0}], "lens of 0 mm"),
        ([KEY | {"rest": "false"}], "true or false"),
        ([KEY | {"position": [0, float("nan"), 4]}], r"\[x, y, z\]"),
        ([KEY | {"position": [0, 1, 0]}], "sits on the point"),
    ],
)
def test_bad_keys_are_refused_with_the_cause(keys, cause):
    with pytest.raises(DynaVidError, match=cause):
        parse_keyframes(json.dumps({"keys": keys}))
