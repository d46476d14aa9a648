import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynavid_core.camera.files import read_camera, read_camera_file, write_camera
from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.path import CameraPath, rigid
from dynavid_core.errors import DynaVidError
from dynavid_core.scene.any_camera import camera_companions, load_any_camera
from support import camera_files as files
from support.camera_files import C2W, COUNT, LENS, SHOT, TEXTS, W2C, save


def assert_is_shot(camera, lens=True):
    assert_allclose(camera.world_from_camera, C2W, atol=1e-6)
    assert_allclose(camera.times / camera.duration, SHOT.times / SHOT.duration, atol=1e-5)
    if lens:
        assert_allclose(camera.intrinsics, SHOT.intrinsics, atol=1e-6)


@pytest.mark.parametrize("name", TEXTS)
def test_each_format_gives_the_same_shot(tmp_path, name):
    save(tmp_path / "cameras.txt", files.COLMAP_CAMERAS)
    assert_is_shot(read_camera(save(tmp_path / name, TEXTS[name])), lens=name != "trajectory.txt")


@pytest.mark.parametrize("header", ["https://example.org/watch?v=1", "", "my 2nd shot", "12"])
def test_realestate_is_inverted_and_keeps_its_first_pose_under_any_header(tmp_path, header):
    camera = read_camera(save(tmp_path / "poses.txt", files.realestate(header)))
    assert_is_shot(camera)
    assert camera.duration == pytest.approx(SHOT.duration)


def test_recammaster_cam01_turns_right_and_centimetres_become_metres(tmp_path):
    path = save(tmp_path / "extrinsics.json", files.recammaster())
    turned, raised = (read_camera(path, name=name).relative() for name in ("", "cam02"))
    assert_allclose(
        turned.rotations[-1, :, 2], [np.sin(np.radians(22)), 0, np.cos(np.radians(22))], atol=1e-9
    )
    assert_allclose(raised.centres[-1], [0, -1.1, 0], atol=1e-9)
    assert np.linalg.det(read_camera(path).rotations) == pytest.approx(1)
    # A metric move is not enlarged to the default travel.
    assert load_any_camera(f"{path}#cam02", 5, 24).scaled_to(4).travel == pytest.approx(1.1)
    with pytest.raises(DynaVidError, match="cam01, cam02"):
        read_camera(path, name="cam03")


def test_colmap_binary_is_ordered_by_name_from_any_of_its_files(tmp_path):
    model = tmp_path / "sparse" / "0"
    model.mkdir(parents=True)
    images, cameras = map(save, (model / "images.bin", model / "cameras.bin"), files.colmap_binary())
    save(model / "images.txt", files.colmap_images(frames=[0, 1]))
    for start in (images, cameras, model, tmp_path):
        assert_is_shot(read_camera(start))
    assert cameras in camera_companions(images)
    with pytest.raises(DynaVidError, match="ends early"):
        read_camera(save(images, images.read_bytes()[:-9]))


def test_colmap_reports_missing_frames_and_keeps_their_time(tmp_path):
    kept = [0, 1, 2, 3, 6, 7, 8]
    found = read_camera_file(save(tmp_path / "images.txt", files.colmap_images(frames=kept)))
    assert "1 gap(s), the first after frame3.jpg" in found.notes[0]
    assert_allclose(found.camera.resampled(9, 1).centres, C2W[:9, :3, 3], atol=1e-6)


@pytest.mark.parametrize("name", ["2 shot ({}).jpg", "Überflug {}.png", "{}"])
@pytest.mark.parametrize("empty_line", ["\n\n", "\n"])
def test_colmap_takes_any_image_name_and_images_with_no_points(tmp_path, name, empty_line):
    text = files.colmap_images(name).replace("\n\n", empty_line)
    assert_is_shot(read_camera(save(tmp_path / "images.txt", text)), lens=False)


def test_a_chan_is_read_in_the_order_that_is_asked_for(tmp_path):
    path = save(tmp_path / "shot.chan", files.chan("XYZ"))
    assert_is_shot(load_any_camera(f"{path}#xyz", COUNT, 25))
    assert np.abs(read_camera(path).rotations - SHOT.rotations).max() > 0.1


def test_transforms_may_give_only_an_angle(tmp_path):
    text = files.transforms(camera_angle_x=2 * np.arctan(640 / 900))
    assert_allclose(
        read_camera(save(tmp_path / "t.json", text)).pixel_intrinsics(1280, 720)[0], [900, 900, 640, 360]
    )


@pytest.mark.parametrize(
    "intrinsics",
    [
        [[900 / 1280, 0, 0.5], [0, 900 / 704, 0.5], [0, 0, 1]],
        [[[900, 0, 640], [0, 900, 352], [0, 0, 1]]] * COUNT,
    ],
)
def test_the_authors_npz_holds_fractions_or_pixels(tmp_path, intrinsics):
    np.savez(tmp_path / "clip.npz", extrinsics=W2C.astype(np.float32), intrinsics=intrinsics)
    camera = read_camera(tmp_path / "clip.npz")
    assert_is_shot(camera, lens=False)
    assert_allclose(camera.pixel_intrinsics(1280, 704)[-1], [900, 900, 640, 352])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"poses": C2W, "focal": 1}, "keys poses, focal"),
        ({"extrinsics": np.array([{"a": 1}])}, "never unpickled"),
        ({"extrinsics": W2C.transpose(0, 2, 1)}, "transposed"),
        ({"extrinsics": W2C * [1, 1, -1, 1]}, "mirrored"),
        ({"extrinsics": W2C[0]}, "shape"),
        ({"world_mat_0": np.diag([900, 900, 1, 1]) @ W2C[0]}, "projections"),
    ],
)
def test_an_unclear_npz_is_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "clip.npz", **arrays)
    with pytest.raises(DynaVidError, match=cause):
        read_camera(tmp_path / "clip.npz")


@pytest.mark.parametrize("suffix", [".json", ".txt"])
def test_what_is_written_reads_back(tmp_path, suffix):
    write_camera(tmp_path / f"kamera ü{suffix}", SHOT)
    assert_is_shot(read_camera(tmp_path / f"kamera ü{suffix}"))
    move = parse_move("orbit:200 zoom:2 subject:7", 9, 24)
    write_camera(tmp_path / f"move{suffix}", move)
    back = read_camera(tmp_path / f"move{suffix}")
    assert_allclose(back.pixel_intrinsics(832, 468), move.pixel_intrinsics(832, 468), atol=1e-5)
    assert back.subject_distance == pytest.approx(7)


def test_written_text_is_laid_out_as_cameractrl_reads_it(tmp_path):
    write_camera(tmp_path / "poses.txt", SHOT)
    rows = np.loadtxt(tmp_path / "poses.txt", skiprows=1)
    assert_allclose(rows[:, 1:5], [LENS] * COUNT)
    assert_allclose(rows[:, 7:].reshape(-1, 3, 4), W2C[:, :3], atol=1e-8)
    with pytest.raises(DynaVidError, match=r"\.json or \.txt"):
        write_camera(tmp_path / "poses.fbx", SHOT)


@pytest.mark.parametrize("unit", [0.01, 1, 100])
def test_a_files_unit_does_not_matter(tmp_path, unit):
    write_camera(
        tmp_path / "a.txt",
        CameraPath(rigid(SHOT.rotations, SHOT.centres * unit), SHOT.intrinsics, SHOT.times),
    )
    assert read_camera(tmp_path / "a.txt").scaled_to(4).travel == pytest.approx(1.6)


@pytest.mark.parametrize("wobble", [0, 0.002])
def test_a_tripods_rounding_or_jitter_is_not_scaled_into_a_move(tmp_path, wobble):
    pan = parse_move("pan:40", 48, 24).starting_at(C2W[0])
    centres = pan.centres + np.random.default_rng(0).normal(0, wobble, (48, 3))
    w2c = np.linalg.inv(rigid(pan.rotations, centres))[:, :3].reshape(-1, 12)
    np.savetxt(tmp_path / "pan.txt", np.hstack([np.tile([0, *LENS, 0, 0], (48, 1)), w2c]), "%.5f")
    assert read_camera(tmp_path / "pan.txt").scaled_to(1).travel < 0.002


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", " \n", "empty"),
        ("a.txt", "1 2 3 4 5 6\n2 3 4 5 6 7\n", "6 columns"),
        ("a.txt", files.realestate()[:-30], "Line 13 has 17 numbers"),
        ("a.txt", files.realestate().encode("utf-16"), "UTF-16"),
        ("a.tum", "0 1 2 3 4 5 6 7\n", "quaternion"),
        ("a.chan", "1 nan 0 0 0 0 0\n", "Pose 1 holds NaN"),
        ("a.chan", "1 0 0 0 0 0 0 180\n", "field of view"),
        ("a.json", files.camera_path("equirectangular"), "equirectangular"),
        ("a.json", json.dumps({"frames": [{"file_path": "a"}]}), "lacks 'transform_matrix'"),
        ("a.json", '{"nodes": []}', "keys nodes"),
        ("a.json", '{"frames": [],}', "line 1"),
        ("a.json", "[" * 100_000, "damaged"),
        ("a.npz", "text", "not a whole .npz"),
        ("cameras.txt", files.COLMAP_CAMERAS, "images.txt"),
        ("images.bin", b"\xff" * 80, "above the limit"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(DynaVidError, match=f"{name}.*{cause}"):
        read_camera(save(tmp_path / name, content))


def test_a_missing_file_is_not_taken_for_a_move():
    with pytest.raises(DynaVidError, match=r"no camera file orbit\.txt"):
        load_any_camera("orbit.txt", 5, 24)
