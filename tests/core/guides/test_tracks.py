from dataclasses import replace

import numpy as np
import pytest

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.chain import track_points
from dynavid_core.flow.field import Flow
from dynavid_core.guides.tracks import draw_tracks, flow_tracks
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene
from dynavid_core.scene.staging import Staging, stage
from support.true_tracks import true_tracks

SMALL = Clip(128, 64, 9, 16)


def drift(vector, clip=SMALL, **passes):
    return Flow(
        np.full((clip.frames - 1, clip.height, clip.width, 2), vector, np.float32), clip.fps, **passes
    )


@pytest.mark.parametrize(
    ("action", "move", "environment"),
    [
        ("backflip", "orbit:60", "town"),
        ("cartwheel", "dolly:1.5 + zoom:0.8", "cafe"),
        ("spin", "pan:30, pan:-30", "desert"),
    ],
)
def test_tracks_follow_the_true_points_and_agree_with_the_depth_test(action, move, environment):
    clip = Clip(416, 240, 33, 16)
    scene, camera = stage(load_scene(action), clip, parse_move(move), Staging(environment=environment))
    passes = render(scene, camera, clip, ("flow", "depth", "occluded", "mask"))
    flow = passes.as_flow(clip.fps)
    tracks = flow_tracks(flow, clip, 1024)
    positions, visible = true_tracks(scene, camera, clip, flow.depth, tracks.positions[0])
    # The shot must hide points and show them again, or it tests nothing.
    assert (~visible[:-1] & visible[1:]).any(axis=0).mean() > 0.1
    errors = np.linalg.norm(tracks.positions - positions, axis=2) * (visible | tracks.visible)
    assert (errors.max(axis=0) < 0.5).mean() >= 0.9
    assert (tracks.visible == visible).mean() >= 0.95

    # The figure's own points are often lost, but one that is said to be visible must be near its place.
    starts = np.argwhere(passes["mask"][0])[::4, ::-1] + 0.5
    found, seen = track_points(flow, starts)
    positions, visible = true_tracks(scene, camera, clip, flow.depth, starts)
    errors = np.linalg.norm(found - positions, axis=2)[seen]
    assert (errors < 4).mean() >= 0.9
    assert seen[visible].mean() >= 1 / 3


def test_a_subject_that_waits_before_it_moves_is_not_taken_for_scenery():
    vectors, depth = np.zeros((8, 64, 128, 2), np.float32), np.full((9, 64, 128), 9, np.float32)
    for t in range(9):
        left = 16 + 3 * max(t - 4, 0)
        depth[t, 16:48, left : left + 32] = 2
        if 4 <= t < 8:
            vectors[t, 16:48, left : left + 32, 0] = 3
    tracks = flow_tracks(Flow(vectors, 16, depth=depth), SMALL, 1024, np.float32(depth[0] == 2))
    np.testing.assert_allclose(tracks.positions[-1] - tracks.positions[0], [[12, 0]] * 16, atol=1e-4)
    assert tracks.visible.all()


@pytest.mark.parametrize("depth", [None, np.inf, 3.0, 0.0])
def test_tracks_are_scaled_cropped_and_retimed_into_the_clip(depth):
    own = Clip(256, 64, 13, 24)
    flow = drift((2, -1), own, depth=None if depth is None else np.full((13, 64, 256), depth))
    tracks = flow_tracks(flow, Clip(256, 128, 9, 16), 100)
    steps = np.diff(tracks.positions, axis=0)
    np.testing.assert_allclose(steps, np.broadcast_to([6, -3], steps.shape), atol=1e-3)
    x, y = tracks.positions[-1].T
    assert tracks.visible[0].all()
    assert (tracks.visible[-1] == ((x < 256) & (y >= 0))).all()
    assert len(x) == pytest.approx(100, rel=0.1)
    assert np.ptp(tracks.positions[0], axis=0) == pytest.approx([238, 110], abs=4)


def test_every_dab_of_a_mask_gets_a_track_and_nothing_else_does():
    mask = np.zeros((64, 128), np.float32)
    mask[3, 5] = mask[50, 100] = 1
    assert flow_tracks(drift((1, 0)), SMALL, 1024, mask).positions[0].tolist() == [[5.5, 3.5], [100.5, 50.5]]


def test_points_start_only_where_the_motion_is_known():
    valid = np.ones((8, 64, 128), bool)
    valid[:, :, :64] = False
    assert flow_tracks(drift((0, 0), valid=valid), SMALL, 64).positions[0, :, 0].min() > 64
    with pytest.raises(DynaVidError, match="no known motion"):
        flow_tracks(drift((0, 0), valid=valid), SMALL, 64, np.float32(~valid[0]))


def test_a_mask_that_the_crop_removes_is_refused():
    mask = np.zeros((64, 128), np.float32)
    mask[:, :10] = 1
    with pytest.raises(DynaVidError, match="mask is empty"):
        flow_tracks(drift((0, 0)), replace(SMALL, width=64), 64, mask)


def test_the_preview_draws_only_visible_points():
    tracks = flow_tracks(drift((20, 0)), SMALL, 1)
    first, *_, last = draw_tracks(tracks, np.zeros((64, 128, 3), np.float32))
    column, row = tracks.positions[0, 0].astype(int)
    assert first[row, column].any()
    assert not last.any()
