"""Cameras: from a written move or a file."""

from dataclasses import replace

import numpy as np
from comfy_api.latest import io

from dynavid_core.camera.files import ROTATION_ORDERS
from dynavid_core.camera.lens import DEFAULT_LENS_MM, MAX_LENS_MM, lens_intrinsics
from dynavid_core.camera.measure import summarise
from dynavid_core.camera.moves import DEFAULT_SUBJECT_DISTANCE, parse_move
from dynavid_core.scene.any_camera import CAMERA_SUFFIXES, camera_companions, read_any_camera_file

from .host.files import NO_FILE, file_input, fingerprint, input_path
from .host.preview import preview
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
    def execute(
        cls,
        move: str,
        file: str,
        lens_mm: float = 0.0,
        subject_distance: float = 0.0,
        camera_name: str = "",
        rotation_order: str = ROTATION_ORDERS[0],
    ) -> io.NodeOutput:
        if file == NO_FILE:
            camera = parse_move(
                move,
                lens_mm=lens_mm or DEFAULT_LENS_MM,
                subject_distance=subject_distance or DEFAULT_SUBJECT_DISTANCE,
            )
        else:
            camera = read_any_camera_file(input_path(file), camera_name.strip(), rotation_order).camera
            camera = replace(camera, subject_distance=subject_distance or camera.subject_distance)
            if lens_mm:
                camera = replace(camera, intrinsics=lens_intrinsics(np.full(len(camera), lens_mm)))
        return io.NodeOutput(camera, ui=preview(text=summarise(camera)))


NODES = [PluckerCamera]
