"""Formats with one pose on each line: RealEstate10K, TUM and Nuke's .chan."""

import re

import numpy as np

from ...errors import DynaVidError
from ..lens import fractional_intrinsics, vertical_fov_intrinsics
from ..path import rigid
from .poses import OPENCV_FROM_OPENGL, Track, poses_from_matrices, poses_from_quaternions
from .table import Table

ROTATION_ORDERS = ("ZXY", "XYZ", "XZY", "YXZ", "YZX", "ZYX")

_CHAN_COLUMNS = ["tx", "ty", "tz", "rx", "ry", "rz"]
_TUM_COLUMNS = ["tx", "ty", "tz", "qx", "qy", "qz", "qw"]


def read_columns(table: Table, suffix: str, rotation_order: str) -> Track:
    rows = table.rows
    if not np.isfinite(rows).all():
        pose = (~np.isfinite(rows)).any(axis=1).argmax() + 1
        raise DynaVidError(f"Pose {pose} holds NaN or infinity. Remove that line.")
    columns = rows.shape[1]
    if columns == 19:
        return _realestate(rows)
    if columns == 8 and suffix != ".chan":
        tum = _in_order(table, _TUM_COLUMNS)
        if suffix == ".tum" or _mostly_quaternions(tum[:, 4:]):
            return _tum(tum)
    counts_frames = (rows[:, 0] % 1 == 0).all() and (np.diff(rows[:, 0]) > 0).all()
    if columns in (7, 8) and (suffix == ".chan" or (counts_frames and not _mostly_quaternions(rows[:, -4:]))):
        return _chan(_in_order(table, _CHAN_COLUMNS), rotation_order)
    raise DynaVidError(
        f"Its rows have {columns} columns, which do not say what they are. Export a Nuke .chan "
        "(frame tx ty tz rx ry rz, and optionally vfov), TUM (time tx ty tz qx qy qz qw) or "
        "RealEstate10K (19 columns)."
    )


def _mostly_quaternions(columns: np.ndarray) -> bool:
    return bool(np.mean(np.abs(np.linalg.norm(columns.clip(-2, 2), axis=1) - 1) < 0.03) >= 0.5)


def _in_order(table: Table, wanted: list[str]) -> np.ndarray:
    """The rows as time and then these columns, if the header names them in another order."""
    header = re.sub(r"\[.*?\]|\(.*?\)", "", table.header[:1000].lower())
    words = re.findall(r"[a-z][\w.]*", header)
    columns = table.rows.shape[1]
    # tx, x, pos_x and p_RS_R_x name a position; qw, q_w and orientation.w part of a quaternion.
    kinds = {"q": "q", "o": "q", "r": "r" if "rx" in wanted else "q"}
    names = [kinds.get(word[0], "t") + word[-1] for word in words[-columns:]]
    # Time comes first, even if it is called "index", unless a header of nothing but names says otherwise.
    start = int(len(words) > columns or set(wanted) <= set(names[1:]))
    if len(names) != columns or not set(wanted) <= set(names[start:]):
        return table.rows
    named = [names.index(name, start) for name in wanted]
    time, *others = (index for index in range(columns) if index not in named)
    return table.rows[:, [time, *named, *others]]


def _realestate(rows: np.ndarray) -> Track:
    lenses = rows[:, 1:5]
    in_pixels = (lenses[:, 2:] > 4).all()
    track = Track(
        "RealEstate10K",
        poses_from_matrices(rows[:, 7:].reshape(-1, 3, 4), inverted=True),
        fractional_intrinsics(lenses) if in_pixels else lenses,
    )
    # Presets have all-zero stamps, and spliced or reversed files disordered ones: the lines are the order.
    steps = np.diff(rows[:, 0])
    if len(steps) and steps.min() > 0:
        if np.median(steps) >= 1000:
            track.seconds = (rows[:, 0] - rows[0, 0]) / 1e6
        else:
            track.frame_numbers = rows[:, 0] / np.median(steps)
    return track


def _tum(rows: np.ndarray) -> Track:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    track = Track("TUM", poses_from_quaternions(rows[:, 4:], rows[:, 1:4]))
    # Some SLAM systems count nanoseconds, or microseconds, since 1970.
    seconds = (rows[:, 0] - rows[0, 0]) / (1e9 if rows[0, 0] > 1e17 else 1e6 if rows[0, 0] > 1e14 else 1)
    distinct = np.flatnonzero(np.diff(seconds, prepend=-1) > 0)
    if len(distinct) > max(1, len(rows) / 2):
        # Poses that share a stamp are spread up to the next one.
        beyond = seconds[-1] + np.diff(seconds[distinct]).min()
        track.seconds = np.interp(np.arange(len(rows)), [*distinct, len(rows)], [*seconds[distinct], beyond])
    elif len(rows) > 1:
        track.notes.append("Its timestamps repeat, so the poses are spaced evenly.")
    return track


def _chan(rows: np.ndarray, rotation_order: str) -> Track:
    from scipy.spatial.transform import Rotation

    if rotation_order not in ROTATION_ORDERS:
        raise DynaVidError(f"{rotation_order!r} is no rotation order. Use {', '.join(ROTATION_ORDERS)}.")
    if (np.diff(rows[:, 0]) <= 0).any():
        raise DynaVidError(
            "Its first column is not a rising frame number. A .chan has the columns frame tx ty tz rx ry rz."
        )
    angles = rows[:, [4 + "XYZ".index(axis) for axis in rotation_order]]
    rotations = Rotation.from_euler(rotation_order.lower(), angles, degrees=True).as_matrix()
    has_fov = rows.shape[1] == 8 and rows[:, 7].any()
    return Track(
        "Nuke .chan",
        poses_from_matrices(rigid(rotations, rows[:, 1:4]) @ OPENCV_FROM_OPENGL),
        vertical_fov_intrinsics(rows[:, 7]) if has_fov else None,
        frame_numbers=rows[:, 0],
        notes=[f"Read with rotation order {rotation_order}, which a .chan does not store."],
    )
