"""One known shot, written in each camera format from that format's own description."""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation

from dynavid_core.camera.path import CameraPath, rigid

COUNT, FPS, WIDTH, HEIGHT, FOCAL = 12, 25, 1280, 720, 900
VERTICAL_FOV_DEG = np.degrees(2 * np.arctan(HEIGHT / 2 / FOCAL))

# It starts off the origin and turns about all three axes, so that no mistaken convention can fit it.
_STEPS = np.arange(COUNT)[:, None]
_TURNS = Rotation.from_rotvec([0.3, -0.5, 0.2] + _STEPS * [0.02, 0.05, -0.03])
C2W = rigid(_TURNS.as_matrix(), [1.5, -0.7, 2.0] + _STEPS * [0.2, -0.05, 0.1])
W2C, C2W_OPENGL = np.linalg.inv(C2W), C2W @ np.diag([1, -1, -1, 1])
LENS = [FOCAL / WIDTH, FOCAL / HEIGHT, 0.5, 0.5]
SHOT = CameraPath(C2W, np.tile(LENS, (COUNT, 1)), np.arange(COUNT) / FPS)

# Neither the files' order nor the ids follow the names, and frame10 sorts before frame2 as text.
_SHUFFLED = [7, 0, 11, 3, 1, 9, 2, 10, 5, 4, 8, 6]


def _lines(rows):
    return "".join(
        " ".join(f"{value:.10g}" if value < 1e9 else f"{value:.2f}" for value in row) + "\n" for row in rows
    )


def realestate(header="https://www.youtube.com/watch?v=example"):
    rows = ([5_000_000 + 40_000 * n, *LENS, 0, 0, *W2C[n, :3].flat] for n in range(COUNT))
    return f"{header}\n{_lines(rows)}"


def tum():
    # q and -q are one rotation.
    rows = ([1305031098 + n / FPS, *C2W[n, :3, 3], *_TURNS[n].as_quat() * (-1) ** n] for n in range(COUNT))
    return "# timestamp tx ty tz qx qy qz qw\n" + _lines(rows)


def chan(order="ZXY"):
    """The first axis of Nuke's order is applied first: ZXY is Ry Rx Rz."""
    outermost_first = order[::-1]
    angles = Rotation.from_matrix(C2W_OPENGL[:, :3, :3]).as_euler(outermost_first, degrees=True)
    xyz = angles[:, [outermost_first.index(axis) for axis in "XYZ"]]
    return _lines([1001 + n, *C2W[n, :3, 3], *xyz[n], VERTICAL_FOV_DEG] for n in range(COUNT))


def _colmap_pose(n):
    return [*np.roll(_TURNS[n].inv().as_quat(), 1), *W2C[n, :3, 3]]


def colmap_images(name="frame{}.jpg", frames=_SHUFFLED):
    """Every third image has no points."""
    return "# Image list with two lines of data per image:\n" + "".join(
        f"{_lines([[place + 1, *_colmap_pose(n), 3]])[:-1]} {name.format(n)}\n"
        f"{'10.5 20.5 -1 3.5 4.5 7 8 9 -1 1 2 3' if place % 3 else ''}\n"
        for place, n in enumerate(frames)
    )


COLMAP_CAMERAS = (
    f"# Camera list with one line of data per camera:\n3 PINHOLE 1280 720 {FOCAL} {FOCAL} 640 360\n"
)


def colmap_binary():
    """(images.bin, cameras.bin)"""
    images = b"".join(
        struct.pack("<I7dI", place + 1, *_colmap_pose(n), 3)
        + f"frame{n}.jpg\0".encode()
        + struct.pack("<Q", place % 3)
        + struct.pack("<ddq", 1, 2, -1) * (place % 3)
        for place, n in enumerate(_SHUFFLED)
    )
    simple_radial = struct.pack("<QIiQQ4d", 1, 3, 2, WIDTH, HEIGHT, FOCAL, 640, 360, 0)
    return struct.pack("<Q", COUNT) + images, simple_radial


def transforms(**lens):
    lens = lens or {"fl_x": FOCAL, "fl_y": FOCAL, "cx": 640, "cy": 360, "w": 1280.0, "h": 720.0}
    frames = [
        {"file_path": f"./images/{n}.png", "transform_matrix": C2W_OPENGL[n].tolist()} for n in _SHUFFLED
    ]
    return json.dumps({**lens, "frames": frames}, indent=1)


def camera_path(camera_type="perspective"):
    poses = [
        {"camera_to_world": pose.ravel().tolist(), "fov": VERTICAL_FOV_DEG, "aspect": 1}
        for pose in C2W_OPENGL
    ]
    sizes = {"render_width": WIDTH, "render_height": HEIGHT, "fps": FPS}
    return json.dumps(
        {"camera_type": camera_type, **sizes, "keyframes": poses[:2], "camera_path": poses}, indent=1
    )


def recammaster():
    """cam01 yaws by 2 degrees a frame, which in Unreal is to the right. cam02 rises by 10 cm a frame."""

    def matrix(yaw_deg, height_cm):
        cosine, sine = np.cos(np.radians(yaw_deg)), np.sin(np.radians(yaw_deg))
        return f"[{cosine} {sine} 0 0] [{-sine} {cosine} 0 0] [0 -0 1 0] [3390 1380 {height_cm} 1] "

    frames = {f"frame{n}": {"cam02": matrix(0, 10 * n), "cam01": matrix(2 * n, 240)} for n in _SHUFFLED}
    return json.dumps(frames, indent=1)


TEXTS = {
    "poses.txt": realestate(),
    "trajectory.txt": tum(),
    "shot.chan": chan(),
    "images.txt": colmap_images(),
    "transforms.json": transforms(),
    "camera_path.json": camera_path(),
}


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
