import cv2
import numpy as np
import pytest

from dynavid_core.camera.measure import turn_deg
from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.recover import recover_from_flow
from dynavid_core.camera.recover_tracks import track_corners
from dynavid_core.camera.recover_video import recover_from_video
from dynavid_core.clip import Clip
from dynavid_core.flow.estimate import Dis
from dynavid_core.flow.field import Flow
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene
from dynavid_core.scene.staging import Staging, stage
from support.motion import texture


def filmed(move, clip, kind, environment="forest"):
    scene, camera = stage(load_scene("cartwheel"), clip, parse_move(move), Staging(environment=environment))
    return render(scene, camera, clip, (kind,))[kind], camera


def last_error_share(found, camera):
    true = camera.relative().rotations
    return turn_deg(found.rotations[-1], true[-1]) / turn_deg(true[:-1], true[1:]).sum()


def travel_cosines(found, camera):
    strides = np.einsum("nij,ni->nj", camera.rotations[:-1], np.diff(camera.centres, axis=0))
    return (found.travels * strides).sum(axis=1) / np.linalg.norm(strides, axis=1)


@pytest.mark.parametrize("move", ["orbit:180", "pan:-40 tilt:10", "roll:50 dolly:1", "orbit:-40 zoom:1.5"])
@pytest.mark.parametrize(("noise", "allowed"), [(0, 0.005), (0.3, 0.1)])
def test_flow_gives_its_camera_back(move, noise, allowed):
    vectors, camera = filmed(move, Clip(160, 96, 9), "flow")
    vectors = vectors + np.random.default_rng(0).normal(0, noise, vectors.shape)
    found = recover_from_flow(Flow(vectors), camera)
    assert last_error_share(found, camera) < allowed
    if camera.travel > 0.1:
        assert travel_cosines(found, camera).mean() > 0.95


def test_no_flow_and_unknown_flow_are_no_move():
    for valid in (None, np.zeros((2, 24, 32), bool)):
        found = recover_from_flow(Flow(np.zeros((2, 24, 32, 2)), valid=valid), parse_move("orbit:90"))
        np.testing.assert_allclose(found.rotations, [np.eye(3)] * 3, atol=1e-6)
        assert not found.travels.any()


@pytest.mark.parametrize(
    ("move", "environment", "frames"),
    [
        ("orbit:180", "forest", 33),
        ("orbit:-90", "floor", 25),
        ("orbit:20", "desert", 25),
        ("pan:40 roll:15", "town", 13),
    ],
)
def test_a_rendered_video_gives_its_rotation_within_a_tenth(move, environment, frames):
    video, camera = filmed(move, Clip(480, 264, frames), "preview", environment)
    # The lens alone is passed, so that the answer cannot come from the path.
    found = recover_from_video(video, parse_move("hold"))
    assert last_error_share(found, camera) < 0.1
    if camera.travel > 0.1:
        assert travel_cosines(found, camera).mean() > 0.95


def test_corners_do_not_drift_as_a_picture_turns_and_grows():
    tiles = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    picture = tiles.repeat(20, axis=0).repeat(20, axis=1)
    warps = [cv2.getRotationMatrix2D((80, 80), t / 2, 1 + t / 100) for t in range(40)]
    frames = np.stack([cv2.warpAffine(picture, warp, (160, 160)) for warp in warps])
    first, *_, last = track_corners(frames, Dis())
    misses = [np.linalg.norm(warps[-1] @ [*first[name], 1] - last[name]) for name in first.keys() & last]
    assert len(misses) > 10 and np.median(misses) < 0.5


def test_a_picture_turned_about_its_centre_is_a_roll():
    picture = texture(200, 200)
    turned = [
        cv2.warpAffine(picture, cv2.getRotationMatrix2D((99.5, 99.5), 2 * t, 1), (200, 200)) for t in range(6)
    ]
    found = recover_from_video(np.stack(turned)[:, 30:-30, 30:-30], parse_move("hold"))
    # The picture turns anticlockwise, so the camera rolls clockwise.
    assert last_error_share(found, parse_move("roll:10", 6)) < 0.03


@pytest.mark.parametrize("picture", [np.zeros((48, 64, 3), np.uint8), texture(64, 48), texture(8, 8)])
@pytest.mark.parametrize("frames", [2, 7])
def test_a_frozen_or_blank_video_stands_still(picture, frames):
    found = recover_from_video(np.stack([picture] * frames), parse_move("orbit:90"))
    np.testing.assert_allclose(found.rotations, [np.eye(3)] * frames, atol=1e-3)
