"""A scene under a camera, as exact flow."""

from dataclasses import replace

from comfy_api.latest import io

from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.flow.measure import summarise
from dynavid_core.limits import MAX_FRAMES, MAX_SIDE
from dynavid_core.scene.passes import FLOW_PASSES
from dynavid_core.scene.render import render
from dynavid_core.scene.staging import (
    ENDLESS_SECONDS,
    ENVIRONMENTS,
    FRAMINGS,
    Framing,
    Staging,
    stage,
    whole_clip,
)
from dynavid_core.scene.summary import depth_pictures
from dynavid_core.scene.world import Scene

from .flow_common import number
from .host.images import to_image, to_mask
from .host.preview import preview
from .host.progress import node_progress
from .motion import to_wire
from .scenes import SceneIO
from .sockets import SCENE_CATEGORY, CameraIO, FlowIO


class RenderScene(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidRenderScene",
            display_name="Render Scene",
            category=SCENE_CATEGORY,
            description="Renders a scene's exact optical flow, with a mask, depth and a preview.",
            search_aliases=["mocap to flow", "3d to flow", "motion vectors", "depth pass"],
            inputs=[
                SceneIO.Input("scene", tooltip="From Load Scene or Mocap, or from Performer."),
                CameraIO.Input(
                    "camera",
                    optional=True,
                    tooltip="A move, stretched over the clip. Without one, the scene's own camera films, "
                    "or one that follows the subject.",
                ),
                io.Int.Input("width", default=1280, min=16, max=MAX_SIDE, step=16, tooltip="In pixels."),
                io.Int.Input("height", default=704, min=16, max=MAX_SIDE, step=16, tooltip="In pixels."),
                io.Int.Input(
                    "length",
                    default=0,
                    min=0,
                    max=MAX_FRAMES,
                    tooltip=f"In frames. 0 is the whole animation, up to {ENDLESS_SECONDS:g} seconds.",
                ),
                number("fps", 24, 0.01, 1000, 1, "Frames per second. Use the video model's own rate."),
                io.Combo.Input(
                    "framing",
                    options=list(FRAMINGS),
                    tooltip="follow walks with the subject. fixed stands back to see its whole path. world "
                    "uses the connected camera's own coordinates. auto is the scene's camera if it has one, "
                    "fixed under a connected camera, and otherwise follow.",
                ),
                number(
                    "view",
                    0,
                    -360,
                    360,
                    5,
                    "Degrees round the subject from the best view. Not for a file's own camera.",
                ),
                number(
                    "zoom",
                    1,
                    0.05,
                    20,
                    0.05,
                    "How much nearer to stand, as a factor. Not for a file's own camera.",
                ),
                io.Combo.Input(
                    "environment",
                    options=list(ENVIRONMENTS),
                    tooltip="Scenery round the subject, which gives a moving camera parallax. auto lays a "
                    "floor under a subject that has no scenery or camera of its own.",
                ),
                io.Int.Input(
                    "layout",
                    default=0,
                    min=0,
                    max=2**31 - 1,
                    advanced=True,
                    tooltip="Each number arranges the environment another way.",
                ),
            ],
            outputs=[
                FlowIO.Output("flow"),
                io.Mask.Output("mask", tooltip="The subject, in every frame."),
                io.Image.Output("depth", tooltip="Near is white, and the sky is black."),
                io.Image.Output("preview", tooltip="The scene, simply shaded."),
                CameraIO.Output("camera", tooltip="The camera that filmed it, in the scene's world."),
                io.Float.Output("fps"),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        scene: Scene,
        width: int,
        height: int,
        length: int,
        fps: float,
        framing: Framing,
        view: float,
        zoom: float,
        environment: str,
        layout: int,
        camera: CameraPath | None = None,
    ) -> io.NodeOutput:
        shown = replace(scene, duration=min(scene.duration or ENDLESS_SECONDS, ENDLESS_SECONDS))
        clip = whole_clip(shown, width, height, length or None, fps)
        replaces_own = scene.camera is not None and (camera is not None or framing != "auto")
        staged, camera = stage(scene, clip, camera, Staging(framing, view, zoom, environment, layout))
        passes = render(staged, camera, clip, [*FLOW_PASSES, "mask", "preview"], node_progress())
        flow = passes.as_flow(fps)
        notes = [summarise(flow), _coverage(scene, clip)]
        if replaces_own:
            notes.append("To film with the file's own camera, set framing to auto and connect no camera.")
        if not passes["mask"].any():
            notes.append("The subject is never in view. Try the framing follow, or another view.")
        return io.NodeOutput(
            to_wire(flow),
            to_mask(passes["mask"]),
            to_mask(depth_pictures(passes["depth"]))[..., None].expand(-1, -1, -1, 3),
            to_image(passes["preview"]),
            camera,
            fps,
            ui=preview(passes["preview"], fps, " ".join(filter(None, notes))),
        )


def _coverage(scene: Scene, clip: Clip) -> str:
    seconds = clip.times[-1]
    if not scene.duration or abs(seconds - scene.duration) <= 1 / clip.fps:
        return ""
    if seconds < scene.duration:
        return f"It shows {seconds:.2f} of the animation's {scene.duration:.2f} s."
    return f"The animation ends at {scene.duration:.2f} s and holds. Turn on loop to repeat it."


NODES = [RenderScene]
