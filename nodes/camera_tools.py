"""Cameras adjusted, and saved."""

from comfy_api.latest import io

from dynavid_core.camera import adjust
from dynavid_core.camera.files import write_camera
from dynavid_core.camera.keyframes import in_studio
from dynavid_core.camera.measure import summarise
from dynavid_core.camera.path import CameraPath
from dynavid_core.limits import MAX_FRAMES

from .camera_view import with_view
from .host.files import output_path
from .host.preview import preview
from .sockets import CAMERA_CATEGORY, CameraIO

_SAVE_FORMATS = {"DynaVid JSON": ".json", "RealEstate10K text": ".txt"}


def _percent(name: str, default: float, most: float, tooltip: str) -> io.Float.Input:
    return io.Float.Input(name, default=default, min=0.0, max=most, step=1.0, round=False, tooltip=tooltip)


class AdjustCamera(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidAdjustCamera",
            display_name="Adjust Camera",
            category=CAMERA_CATEGORY,
            description="Trims, reverses, steadies or scales any camera, and plays a move on top of it.",
            search_aliases=["camera shake", "reverse camera", "stabilize camera"],
            inputs=[
                CameraIO.Input("camera", tooltip="Any camera."),
                _percent("start", 0, 100, "Where the clip starts, in percent of the camera's time."),
                _percent("end", 100, 100, "Where it ends, in percent. Before `start`, it runs backwards."),
                _percent("steady", 0, 100, "Smooths away wobbles shorter than this percent of the clip."),
                _percent("travel", 100, 10_000, "How far the camera travels, in percent. Its turns stay."),
                io.String.Input(
                    "add_move",
                    default="",
                    tooltip="A move to play on top, in degrees and metres, such as shake:0.5 or zoom:1.5.",
                ),
            ],
            outputs=[CameraIO.Output("camera")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, camera: CameraPath, start: float, end: float, steady: float, travel: float, add_move: str
    ) -> io.NodeOutput:
        camera = adjust.trim(camera, start / 100, end / 100)
        if steady:
            camera = adjust.steady(camera, steady / 100)
        if travel != 100:
            camera = adjust.scale_travel(camera, travel / 100)
        if add_move.strip():
            camera = adjust.layer_move(camera, add_move)
        return with_view(camera, in_studio(camera), summarise(camera))


class SaveCamera(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidSaveCamera",
            display_name="Save Camera",
            category=CAMERA_CATEGORY,
            description="Writes a camera to the output folder, with one pose for each frame.",
            search_aliases=["export camera", "cameractrl", "realestate10k"],
            inputs=[
                CameraIO.Input("camera", tooltip="Any camera."),
                io.String.Input(
                    "filename_prefix",
                    default="dynavid/camera",
                    tooltip="The start of the file's name, within the output folder.",
                ),
                io.Combo.Input(
                    "format",
                    options=list(_SAVE_FORMATS),
                    tooltip="JSON keeps everything. The text is what CameraCtrl and VideoX-Fun read.",
                ),
                io.Int.Input(
                    "length",
                    default=81,
                    min=0,
                    max=MAX_FRAMES,
                    tooltip="The number of poses, in frames. 0 keeps the camera's own poses and times.",
                ),
                io.Float.Input(
                    "fps",
                    default=24.0,
                    min=0.01,
                    max=1000.0,
                    step=1.0,
                    round=False,
                    tooltip="Frames per second, for the timestamps.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls, camera: CameraPath, filename_prefix: str, format: str, length: int, fps: float
    ) -> io.NodeOutput:
        path = output_path(filename_prefix, _SAVE_FORMATS[format])
        camera = camera.resampled(length, fps) if length else camera
        write_camera(path, camera)
        return io.NodeOutput(ui=preview(text=f"Saved {len(camera)} poses as {path.name}.", files=[path]))


NODES = [AdjustCamera, SaveCamera]
