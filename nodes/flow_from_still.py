"""The flow of a camera move on a still."""

from typing import Any

import numpy as np
import torch
from comfy_api.latest import io

from dynavid_core.camera.lens import fractional_intrinsics
from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.limits import MAX_FRAMES, MAX_SIDE
from dynavid_core.pictures import cover
from dynavid_core.scene.depth import DEFAULT_DEPTH_RANGE, DEPTH_KINDS, DepthKind, DepthMap, depth_map
from dynavid_core.scene.depth_cutout import cutout_depth
from dynavid_core.scene.depth_files import DEPTH_SUFFIXES, read_depth
from dynavid_core.scene.depth_flow import still_flow, still_size

from .flow_common import flow_result, number
from .host.files import NO_FILE, file_input, fingerprint, input_path
from .host.images import from_image, from_mask, to_image
from .host.progress import node_progress
from .sockets import FLOW_CATEGORY, CameraIO, FlowIO


def _geometry_depth(geometry: dict[str, Any]) -> DepthMap:
    """The first picture of MoGe's or Depth Anything 3's geometry. Only the latter has a mode."""
    from_moge = "mode" not in geometry
    if "depth" not in geometry or (from_moge and "intrinsics" not in geometry):
        raise DynaVidError("This geometry is a panorama's, or has no depth. Run MoGe on an ordinary picture.")
    distance, lens = from_mask(geometry["depth"])[0], None
    if "mask" in geometry:
        distance = np.where(from_mask(geometry["mask"])[0] > 0.5, distance, np.inf)
    if "sky" in geometry:
        distance = np.where(from_mask(geometry["sky"])[0] < 0.5, distance, np.inf)
    if "intrinsics" in geometry:
        stated = from_mask(geometry["intrinsics"])[0, [0, 1, 0, 1], [0, 1, 2, 2]].astype(np.float64)
        # Depth Anything's are in the pixels of its working size, or the identity if it found none.
        lens = stated if from_moge else fractional_intrinsics(stated) if (stated > 0).all() else None
    return depth_map(distance, "distance", intrinsics=lens)


class FlowFromStill(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        size = (
            "In pixels. 0 follows the picture's shape, up to a longer side of 1280. Another shape crops it."
        )
        return io.Schema(
            node_id="FlowFromStill",
            display_name="Flow from Still",
            category=FLOW_CATEGORY,
            description="The motion that a camera move gives a picture. A move that travels needs its depth.",
            search_aliases=["depth to flow", "parallax", "orbit a photo", "ken burns"],
            inputs=[
                io.Image.Input("image", tooltip="The first frame. Of a batch, the first picture is used."),
                CameraIO.Input("camera", tooltip="Starts where the picture was taken, and lasts the clip."),
                io.Int.Input("width", default=0, min=0, max=MAX_SIDE, step=16, tooltip=size),
                io.Int.Input("height", default=0, min=0, max=MAX_SIDE, step=16, tooltip=size),
                io.Int.Input("length", default=81, min=2, max=MAX_FRAMES, tooltip="In frames."),
                number("fps", 16, 0.01, 1000, 1, "Frames a second."),
                file_input(
                    "depth_file",
                    DEPTH_SUFFIXES,
                    allow_none=True,
                    tooltip="Instead of `depth`: a 16-bit PNG, EXR or NumPy file, read at full precision.",
                ),
                io.Combo.Input(
                    "depth_kind",
                    options=list(DEPTH_KINDS),
                    tooltip="What a depth picture or file holds. bright_near, dark_near: "
                    "levels with no unit. "
                    "distance: in any unit. disparity: any multiple of 1 / distance.",
                ),
                number(
                    "depth_range",
                    DEFAULT_DEPTH_RANGE,
                    1.01,
                    10_000,
                    0.5,
                    "For depth with no unit: how many times as far the farthest point is as the nearest.",
                ),
                io.Boolean.Input(
                    "same_unit",
                    default=False,
                    advanced=True,
                    tooltip="The camera's lengths are in the depth's own unit. "
                    "Otherwise the move is scaled to what stands in the middle of the picture.",
                ),
                io.MultiType.Input(
                    "depth",
                    [io.Image, io.Custom("MOGE_GEOMETRY"), io.Custom("DA3_GEOMETRY")],
                    optional=True,
                    tooltip="A grey depth picture, or MoGe or Depth Anything 3 geometry, "
                    "which brings its lens.",
                ),
                io.Mask.Input(
                    "cutout",
                    optional=True,
                    tooltip="Used if there is no depth: what it marks stands on level ground "
                    "before a backdrop.",
                ),
            ],
            outputs=[
                FlowIO.Output("flow"),
                io.Image.Output("first_frame", tooltip="The picture, cropped and scaled as the flow is."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(cls, depth_file: str | None = None, **_: Any) -> object:
        return fingerprint(depth_file)

    @classmethod
    def execute(
        cls,
        image: torch.Tensor,
        camera: CameraPath,
        width: int,
        height: int,
        length: int,
        fps: float,
        depth_file: str,
        depth_kind: DepthKind,
        depth_range: float,
        same_unit: bool,
        depth: torch.Tensor | dict[str, Any] | None = None,
        cutout: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        picture = from_image(image[:1])[0]
        picture_size = picture.shape[1], picture.shape[0]
        clip = Clip(*still_size(*picture_size, width, height), length, fps)
        if depth is not None and depth_file != NO_FILE:
            raise DynaVidError("There are two depths. Disconnect `depth`, or set `depth_file` to none.")
        known = None
        if isinstance(depth, dict):
            known = _geometry_depth(depth)
        elif depth is not None:
            known = depth_map(from_image(depth[:1])[0], depth_kind, depth_range)
        elif depth_file != NO_FILE:
            known = read_depth(input_path(depth_file), depth_kind, depth_range)
        elif cutout is not None:
            known = cutout_depth(from_mask(cutout)[0], *picture_size, depth_range)
        flow = still_flow(
            known, camera, clip, picture_size=picture_size, same_unit=same_unit, progress=node_progress()
        )
        first_frame = to_image(cover(picture, clip.width, clip.height))
        note = "" if known is None else f"Depth read as {known.kind}."
        if known is not None and known.kind == "floor and wall":
            note += " Paint the subject in `cutout`, or give depth."
        return flow_result(flow, first_frame, note=note)


NODES = [FlowFromStill]
