import cv2
import numpy as np
import pytest

from dynavid_core.camera.moves import parse_move
from dynavid_core.camera.path import CameraPath, rigid
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.exr import write_planes
from dynavid_core.scene.depth import depth_map
from dynavid_core.scene.depth_cutout import cutout_depth
from dynavid_core.scene.depth_files import read_depth, read_depth_values
from dynavid_core.scene.depth_flow import still_flow

WIDTH, HEIGHT, FOCAL = 96, 64, 35 / 36 * 96
ROWS = np.arange(HEIGHT)[:, None] + 0.5 - HEIGHT / 2
# A floor 1 below the lens that meets a wall 9 away, and a post that stands on it 4 away.
ROOM = np.tile(1 / np.maximum(ROWS / FOCAL, 1 / 9), (1, WIDTH)).astype(np.float32)
ROOM[12:55, 40:56] = 4
SHARE = (ROOM - ROOM.min()) / np.ptp(ROOM)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_16_bit_png_keeps_its_levels_and_its_holes_are_filled(tmp_path, channels):
    levels = (ROOM * 5000).astype(np.uint16)
    holed = levels.copy()
    holed[2:6, 2:6] = 0
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([holed] * channels))
    depth = read_depth(tmp_path / "a.png")
    assert depth.kind == "distance"
    np.testing.assert_allclose(1 / depth.nearness, levels, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("a.png", (255 * (1 - SHARE)).astype(np.uint8), "bright_near"),
        ("a.png", (65535 * (1 - SHARE)).astype(np.uint16), "bright_near"),
        ("a.png", (255 * SHARE).astype(np.uint8), "dark_near"),
        ("a.png", (65535 * SHARE).astype(np.uint16), "dark_near"),
        ("a.tiff", ROOM, "distance"),
        ("a.npy", ROOM[None, ..., None], "distance"),
        ("disp.npy", 40 / ROOM, "disparity"),
    ],
)
def test_which_way_round_a_file_is(tmp_path, name, values, kind):
    (np.save if name.endswith("npy") else cv2.imwrite)(str(tmp_path / name), values)
    depth = read_depth(tmp_path / name)
    assert depth.kind == kind
    assert depth.nearness[-1, 0] > depth.nearness[32, 48] > depth.nearness[0, 0]


def test_what_hides_its_values_is_refused(tmp_path):
    np.save(tmp_path / "wall.npy", np.tile(np.linspace(1, 5, WIDTH), (HEIGHT, 1)))
    with pytest.raises(DynaVidError, match="near or far"):
        read_depth(tmp_path / "wall.npy")
    with pytest.raises(DynaVidError, match="in colour"):
        depth_map(cv2.applyColorMap((255 * SHARE).astype(np.uint8), cv2.COLORMAP_TURBO), "auto")


@pytest.mark.parametrize("channels", [["Z"], ["Layer.Depth.Z", "Layer.Normal.Z"], ["R", "G", "B"]])
def test_a_renderers_depth_has_a_sky(tmp_path, channels):
    write_planes(tmp_path / "a.exr", dict.fromkeys(channels, np.where(ROOM == 9, 1e10, ROOM)), {})
    np.testing.assert_allclose(
        read_depth(tmp_path / "a.exr").nearness, np.where(ROOM == 9, 0, 1 / ROOM), rtol=1e-6
    )


def test_a_pan_is_the_same_homography_with_depth_and_without():
    move, clip = parse_move("pan:10 + tilt:4", 4, 24), Clip(WIDTH, HEIGHT, 4)
    lens = np.array([[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]])
    centres = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))) + 0.5
    homography = lens @ move.rotations[2].T @ move.rotations[1] @ np.linalg.inv(lens)
    for depth in (None, depth_map(ROOM, "distance")):
        flow = still_flow(depth, move, clip)
        np.testing.assert_allclose(
            flow.vectors[1], cv2.perspectiveTransform(centres, homography) - centres, atol=1e-3
        )


@pytest.mark.parametrize("depth", [depth_map(ROOM, "distance"), cutout_depth(ROOM == 4, WIDTH, HEIGHT)])
def test_flow_stays_defined_through_half_an_orbit(depth):
    flow = still_flow(depth, parse_move("orbit:180"), Clip(WIDTH, HEIGHT, 37))
    assert flow.valid is None
    # The backdrop streams one way, the ground before the subject the other, and the subject stays.
    backdrop, ground = np.median(flow.vectors[:, 4, :, 0], axis=1), flow.vectors[:, -1, 48, 0]
    assert backdrop.min() > 2 and backdrop.max() < 9 and ground.max() < 0
    assert np.abs(flow.vectors[:, 32, 44:52]).max(axis=2).min(axis=1).max() < 1.5


def test_the_floor_goes_on_beyond_the_picture():
    flow = still_flow(
        depth_map(ROOM, "distance"), parse_move("truck:5"), Clip(WIDTH, HEIGHT, 11), same_unit=True
    )
    np.testing.assert_allclose(flow.vectors[-1, -6:, :, 0], np.tile(-0.5 * ROWS[-6:], WIDTH), rtol=0.03)


def test_a_depth_of_another_picture_is_refused():
    with pytest.raises(DynaVidError, match="96x64 but the picture is 64x96"):
        still_flow(depth_map(ROOM, "distance"), parse_move("pan:5"), Clip(32, 48, 2), picture_size=(64, 96))


def test_the_stereo_baseline_gives_the_true_disparity(samples, expected):
    facts = expected["depth/motorcycle/disp.npz"]
    disparity, kind = read_depth_values(samples / "depth/motorcycle/disp.npz")
    known, focal, offset = np.isfinite(disparity), facts["focal_px"], facts["doffs"]
    distance = focal * facts["baseline_m"] / (disparity + offset)
    poses = rigid(np.stack([np.eye(3)] * 2), np.array([[0, 0, 0], [facts["baseline_m"], 0, 0]]))
    lenses = np.array([[focal, focal, facts["cx"] + shift, facts["cy"]] for shift in (0, offset)])
    camera = CameraPath(poses, lenses / [741, 500, 741, 500], np.arange(2))
    flow = still_flow(depth_map(distance, "distance"), camera, Clip(741, 500, 2), same_unit=True)
    errors = np.hypot(flow.vectors[0, ..., 0] + disparity, flow.vectors[0, ..., 1])[known]
    assert kind == "disparity"
    assert errors.max() < 0.001
    assert 0.03 < flow.occluded[0][known].mean() < 0.15
