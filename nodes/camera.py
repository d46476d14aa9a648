"""Cameras from a written move, a file or keyframes."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from comfy_api.latest import io

from dynavid_core.camera.files import ROTATION_ORDERS
from dynavid_core.camera.keyframes import (
    DEFAULT_KEYS,
    fit_keyframes,
    format_keyframes,
    in_studio,
    keyframe_path,
    parse_keyframes,
)
from dynavid_core.camera.lens import DEFAULT_LENS_MM, MAX_LENS_MM, lens_intrinsics
from dynavid_core.camera.measure import summarise, summarise_scale
from dynavid_core.camera.moves import DEFAULT_SUBJECT_DISTANCE, parse_move
from dynavid_core.camera.path import CameraPath
from dynavid_core.scene.any_camera import CAMERA_SUFFIXES, camera_companions, read_any_camera_file

from .camera_view import camera_view, with_view
from .host.files import NO_FILE, file_input, fingerprint, input_path
from .host.live import answer_live
from .sockets import CAMERA_CATEGORY, CameraIO


class PluckerCamera(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="PluckerCamera",
            display_name="Plücker Camera",
            category=CAMERA_CATEGORY,
            description="A camera from a written move, such as orbit:90, or from a pose file.",
            search_aliases=["camera move", "load camera", "orbit", "dolly", "colmap", "realestate10k"],
            inputs=[
                io.String.Input(
                    "move",
                    default="orbit:45",
                    multiline=True,
                    tooltip="In degrees: orbit, orbit_up, pan, tilt, roll, whip, shake. In metres or %: "
                    "dolly, truck, crane, dolly_zoom. zoom:2 or zoom:85mm. + plays moves together, and a "
                    "comma starts the next step.",
                ),
                file_input(
                    "file",
                    CAMERA_SUFFIXES,
                    allow_none=True,
                    tooltip="A pose file to use instead of the move: RealEstate10K, COLMAP, nerfstudio, "
                    "glTF, Nuke .chan, TUM, ReCamMaster, .npz or a saved camera.",
                ),
                io.Float.Input(
                    "lens_mm",
                    default=0.0,
                    min=0.0,
                    max=MAX_LENS_MM,
                    step=1.0,
                    optional=True,
                    tooltip="Full-frame focal length in millimetres. 0 is the file's own lens, or 35.",
                ),
                io.Float.Input(
                    "subject_distance",
                    default=0.0,
                    min=0.0,
                    max=1e6,
                    step=0.1,
                    round=False,
                    optional=True,
                    tooltip="From the first pose to the subject, in metres or the file's own unit. Nearer "
                    "makes the same travel look larger. 0 is 4 m for a move, and automatic for a file.",
                ),
                io.String.Input(
                    "camera_name",
                    default="",
                    optional=True,
                    advanced=True,
                    tooltip="Which camera of a file that holds several, such as cam03.",
                ),
                io.Combo.Input(
                    "rotation_order",
                    options=list(ROTATION_ORDERS),
                    optional=True,
                    advanced=True,
                    tooltip="For a Nuke .chan, which does not store it. ZXY is Nuke's default.",
                ),
            ],
            outputs=[CameraIO.Output("camera")],
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(cls, file: str | None = None, **_: object) -> object:
        return fingerprint(file, camera_companions)

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        camera, text = _move_or_file(**inputs)
        return with_view(camera, in_studio(camera), text)


class CameraEditor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidCameraEditor",
            display_name="Camera Editor",
            category=CAMERA_CATEGORY,
            description="Drag keyframes in a 3D view, and watch the shot through the lens.",
            search_aliases=["camera keyframes", "camera path", "trajectory"],
            inputs=[
                io.String.Input(
                    "keyframes",
                    default=format_keyframes(DEFAULT_KEYS),
                    multiline=True,
                    extra_dict={"widgetType": "DYNAVID_KEYFRAMES"},
                    tooltip="JSON keys: time from 0 to 1, position and target in metres, roll_deg, lens_mm.",
                )
            ],
            outputs=[CameraIO.Output("camera")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, keyframes: str) -> io.NodeOutput:
        camera = keyframe_path(parse_keyframes(keyframes))
        return with_view(camera, camera, summarise(camera))


def _move_or_file(
    move: str,
    file: str,
    lens_mm: float = 0.0,
    subject_distance: float = 0.0,
    camera_name: str = "",
    rotation_order: str = ROTATION_ORDERS[0],
) -> tuple[CameraPath, str]:
    """The camera, and what to say of it."""
    if file == NO_FILE:
        camera = parse_move(
            move,
            lens_mm=lens_mm or DEFAULT_LENS_MM,
            subject_distance=subject_distance or DEFAULT_SUBJECT_DISTANCE,
        )
        return camera, summarise(camera)
    source = read_any_camera_file(input_path(file, camera_companions), camera_name.strip(), rotation_order)
    camera = replace(source.camera, subject_distance=subject_distance or source.camera.subject_distance)
    if lens_mm:
        camera = replace(camera, intrinsics=lens_intrinsics(np.full(len(camera), lens_mm)))
    poses = f"{len(camera)} pose{'s' * (len(camera) > 1)}" + f" over {camera.duration:.3g} s" * source.timed
    notes = [note for note in source.notes if not (lens_mm and "lens" in note)]
    about = [f"{source.format}, {poses}, instead of the move.", summarise_scale(camera), *notes]
    return camera, f"{summarise(camera)}\n{' '.join(filter(None, about))}"


def _live_view(keyframes: str | None = None, fit_keys: bool = False, **inputs: Any) -> dict[str, Any]:
    """The view of the editor's or PluckerCamera's widgets as they stand, with keys if it has or wants any."""
    if keyframes is None:
        camera, text = _move_or_file(**inputs)
        camera = in_studio(camera)
        keys = fit_keyframes(camera) if fit_keys else []
    else:
        keys = parse_keyframes(keyframes)
        camera = keyframe_path(keys)
        text = summarise(camera)
    return camera_view(camera, text) | {"keys": [asdict(key) for key in keys]}


answer_live("/dynavid/camera", _live_view)

NODES = [PluckerCamera, CameraEditor]
