"""Cameras in JSON: ours, nerfstudio's two kinds and ReCamMaster's."""

import json
import re
from typing import Any

import numpy as np

from ...errors import DynaVidError
from ..lens import WIDESCREEN, fractional_intrinsics, vertical_fov_intrinsics
from .poses import (
    OPENCV_FROM_OPENGL,
    Track,
    check_pose_count,
    natural_order,
    number_frames,
    poses_from_matrices,
)

OWN_FORMAT, OWN_VERSION = "dynavid-camera", 1


def read_document(text: str) -> dict[str, Track]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        found = " ".join(text[max(0, error.pos - 20) : error.pos + 20].split())
        raise DynaVidError(
            f"It is not valid JSON at line {error.lineno}, near {found!r}: {error.msg}. "
            "JSON allows no comments, and no comma after a last item."
        ) from None
    if not isinstance(document, dict):
        raise DynaVidError(
            "It is a bare JSON list, which does not say what its numbers mean. Use another format."
        )
    if document.get("format") == OWN_FORMAT:
        return {"": _own(document)}
    if "camera_path" in document:
        return {"": _camera_path(document)}
    if isinstance(document.get("frames"), list):
        return {"": _transforms(document)}
    if document and all(re.fullmatch(r"frame\d+", key) for key in document):
        return _recammaster(document)
    raise DynaVidError(
        f"It has the keys {', '.join(list(document)[:8])[:200] or '(none)'}, so it is not a DynaVid camera, "
        "nerfstudio's transforms.json or camera_path.json, or ReCamMaster's extrinsics. Give one of those."
    )


def _own(document: dict[str, Any]) -> Track:
    if float(document["version"]) != OWN_VERSION:
        raise DynaVidError(f"It is version {document['version']!r:.20}, not {OWN_VERSION}. Update DynaVid.")
    poses = document["poses"]
    check_pose_count(len(poses))
    distance = document.get("subject_distance")
    return Track(
        "DynaVid camera",
        poses_from_matrices(_matrices(poses, "world_from_camera")),
        np.array([pose["intrinsics"] for pose in poses], np.float64),
        np.array([pose["time"] for pose in poses], np.float64),
        subject_distance=None if distance is None else float(distance),
    )


def _matrices(entries: list[dict[str, Any]], key: str) -> np.ndarray:
    check_pose_count(len(entries))
    flat = [np.ravel(np.array(entry[key], np.float64)) for entry in entries]
    if {len(numbers) for numbers in flat} not in ({12}, {16}):
        raise DynaVidError(f"Not every {key} is a 4x4 matrix. Export the camera again.")
    return np.reshape(flat, (len(flat), -1, 4))


def _refuse_panorama(kind: object) -> None:
    if re.search("equirect|omni|vr180|ortho", str(kind), re.IGNORECASE):
        raise DynaVidError(
            f"Its camera is {kind!s:.40}, which has no focal length. Export a perspective one."
        )


def _camera_path(document: dict[str, Any]) -> Track:
    # `keyframes` holds the viewer's handles; `camera_path` is the path that it rendered from them.
    entries = document["camera_path"]
    _refuse_panorama(document.get("camera_type"))
    poses = poses_from_matrices(_matrices(entries, "camera_to_world")) @ OPENCV_FROM_OPENGL
    width, height = document.get("render_width"), document.get("render_height")
    aspect = float(width) / float(height) if width and height else WIDESCREEN
    track = Track(
        "nerfstudio camera path", poses, vertical_fov_intrinsics([e["fov"] for e in entries], aspect)
    )
    if document.get("fps"):
        track.seconds = np.arange(len(poses)) / float(document["fps"])
    elif document.get("seconds"):
        track.seconds = np.arange(len(poses)) * float(document["seconds"]) / len(poses)
    if document.get("camera_type") == "fisheye":
        track.notes.append("Its fisheye distortion is left out.")
    return track


def _transforms(document: dict[str, Any]) -> Track:
    frames = document["frames"]
    _refuse_panorama(document.get("camera_model"))
    names = [str(frame.get("file_path", "")).replace("\\", "/") for frame in frames]
    order = natural_order(names)
    frames = [frames[index] for index in order]
    poses = poses_from_matrices(_matrices(frames, "transform_matrix")) @ OPENCV_FROM_OPENGL
    track = Track("nerfstudio transforms", poses)
    lenses = [_transforms_lens(document | frame) for frame in frames]
    if all(lens is not None for lens in lenses):
        track.intrinsics = np.array(lenses)
    number_frames(track, [names[index] for index in order])
    if any(document.get(key) or frames[0].get(key) for key in ("k1", "k2", "p1", "p2")):
        track.notes.append("Its lens distortion is left out.")
    return track


def _transforms_lens(entry: dict[str, Any]) -> np.ndarray | None:
    width = float(entry.get("w") or 2 * entry.get("cx", 0))
    height = float(entry.get("h") or 2 * entry.get("cy", 0))
    if "fl_x" in entry and width and height:
        centre = entry.get("cx", width / 2), entry.get("cy", height / 2)
        pixels = np.array([entry["fl_x"], entry.get("fl_y", entry["fl_x"]), *centre], np.float64)
        return fractional_intrinsics(pixels, (width, height))
    if "camera_angle_x" not in entry:
        return None
    lens = vertical_fov_intrinsics(np.degrees(float(entry["camera_angle_x"])), aspect=1)
    if width and height:
        lens[1] *= width / height
    elif "camera_angle_y" in entry:
        lens[1] = vertical_fov_intrinsics(np.degrees(float(entry["camera_angle_y"])))[1]
    return lens


def _recammaster(document: dict[str, Any]) -> dict[str, Track]:
    keys = sorted(document, key=lambda key: int(key.removeprefix("frame")))
    numbers = np.array([int(key.removeprefix("frame")) for key in keys], np.float64)
    tracks = {}
    for name in sorted(document[keys[0]]):
        entries = [{name: re.sub(r"[\[\],]", " ", str(document[key][name])).split()} for key in keys]
        unreal = _matrices(entries, name).transpose(0, 2, 1)
        # Unreal's camera axes are forward, right and up, in centimetres, in a left-handed world.
        matrices = unreal[:, :3, [1, 2, 0, 3]] * [1, -1, 1, 0.01] * [[1], [-1], [1]]
        tracks[name] = Track(
            "ReCamMaster", poses_from_matrices(matrices), frame_numbers=numbers, in_metres=True
        )
    check_pose_count(len(tracks))
    return tracks
