"""Cameras in .npz files: the DynaVid authors' layout, and DVR's."""

import re
import zipfile
from pathlib import Path

import numpy as np

from ...errors import DynaVidError
from ...limits import MAX_TEXT_BYTES, check_limit
from ..lens import fractional_intrinsics
from .poses import Track, poses_from_matrices

_AUTHORS_SIZE = (1280, 704)
_DVR_POSE = re.compile(r"world_mat_(\d+)")


def holds_camera(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
    return "extrinsics" in keys or any(_DVR_POSE.fullmatch(key) for key in keys)


def read_archive(path: Path) -> Track:
    if not zipfile.is_zipfile(path):
        raise DynaVidError("It is not a whole .npz archive. Copy or save it again.")
    with np.load(path, allow_pickle=False) as archive:
        if "extrinsics" in archive:
            poses = poses_from_matrices(_array(archive, "extrinsics"), inverted=True)
            lenses = (
                _authors_lenses(_array(archive, "intrinsics"), len(poses))
                if "intrinsics" in archive
                else None
            )
            return Track("DynaVid .npz", poses, lenses)
        if views := sorted((match[1] for key in archive if (match := _DVR_POSE.fullmatch(key))), key=int):
            return _dvr(archive, views)
        raise DynaVidError(
            f"It has the keys {', '.join(list(archive)[:12])[:300] or '(none)'}, which do not say how to "
            "read a camera. Save world-to-camera matrices [T, 4, 4] as 'extrinsics', beside 'intrinsics'."
        )


def _array(archive: np.lib.npyio.NpzFile, key: str) -> np.ndarray:
    size = archive.zip.getinfo(f"{key}.npy").file_size if archive.zip else 0
    check_limit(f"The size of {key} in bytes", size, MAX_TEXT_BYTES, "Save fewer poses.")
    try:
        return archive[key].astype(np.float64, casting="same_kind")
    except (ValueError, TypeError, MemoryError):
        raise DynaVidError(
            f"Its {key} is damaged or holds Python objects, which are never unpickled. Save floats."
        ) from None


def _authors_lenses(matrices: np.ndarray, count: int) -> np.ndarray:
    if matrices.shape not in ((3, 3), (1, 3, 3), (count, 3, 3)):
        raise DynaVidError(f"Its intrinsics have shape {matrices.shape}. Save (3, 3) or ({count}, 3, 3).")
    lenses = np.broadcast_to(matrices[..., [0, 1, 0, 1], [0, 1, 2, 2]], (count, 4))
    if (lenses[:, 2:] < 4).all():
        return lenses
    # The layout stores no image size: it is the authors' unless the lens is centred on another.
    centred_size = 2 * lenses[0, 2:]
    is_authors = np.allclose(centred_size, _AUTHORS_SIZE, rtol=0.1) and (centred_size % 8).any()
    return fractional_intrinsics(lenses, _AUTHORS_SIZE if is_authors else centred_size)


def _dvr(archive: np.lib.npyio.NpzFile, views: list[str]) -> Track:
    matrices = np.array([_array(archive, f"world_mat_{view}") for view in views])
    if np.abs(matrices[:, :3, :3]).max() > 1.1:
        raise DynaVidError(
            "Its world_mat_N are projections K[R|t], as IDR and NeuS store them, not poses. "
            "Save world-to-camera matrices [T, 4, 4] as 'extrinsics', beside 'intrinsics'."
        )
    track = Track("DVR .npz", poses_from_matrices(matrices, inverted=True))
    if all(f"camera_mat_{view}" in archive for view in views):
        lenses = np.array(
            [_array(archive, f"camera_mat_{view}")[[0, 1, 0, 1], [0, 1, 2, 2]] for view in views]
        )
        # The image spans -1 to 1.
        track.intrinsics = lenses / 2 + [0, 0, 0.5, 0.5]
    return track
