"""What a name on the command line holds, and so which reader to ask."""

from pathlib import Path
from typing import Literal

from ..camera.files import is_camera_file
from ..errors import DynaVidError
from ..flow.files import FLOW_SUFFIXES, holds_flow
from ..flow.tracks import holds_tracks
from ..pictures import IMAGE_SUFFIXES
from ..scene.depth_files import depth_array_names
from ..scene.source import is_scene
from ..sequence import files_of, is_pattern
from ..video import VIDEO_SUFFIXES

Kind = Literal["scene", "camera", "flow", "tracks", "depth", "exr", "model", "picture", "pictures", "video"]


def kind_of(name: str) -> Kind:
    """`name` is a file, a folder or pattern of numbered files, or a procedural action."""
    path = Path(name)
    if is_scene(name) and not path.is_dir():
        return "scene"
    if path.exists() and is_camera_file(path):
        return "camera"
    if not path.exists() and not path.suffix and not is_pattern(path):
        return "scene"
    first = files_of(path, FLOW_SUFFIXES + IMAGE_SUFFIXES)[0]
    suffix = first.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return "picture" if first == path else "pictures"
    if suffix in VIDEO_SUFFIXES:
        return "video"
    if suffix == ".safetensors":
        return "flow" if holds_flow(first) else "model"
    if suffix == ".exr":
        return "flow" if holds_flow(first) else "exr"
    if suffix in (".npy", ".npz"):
        return _array_kind(first)
    if suffix == ".flo":
        return "flow"
    raise DynaVidError(
        f"{path.name} is not a kind of file that DynaVid reads. Give a camera, a scene (.bvh, .gltf, .glb), "
        f"flow ({', '.join(FLOW_SUFFIXES)}), a picture, or a video such as .mp4."
    )


def _array_kind(path: Path) -> Kind:
    if holds_flow(path):
        return "tracks" if holds_tracks(path) else "flow"
    # Flow's reader says best what is wrong with any other array.
    return "depth" if depth_array_names(path) else "flow"
