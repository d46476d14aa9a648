import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.errors import DynaVidError
from dynavid_core.limits import MAX_NESTING
from dynavid_core.scene.any_camera import read_any_camera_file
from dynavid_core.scene.gltf import companion_files, read_gltf_camera
from dynavid_core.scene.source import load_scene, scene_flow
from dynavid_core.scene.summary import summarise
from dynavid_core.scene.timing import retimed
from support.scene_files import TRIANGLE, Gltf, sliding_triangle

QUARTER_TURN_Z = [0, 0, 0.5**0.5, 0.5**0.5]


@pytest.fixture
def posed(tmp_path):
    def at(gltf, time, shape=0, **options):
        scene = load_scene(gltf.save(tmp_path / "scene.glb"), **options)
        return scene.shapes[shape].vertices_at(np.array([time]))[0]

    return at


@pytest.mark.parametrize(
    ("interpolation", "keys", "xs"),
    [
        ("STEP", [1, 5], [1, 1, 5, 5]),
        ("LINEAR", [1, 5], [1, 2, 5, 5]),
        # In-tangent, value, out-tangent. At a quarter: (27 * 1 + 5 * 5) / 32 + 2 s * (9 * 4 + 3 * 2) / 64.
        ("CUBICSPLINE", [9, 1, 4, -2, 5, 9], [1, 2.9375, 5, 5]),
    ],
)
def test_interpolations_follow_the_specification_and_hold_outside_their_keys(posed, interpolation, keys, xs):
    gltf = Gltf()
    node = gltf.add("nodes", mesh=gltf.mesh())
    gltf.animate(node, "translation", [[x, 0, 0] for x in keys], (1, 3), interpolation)
    assert [posed(gltf, time)[0, 0] for time in (0, 1.5, 3, 9)] == pytest.approx(xs)


def test_rotations_take_the_short_way_at_an_even_pace(posed):
    gltf = Gltf()
    gltf.animate(gltf.add("nodes", mesh=gltf.mesh()), "rotation", [[0, 0, 0, 1], -np.array(QUARTER_TURN_Z)])
    np.testing.assert_allclose(posed(gltf, 1 / 3)[1], [0.75**0.5, 0.5, 0], atol=1e-6)


def test_a_child_is_scaled_turned_and_moved_and_then_carried_by_its_parents_matrix(posed):
    gltf = Gltf()
    child = gltf.add(
        "nodes", mesh=gltf.mesh(), scale=[2, 1, 1], rotation=QUARTER_TURN_Z, translation=[1, 0, 0]
    )
    gltf.add("nodes", children=[child], matrix=[3, 0, 0, 0, 0, 3, 0, 0, 0, 0, 3, 0, 0, 0, 7, 1])
    np.testing.assert_allclose(posed(gltf, 0)[1], [3, 6, 7], atol=1e-9)


def test_a_skin_blends_its_joints_after_morphing_and_ignores_its_own_node(posed):
    gltf = Gltf()
    influences = {
        "JOINTS_0": gltf.accessor([[0, 1, 0, 0]] * 3, "u1"),
        "WEIGHTS_0": gltf.accessor([[255, 0, 0, 0], [51, 204, 0, 0], [0, 255, 0, 0]], "u1", normalized=True),
    }
    mesh = gltf.mesh(attributes=influences, targets=[{"POSITION": gltf.accessor([[0, 2, 0]] * 3)}])
    joints = [gltf.add("nodes"), gltf.add("nodes", translation=[1, 0, 0])]
    binds = [np.eye(4).ravel(), [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -1, 0, 0, 1]]
    skin = gltf.add("skins", joints=joints, inverseBindMatrices=gltf.accessor(binds))
    node = gltf.add("nodes", mesh=mesh, skin=skin, translation=[50, 0, 0])
    gltf.animate(joints[1], "rotation", [[0, 0, 0, 1], QUARTER_TURN_Z])
    gltf.animate(node, "weights", [0, 0.5])
    np.testing.assert_allclose(posed(gltf, 1), [[0, 1, 0], [0.2, 0.2, 0], [-1, -1, 0]], atol=1e-6)


def test_strided_and_sparse_accessors(posed):
    gltf = Gltf()
    gltf.add("nodes", mesh=gltf.mesh())
    padded = np.c_[TRIANGLE, np.full((3, 2), 99)].astype("f4")
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": gltf.view(np.array([4, 5, 6], "f4").tobytes())},
    }
    gltf.json["accessors"][0] |= {"bufferView": gltf.view(padded.tobytes(), byteStride=20), "sparse": sparse}
    np.testing.assert_array_equal(posed(gltf, 0), [*TRIANGLE[:2], [4, 5, 6]])


@pytest.mark.parametrize(("mode", "corners"), [(4, [0, 1, 2, 0, 2, 3]), (5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_lists_strips_and_fans_make_the_same_square(tmp_path, mode, corners):
    gltf = Gltf()
    square = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    gltf.add("nodes", mesh=gltf.mesh(square, indices=gltf.accessor(corners, "u2"), mode=mode))
    mesh = load_scene(gltf.save(tmp_path / "square.gltf")).shapes[0].mesh
    a, b, c = mesh.vertices[mesh.triangles.T]
    np.testing.assert_array_equal(np.cross(b - a, c - a), [[0, 0, 1]] * 2)
    np.testing.assert_allclose((a + b + c).mean(axis=0) / 3, [0.5, 0.5, 0])


def test_one_clip_is_chosen_for_an_object_and_other_objects_play_along(posed, tmp_path):
    gltf = sliding_triangle()
    gltf.animate(0, "translation", [[0, 0, 0], [0, 3, 0]], name="Rise")
    gltf.animate(gltf.add("nodes", mesh=0), "translation", [[0, 0, 0], [0, 0, 4]], name="Other")
    for animation, end in (("", [2, 0, 0]), (" ", [2, 0, 0]), (" rise", [0, 3, 0]), ("2", [0, 3, 0])):
        np.testing.assert_allclose(posed(gltf, 1, animation=animation)[0], end)
        np.testing.assert_allclose(posed(gltf, 1, shape=1, animation=animation)[0], [0, 0, 4])
    with pytest.raises(DynaVidError, match=r"no animation 'Walk'. Choose from: 1 Slide, 2 Rise, 3 Other"):
        posed(gltf, 0, animation="Walk")
    assert "1 Slide, 2 Rise, 3 Other" in summarise(load_scene(tmp_path / "scene.glb"))


def test_the_moving_camera_is_preferred_and_its_zoom_is_flow(tmp_path):
    gltf = Gltf()
    gltf.add("nodes", mesh=gltf.mesh())
    gltf.camera(name="Still", translation=[0, 0, 9])
    gltf.camera(name="Zooming", translation=[0, 0, 4])
    gltf.animate(None, "/cameras/1/perspective/yfov", 2 * np.arctan([0.5, 0.25]))
    path = gltf.save(tmp_path / "zoom.glb")
    flow = scene_flow(path, None, 48, 32, fps=1)
    np.testing.assert_allclose(flow.vectors[0, 6, 40], [16.5, -9.5], atol=1e-4)
    assert flow.depth[0].min() == pytest.approx(4)
    np.testing.assert_allclose(read_gltf_camera(path, "Still").rotations[0], np.diag([1, -1, -1]))


def test_what_blenders_default_export_leaves_still_is_pointed_out(tmp_path):
    gltf = Gltf()
    gltf.camera(translation=[0, 0, 4])
    gltf.animate(gltf.add("nodes", mesh=gltf.mesh()), "translation", [[0, 0, 0], [1, 0, 0]], (0.25, 1.25))
    path = gltf.save(tmp_path / "from frame 1.glb")
    assert "Animation Mode: Scene" in read_any_camera_file(path).notes[0]
    assert "holds still for its first 0.25 s" in summarise(load_scene(path))
    assert "holds still" not in summarise(retimed(load_scene(path), 0.25))
    held, skipped = (scene_flow(path, None, 48, 32, fps=4, start=start).vectors for start in (0, 0.25))
    assert abs(held[0]).max() < 1e-4 < abs(held[1]).max()
    np.testing.assert_allclose(skipped, held[1:], atol=1e-4)


def test_a_bare_armature_gets_rods_for_a_body(tmp_path):
    gltf = Gltf()
    for joint in range(4):
        gltf.add("nodes", translation=[0, 1, 0], children=[joint + 1] * (joint < 3))
    gltf.animate(0, "rotation", [[0, 0, 0, 1], QUARTER_TURN_Z])
    upright, level = np.ptp(
        load_scene(gltf.save(tmp_path / "a.glb")).shapes[0].vertices_at(np.arange(2.0)), 1
    )
    assert upright[1] == pytest.approx(level[0]) == pytest.approx(1.8, abs=0.1)


def test_a_buffer_beside_the_file_may_have_any_name(tmp_path):
    gltf = sliding_triangle()
    (tmp_path / "mon été.bin").write_bytes(gltf.data)
    path = gltf.save(tmp_path / "SCENE.GLTF", "mon%20%C3%A9t%C3%A9.bin")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert load_scene(path).duration == 1
    assert [file.name for file in companion_files(path)] == ["mon été.bin"]


@pytest.mark.parametrize("uri", ["../data.bin", "..%2Fdata.bin", "..\\data.bin", "{}", "file://{}"])
def test_a_buffer_outside_the_files_folder_is_refused(tmp_path, uri):
    gltf, outside = sliding_triangle(), tmp_path / "data.bin"
    outside.write_bytes(gltf.data)
    (tmp_path / "inner").mkdir()
    with pytest.raises(DynaVidError, match="outside its own folder"):
        load_scene(gltf.save(tmp_path / "inner" / "scene.gltf", uri.format(outside)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda j: j.update(extensionsRequired=["KHR_draco_mesh_compression"]), "draco.*Compression off"),
        (lambda j: j.update(extensionsRequired=["EXT_meshopt_compression"]), "meshopt.*Export"),
        (lambda j: j["asset"].update(version="1.0"), "not glTF 2.0"),
        (lambda j: j["nodes"][0].update(children=[0]), "tree"),
        (lambda j: j["nodes"][0].update(mesh=7), "part that it does not hold"),
        (lambda j: j["nodes"][0].pop("mesh"), "nothing to render"),
        (lambda j: j["accessors"][0].update(count=9), "shorter than its data"),
        (lambda j: j["accessors"][0].update(count=10**12, bufferView=None), "above the limit"),
        (lambda j: j["accessors"][1].update(count=10**12, bufferView=None), "above the limit"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(posed, change, message):
    gltf = sliding_triangle()
    change(gltf.json)
    with pytest.raises(DynaVidError, match=message):
        posed(gltf, 0)


def test_nodes_may_nest_up_to_the_limit(posed):
    gltf = sliding_triangle()
    for below in range(MAX_NESTING - 1):
        gltf.add("nodes", children=[below], translation=[0, 1, 0])
    np.testing.assert_allclose(posed(gltf, 1)[0], [2, MAX_NESTING - 1, 0])
    gltf.add("nodes", children=[MAX_NESTING - 1])
    with pytest.raises(DynaVidError, match="nesting"):
        posed(gltf, 0)


def test_other_formats_and_missing_files_say_what_to_do(tmp_path):
    (tmp_path / "dance.fbx").write_bytes(b"Kaydara FBX Binary")
    with pytest.raises(DynaVidError, match=r"dance\.fbx.*File > Export > glTF 2\.0"):
        load_scene(tmp_path / "dance.fbx")
    with pytest.raises(DynaVidError, match=r"needs gone\.bin"):
        load_scene(sliding_triangle().save(tmp_path / "a.gltf", "gone.bin"))
    with pytest.raises(DynaVidError, match=r"no file backflop.*backflip"):
        load_scene("backflop")


@given(st.randoms())
def test_a_damaged_file_renders_or_is_refused(tmp_path_factory, random):
    path = sliding_triangle().save(tmp_path_factory.mktemp("damaged") / "scene.glb")
    data = bytearray(path.read_bytes())
    data[random.choice([i for i, byte in enumerate(data) if chr(byte).isdigit()])] = random.choice(b"0123459")
    path.write_bytes(data[: random.choice([len(data)] * 4 + [random.randrange(len(data))])])
    with contextlib.suppress(DynaVidError):
        assert scene_flow(path, None, 16, 16, 3).vectors.shape == (2, 16, 16, 2)
