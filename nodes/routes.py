"""Motion in the forms that ComfyUI's own Wan nodes take: VACE, Wan-Move and Fun Camera."""

import torch
from comfy_api.latest import io

from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.guides.framing import FUN_CAMERA, VACE, WAN_MOVE, aligned, describe_fit

from .host.images import from_image, from_mask, to_image, to_mask
from .host.preview import preview
from .host.progress import node_progress
from .motion import MotionWire, as_flow
from .signals import size_inputs
from .sockets import GUIDE_CATEGORY, CameraIO, FlowIO

_FLOW = FlowIO.Input("flow", tooltip="Any size and rate. It plays at its true speed.")
_FLOW_SIZES = "the flow's shape and duration, at 480p and up to 81 frames"


def _clip_outputs(target: str) -> list[io.Output]:
    sizes = (io.Int.Output(name, tooltip=f"For {target}.") for name in ("width", "height", "length"))
    return [*sizes, io.Float.Output("fps", tooltip="For Create Video.")]


def _clip_values(clip: Clip) -> tuple[int, int, int, float]:
    return clip.width, clip.height, clip.frames, clip.fps


class FlowToVace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FlowToVaceControl",
            display_name="Flow to VACE Control",
            category=GUIDE_CATEGORY,
            description="A control video for WanVaceToVideo, in the flow colours that VACE was trained on.",
            search_aliases=["vace flow", "optical flow control video"],
            inputs=[
                _FLOW,
                io.Image.Input("start_image", optional=True, tooltip="The video's first frame."),
                *size_inputs(_FLOW_SIZES),
            ],
            outputs=[
                io.Image.Output("control_video"),
                io.Mask.Output("control_masks", tooltip="0 on the start image, which VACE then keeps."),
                *_clip_outputs("WanVaceToVideo"),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, flow: MotionWire, width: int, height: int, frames: int, start_image: torch.Tensor | None = None
    ) -> io.NodeOutput:
        from dynavid_core.guides.vace import vace_control

        clip = VACE.clip_for(flow.clip, width, height, frames)
        start = None if start_image is None else from_image(start_image[:1])[0]
        video, masks = vace_control(as_flow(flow), clip, start, node_progress())
        shown = preview(video, clip.fps, f"{clip}. {describe_fit(flow.clip, clip)}")
        return io.NodeOutput(to_image(video), to_mask(masks), *_clip_values(clip), ui=shown)


class FlowToTracks(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FlowToWanMoveTracks",
            display_name="Flow to Wan-Move Tracks",
            category=GUIDE_CATEGORY,
            description="Point tracks for WanMoveTrackToVideo, hidden while something covers them.",
            search_aliases=["wan move", "point trajectories"],
            inputs=[
                _FLOW,
                io.Image.Input("start_image", tooltip="The video's first frame, framed as the flow's is."),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="Where tracks start, on the first frame. Without it, they cover the frame.",
                ),
                io.Int.Input(
                    "points",
                    default=1024,
                    min=1,
                    max=16_384,
                    tooltip="About how many tracks. They are never packed closer than 8 px.",
                ),
                *size_inputs(_FLOW_SIZES),
            ],
            outputs=[
                io.Tracks.Output("tracks"),
                io.Image.Output("start_image", tooltip="Scaled and cropped to line up with the tracks."),
                *_clip_outputs("WanMoveTrackToVideo"),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        flow: MotionWire,
        start_image: torch.Tensor,
        points: int,
        width: int,
        height: int,
        frames: int,
        mask: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        from dynavid_core.guides.tracks import draw_tracks, flow_tracks

        clip = WAN_MOVE.clip_for(flow.clip, width, height, frames)
        region = None if mask is None else from_mask(mask)[0]
        tracks = flow_tracks(as_flow(flow), clip, points, region, node_progress())
        start = aligned(from_image(start_image[:1])[0], flow.clip, clip)
        text = (
            f"{clip}. {describe_fit(flow.clip, clip)} {tracks.visible.shape[1]} tracks, of which "
            f"{tracks.visible[-1].mean():.0%} are visible in the last frame."
        )
        wire = {
            "track_path": torch.from_numpy(tracks.positions),
            "track_visibility": torch.from_numpy(tracks.visible),
        }
        shown = preview(draw_tracks(tracks, start), clip.fps, text)
        return io.NodeOutput(wire, to_image(start), *_clip_values(clip), ui=shown)


class CameraToFunCamera(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="CameraToWanEmbedding",
            display_name="Camera to Wan Fun Camera",
            category=GUIDE_CATEGORY,
            description="Any camera move or file, with its true lens, for WanCameraImageToVideo.",
            search_aliases=["wan camera embedding", "fun camera", "custom camera path"],
            inputs=[
                CameraIO.Input("camera", tooltip="The whole move is stretched over the video."),
                io.Image.Input("start_image", optional=True, tooltip="Sets the video's shape, and no more."),
                io.Float.Input(
                    "travel",
                    default=1.0,
                    min=0.01,
                    max=100.0,
                    step=0.05,
                    tooltip="Multiplies how far the camera moves. Turns and the lens stay as they are.",
                ),
                *size_inputs("the start image's shape, at 480p and 81 frames"),
            ],
            outputs=[
                io.WanCameraEmbedding.Output("camera_conditions"),
                *_clip_outputs("WanCameraImageToVideo"),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        camera: CameraPath,
        travel: float,
        width: int,
        height: int,
        frames: int,
        start_image: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        from dynavid_core.guides.fun_camera import camera_embedding, describe_move, fitted_camera

        trained = FUN_CAMERA.trained
        rows, columns = (trained.height, trained.width) if start_image is None else start_image.shape[1:3]
        clip = FUN_CAMERA.clip(columns / rows, width, height, frames)
        path = fitted_camera(camera, clip, travel)
        embedding = torch.from_numpy(camera_embedding(path, clip, node_progress()))[None]
        return io.NodeOutput(
            embedding, *_clip_values(clip), ui=preview(text=f"{clip}. {describe_move(path)}")
        )


NODES = [FlowToVace, FlowToTracks, CameraToFunCamera]
