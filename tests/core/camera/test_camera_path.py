import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dynavid_core.camera import adjust
from dynavid_core.camera.measure import describe, turn_deg
from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.path import CameraPath, rigid
from dynavid_core.errors import DynaVidError
from support.camera_files import C2W, SHOT


def along_z(depths, times):
    poses = rigid(np.tile(np.eye(3), (len(times), 1, 1)), np.outer(depths, [0, 0, 1]))
    return CameraPath(poses, np.tile([1, 1, 0.5, 0.5], (len(times), 1)), np.array(times))


@pytest.mark.parametrize("poses", [2, 76, 300])
@pytest.mark.parametrize("frames", [17, 81])
def test_any_number_of_poses_fills_any_clip(poses, frames):
    path = parse_move("pan:40 dolly:1", poses, 30).resampled(frames, 16)
    wanted = parse_move("pan:40 dolly:1", frames, 16)
    assert_allclose(path.world_from_camera, wanted.world_from_camera, atol=1e-9)
    assert_allclose(path.times, wanted.times)


def test_resampling_goes_by_time_not_by_count():
    times = [0, 0.1, 0.2, 0.3, 4]
    assert_allclose(along_z(times, times).resampled(5, 1).centres[:, 2], [0, 1, 2, 3, 4])


def test_a_sparse_orbit_comes_back_round_and_even():
    path, true = parse_move("orbit:360", 13, 24).resampled(121, 24), parse_move("orbit:360", 121, 24)
    assert np.linalg.norm(path.centres - true.centres, axis=1).max() < 0.02
    assert turn_deg(path.rotations, true.rotations).max() < 1e-6


@given(st.lists(st.tuples(st.sampled_from([0, 0.01, 1, -3, 50]), st.floats(0.1, 5)), min_size=2, max_size=8))
def test_a_spline_passes_through_its_poses_and_never_overshoots(steps):
    depths, times = np.cumsum(steps, axis=0).T
    path = along_z(depths, times)
    for index in range(len(times) - 1):
        between = path.at(np.linspace(times[index], times[index + 1], 20)).centres[:, 2]
        assert_allclose(between[[0, -1]], depths[index : index + 2], atol=1e-9)
        assert np.abs(np.diff(between)).sum() == pytest.approx(abs(depths[index + 1] - depths[index]))


def test_resampling_does_not_depend_on_the_worlds_axes():
    path = parse_move("orbit:100 roll:30, crane:1 tilt:40", 7, 24)
    first = path.starting_at(C2W[3]).resampled(30, 24).world_from_camera
    assert_allclose(first, path.resampled(30, 24).starting_at(C2W[3]).world_from_camera, atol=1e-9)


def test_another_size_is_a_centre_crop_with_square_pixels():
    assert_allclose(SHOT.pixel_intrinsics(640, 360)[0], [450, 450, 320, 180])
    assert_allclose(SHOT.pixel_intrinsics(720, 720)[0], [900, 900, 360, 360])
    assert_allclose(SHOT.pixel_intrinsics(1280, 536)[0], [900, 900, 640, 268])


def test_trimming_cuts_reverses_and_keeps_the_subject_in_place():
    half = adjust.trim(parse_move("orbit:180"), 0.75, 0.25).relative()
    assert_allclose(half.world_from_camera, parse_move("orbit:-90").world_from_camera, atol=1e-9)
    assert adjust.trim(parse_move("dolly:2"), 1, 0).subject_distance == pytest.approx(2)
    with pytest.raises(DynaVidError, match="50% to 50%"):
        adjust.trim(SHOT, 0.5, 0.5)


def test_less_travel_survives_scaling_to_a_scene():
    path = adjust.scale_travel(SHOT, 0.5)
    assert path.scaled_to(7).travel == pytest.approx(SHOT.scaled_to(7).travel / 2)
    assert_allclose(path.rotations, SHOT.rotations)


def test_a_layered_move_adds_to_the_path_and_steadying_takes_shake_off():
    orbit = parse_move("orbit:360")
    closer = adjust.layer_move(orbit, "dolly:25% zoom:2")
    assert_allclose(closer.world_from_camera, parse_move("orbit:360 dolly:1").world_from_camera, atol=1e-9)
    assert_allclose(closer.intrinsics, parse_move("zoom:2").intrinsics)

    shaken = adjust.layer_move(parse_move("dolly:1"), "shake:1")
    steadied = adjust.steady(shaken, 0.3)
    assert describe(steadied)["rot_summed_deg"] < describe(shaken)["rot_summed_deg"] / 2
    assert_allclose(steadied.world_from_camera[[0, -1]], shaken.world_from_camera[[0, -1]], atol=1e-9)
    assert describe(adjust.steady(orbit, 0.1))["rot_summed_deg"] == pytest.approx(360)
