from dataclasses import replace

import numpy as np
import pytest

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.scene.environments import SETTINGS
from dynavid_core.scene.geometry import box, placement
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene, scene_flow
from dynavid_core.scene.staging import Staging, stage
from dynavid_core.scene.summary import depth_pictures
from dynavid_core.scene.world import Scene, Shape
from support.scene_files import sliding_triangle

CLIP = Clip(96, 54, 13, 6)


def mask_of(scene, move=None, clip=CLIP, **staging):
    return render(*stage(scene, clip, move and parse_move(move), Staging(**staging)), clip, ["mask"]).mask


@pytest.mark.parametrize("clip", [CLIP, Clip(54, 96, 13, 6)], ids=["wide", "tall"])
@pytest.mark.parametrize(
    ("action", "move", "framing"),
    [
        ("run", None, "auto"),
        ("backflip", None, "auto"),
        ("jump", None, "fixed"),
        ("spin", "orbit:180", "auto"),
    ],
)
def test_the_subject_fills_the_picture_without_touching_its_edge(action, move, framing, clip):
    mask = mask_of(load_scene(action), move, clip, framing=framing)
    rows, columns = mask.any(axis=(0, 2)), mask.any(axis=(0, 1))
    assert mask[:, 1:-1, 1:-1].sum() == mask.sum()
    assert max(np.ptp(np.flatnonzero(line)) / len(line) for line in (rows, columns)) > 0.6


def test_the_default_camera_walks_with_a_runner_and_a_given_one_does_not():
    runner = load_scene("run")
    assert stage(runner, CLIP)[1].travel > 5
    assert stage(runner, CLIP, parse_move("pan:10"))[1].travel == pytest.approx(0)
    assert stage(runner, CLIP, parse_move("pan:10"), Staging("follow"))[1].travel > 5


@pytest.mark.parametrize("environment", SETTINGS)
def test_an_environment_never_hides_the_subject(environment):
    scene = load_scene("cartwheel")
    bare = mask_of(scene, "orbit:200", framing="follow", environment="floor")
    np.testing.assert_array_equal(
        mask_of(scene, "orbit:200", framing="follow", environment=environment), bare
    )


def test_the_camera_finds_a_way_past_the_scenes_own_walls():
    dancer = load_scene("jumping_jacks")
    wall = Scene((Shape(box([0, 2, 1.5], [30, 4, 0.2])),))
    walled = dancer.joined(wall, np.eye(4))
    assert not mask_of(walled, view_deg=1).any()
    assert mask_of(walled).sum() > 0.8 * mask_of(dancer).sum()


@pytest.mark.parametrize("unit", [0.01, 100])
def test_the_flow_does_not_depend_on_a_scenes_unit(unit):
    figure = load_scene("spin").shapes[0]

    def flow(scale):
        scene = Scene((figure.placed(placement((scale, 2 * scale, 0), 0, scale)),))
        return render(*stage(scene, CLIP, parse_move("dolly:1"), Staging(environment="forest")), CLIP).flow

    assert np.percentile(abs(flow(unit) - flow(1)), 99) < 1e-3


def test_a_move_starts_from_the_files_camera_and_the_framing_world_leaves_it_as_it_is(tmp_path):
    gltf = sliding_triangle()
    gltf.camera(translation=[0, 1, 9])
    scene, move = load_scene(gltf.save(tmp_path / "a.glb")), parse_move("truck:25%")
    camera = stage(scene, CLIP, move)[1]
    np.testing.assert_allclose(camera.centres[[0, -1]], [[0, 1, 9], [2.25, 1, 9]], atol=0.02)
    as_given = stage(scene, CLIP, replace(camera, subject_distance=None), Staging("world"))[1]
    np.testing.assert_allclose(as_given.world_from_camera, camera.world_from_camera, atol=1e-9)
    with pytest.raises(DynaVidError, match="Give one"):
        stage(scene, CLIP, None, Staging("world"))


def test_a_clip_runs_from_time_zero_to_the_animations_end(tmp_path):
    path = sliding_triangle().save(tmp_path / "a.glb")
    assert scene_flow(path, None, 16, 16, fps=30).clip.frames == 31
    assert scene_flow("Spin kick", None, 16, 16).clip.frames == 121
    with pytest.raises(DynaVidError, match="too few frames"):
        scene_flow(path, None, 16, 16, frames=1)


def test_depth_pictures_are_bright_near_and_share_one_range():
    depth = np.full((2, 8, 8), np.inf, np.float32)
    depth[0, :4], depth[1, :4], depth[1, 4:] = 2, 4, 2
    levels = depth_pictures(depth)
    assert levels[0, 0, 0] == levels[1, 7, 0] == 1
    assert levels[0, 7, 0] == 0 < levels[1, 0, 0] < 0.5
