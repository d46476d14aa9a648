import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from dynavid_core.camera.path import CameraPath, rigid
from dynavid_core.camera.plucker import plucker_rays

TURNED_RIGHT = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])


def random_path(seed, poses=4):
    """Any poses, and a lens that zooms and is off centre."""
    random = np.random.default_rng(seed)
    rotations = Rotation.from_rotvec(random.normal(size=(poses, 3))).as_matrix()
    focal, centre = random.uniform(0.4, 2, (poses, 1)), random.uniform(0.4, 0.6, (poses, 2))
    lenses = np.hstack([focal, focal * 1.5, centre])
    return CameraPath(rigid(rotations, random.normal(size=(poses, 3))), lenses, np.arange(poses))


@pytest.mark.parametrize(
    ("rotation", "centre", "pixel", "ray"),
    [
        (np.eye(3), (0, 0, 0), (0, 0), (0, 0, 0, -0.65885, -0.36214, 0.65937)),
        (np.eye(3), (1, 0, 0), (0, 0), (0, -0.65937, -0.36214, -0.65885, -0.36214, 0.65937)),
        (TURNED_RIGHT, (0, 0, 2), (1279, 703), (-0.72428, 1.31874, 0, 0.65937, 0.36214, -0.65885)),
    ],
)
def test_worked_values(rotation, centre, pixel, ray):
    poses = rigid(np.array([np.eye(3), rotation]), np.array([(0, 0, 0), centre]))
    path = CameraPath(poses, np.tile([640 / 1280, 640 / 704, 0.5, 0.5], (2, 1)), np.arange(2))
    column, row = pixel
    assert plucker_rays(path, 1280, 704)[1, :, row, column] == pytest.approx(ray, abs=1e-5)


@given(st.integers(0, 10_000))
def test_each_ray_passes_through_what_its_pixel_sees(seed):
    path = random_path(seed).relative()
    rays = np.moveaxis(plucker_rays(path, 12, 8), 1, -1)
    for pose, lens, frame in zip(path.world_from_camera, path.intrinsics, rays, strict=True):
        x, y = (np.array([9.5, 2.5]) / [12, 8] - lens[2:]) / lens[:2]
        seen = (pose @ [3 * x, 3 * y, 3, 1])[:3]
        moment, direction = frame[2, 9, :3], frame[2, 9, 3:]
        assert np.cross(seen, direction) == pytest.approx(moment, abs=1e-5)
        assert direction @ (seen - pose[:3, 3]) == pytest.approx(3 * np.linalg.norm([x, y, 1]), abs=1e-5)


@given(st.integers(0, 10_000))
def test_the_world_frame_does_not_matter(seed):
    path = random_path(seed)
    elsewhere = path.starting_at(random_path(seed + 1).world_from_camera[0])
    np.testing.assert_allclose(plucker_rays(elsewhere, 12, 8), plucker_rays(path, 12, 8), atol=1e-5)


def test_a_chunk_written_into_a_view_equals_that_part_of_the_whole():
    path, room = random_path(0, poses=7), np.zeros((3, 6, 2, 8, 12), np.float32)
    plucker_rays(path, 12, 8, slice(1, None, 2), out=room[:, :, 1])
    np.testing.assert_array_equal(room[:, :, 1], plucker_rays(path, 12, 8)[1::2])
    assert not room[:, :, 0].any()
