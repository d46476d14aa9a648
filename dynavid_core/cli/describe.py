"""Plain facts about any file that DynaVid reads, in the file's own units."""

from pathlib import Path
from typing import Any

import numpy as np

from ..clip import frames_that_fit
from ..errors import DynaVidError
from ..flow import exr, measure
from ..flow.files import read_flow
from ..flow.tracks import read_tracks
from ..pictures import IMAGE_SUFFIXES, read_levels
from ..scene.any_camera import describe_any_camera
from ..scene.bvh import describe_bvh
from ..scene.depth_files import read_depth_values
from ..scene.gltf import describe_gltf
from ..scene.source import SCENE_SUFFIXES, load_scene
from ..sequence import files_of, is_pattern
from ..video import frame_times, video_info
from .file_kinds import kind_of

Facts = dict[str, Any]


def describe_file(path: Path, channels: str = "") -> Facts:
    """`channels` are `read_flow`'s, and make the file flow."""
    if not path.exists() and not is_pattern(path):
        raise DynaVidError(f"{path} does not exist. Check the name.")
    kind = "flow" if channels else kind_of(str(path))
    if kind == "flow":
        return _flow(path, channels)
    describe = {
        "scene": _scene,
        "camera": describe_any_camera,
        "tracks": _tracks,
        "depth": _depth,
        "exr": _exr,
        "model": _model,
        "picture": _picture,
        "pictures": _pictures,
        "video": _video,
    }[kind]
    return {"kind": kind} | describe(path)


def _flow(path: Path, channels: str) -> Facts:
    flow = read_flow(path, channels=channels)
    facts = {"kind": "flow"} | measure.describe(flow)
    if flow.depth is not None:
        facts["sky_pixels"] = sum(int(np.isinf(depth).sum()) for depth in flow.depth[:-1])
    return facts | (_exr_layout(path) if path.suffix.lower() == ".exr" and path.is_file() else {})


def _scene(path: Path) -> Facts:
    if path.suffix.lower() not in SCENE_SUFFIXES:
        load_scene(path)  # Refuses it, and says how to convert it.
    if path.suffix.lower() == ".bvh":
        return {"kind": "mocap"} | describe_bvh(path)
    facts = describe_gltf(path)
    filmed = any(camera["type"] == "perspective" for camera in facts["cameras"])
    return (describe_any_camera(path) if filmed else {}) | facts | {"kind": "scene"}


def _tracks(path: Path) -> Facts:
    tracks = read_tracks(path)
    first, last = tracks[[0, -1], 0].tolist()
    return {"frames": len(tracks), "points": tracks.shape[1], "first": first, "last": last}


def _depth(path: Path) -> Facts:
    values, kind = read_depth_values(path)
    measured = values[np.isfinite(values) & (values > 0)].astype(np.float64)
    spread = [measured.min(), measured.mean(), measured.max()] if len(measured) else []
    return {
        "width": values.shape[1],
        "height": values.shape[0],
        "depth_kind": kind,
        "valid_pixels": len(measured),
        "nan_pixels": int(np.isnan(values).sum()),
        "inf_pixels": int(np.isinf(values).sum()),
        f"{'disparity' if kind == 'disparity' else 'depth'}_min_mean_max": [float(value) for value in spread],
    }


def _exr_layout(path: Path) -> Facts:
    header = exr.read_header(path)
    windows = {"data_window": list(header.data_window), "display_window": list(header.display_window)}
    return {"channels": list(header.channels)} | windows


def _exr(path: Path) -> Facts:
    first = files_of(path, (".exr",))[0]
    advice = "To read it as flow, name two channels with their signs, like --channels forward.u,-forward.v."
    depth = _depth(first) if exr.read_header(first).depth_channel else {}
    return _exr_layout(first) | {"depth": depth or None, "notes": [advice]}


def _model(path: Path) -> Facts:
    from ..model.checkpoint import find_header

    header = find_header(path)
    if header is None:
        raise DynaVidError(
            f"{path.name} has no DynaVid header, so it is neither our flow nor our checkpoint."
        )
    return {"header": header.model_dump(mode="json")}


def _picture(path: Path) -> Facts:
    levels = read_levels(path)
    height, width = levels.shape[:2]
    facts = {
        "width": width,
        "height": height,
        "channels": 1 if levels.ndim == 2 else 3,
        "dtype": levels.dtype.name,
    }
    return facts | (_depth(path) if levels.ndim == 2 and levels.dtype != np.uint8 else {})


def _pictures(path: Path) -> Facts:
    files = files_of(path, IMAGE_SUFFIXES)
    return {"frames": len(files)} | _picture(files[0])


def _video(path: Path) -> Facts:
    info, frames = video_info(path), len(frame_times(path))
    return {
        "frames": frames,
        **vars(info),
        "average_fps": info.fps,
        "largest_4n_plus_1": frames_that_fit(frames),
    }
