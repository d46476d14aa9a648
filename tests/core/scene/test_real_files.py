"""Real files, against Cycles' passes, values from an independent reader, and Blender's importers."""

import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from dynavid_core.clip import Clip
from dynavid_core.scene.bvh import describe_bvh, parse_bvh
from dynavid_core.scene.gltf import describe_gltf
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene, scene_flow
from dynavid_core.scene.staging import stage
from support.blender import cycles_passes, has_blender, run_blender

BVH = [f"mocap_bvh/{name}.bvh" for name in ("backflip", "cart", "dance")]
GLTF = [f"mocap_gltf/{name}" for name in ("AnimatedMorphCube.gltf", "CesiumMan.glb", "simple_skin.gltf")]


def assert_holds(found, wanted, where=""):
    if isinstance(wanted, dict):
        for key in wanted.keys() - {"bytes", "sha256", "crlf", "licence_tier"}:
            assert_holds(found[key], wanted[key], key)
    elif isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_holds(*pair, where)
    else:
        assert found == pytest.approx(wanted, abs=1e-3), where


@pytest.mark.parametrize("frame", [3, 4])
def test_flow_and_depth_match_cycles(samples, frame):
    forward, backward, depth = cycles_passes(samples / f"blender/passes.000{frame}.exr")
    surface, path = depth < 1e9, samples / "blender/scene.glb"
    flow = scene_flow(path, None, 320, 176)
    assert flow.clip == Clip(320, 176, 9)
    behind = render(*stage(load_scene(path), flow.clip), flow.clip, ["backward"]).backward
    for ours, theirs in ((flow.vectors[frame], forward), (behind[frame - 1], backward)):
        assert np.percentile(np.linalg.norm(ours - theirs, axis=2)[surface], 99.9) < 0.001
    np.testing.assert_array_equal(np.isfinite(flow.depth[frame]), surface)
    np.testing.assert_allclose(flow.depth[frame][surface], depth[surface], rtol=1e-3)


@pytest.mark.parametrize("name", [*BVH, *GLTF, "camera_gltf/Cameras.gltf"])
def test_poses_are_the_expected_ones(samples, expected, name):
    describe = describe_bvh if name in BVH else describe_gltf
    assert_holds(describe(samples / name), expected[name])


@pytest.mark.parametrize("name", BVH)
def test_a_capture_gets_a_whole_body_of_human_size_on_the_floor(samples, name):
    scene = load_scene(samples / name)
    posed = scene.shapes[0].vertices_at(np.linspace(0, scene.duration, 40))
    assert 1.45 < np.ptp(posed[-1, :, 1]) < 1.9
    # The junk End Site of 162 cm would reach further.
    assert np.linalg.norm(posed - posed.mean(axis=1, keepdims=True), axis=2).max() < 1.35
    assert abs(np.median(posed[..., 1].min(axis=1))) < 0.06


@pytest.mark.parametrize("name", BVH + GLTF)
def test_the_default_camera_keeps_the_whole_subject_in_view(samples, name):
    scene = load_scene(samples / name)
    clip = Clip(96, 54, 25, 24 / scene.duration)
    mask = render(*stage(scene, clip), clip, ["mask"]).mask
    assert mask.mean(axis=(1, 2)).min() > 0.01
    assert mask[:, 1:-1, 1:-1].sum() == mask.sum()


@pytest.mark.skipif(not has_blender(), reason="`make bench ROWS=render` installs Blender")
def test_poses_match_blenders_importers(samples, tmp_path):
    run_blender("import_poses.py", tmp_path / "poses.json", *(samples / name for name in BVH + GLTF))
    theirs = json.loads((tmp_path / "poses.json").read_text(encoding="utf-8"))
    for name in BVH:
        bvh = parse_bvh(samples / name)
        ours = bvh.positions(slice(None))
        for frame, joints in theirs[(samples / name).name].items():
            rows = [bvh.skeleton.names.index(joint) for joint in joints]
            np.testing.assert_allclose(
                ours[int(frame), rows], list(joints.values()), atol=0.002, err_msg=name
            )
    for name in GLTF:
        (shape,) = load_scene(samples / name).shapes
        for frame, vertices in theirs[(samples / name).name].items():
            ours = shape.vertices_at(np.array([int(frame) / 24]))[0]
            apart = max(KDTree(a).query(b)[0].max() for a, b in ((ours, vertices), (vertices, ours)))
            assert apart < 0.003, (name, frame)
