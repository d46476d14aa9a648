"""Scenes: loaded from glTF or BVH, made from an action, and put together."""

from comfy_api.latest import io

from dynavid_core.scene.actions import ACTIONS
from dynavid_core.scene.body import Look
from dynavid_core.scene.geometry import placement
from dynavid_core.scene.gltf import companion_files
from dynavid_core.scene.mocap import UP_AXES, Up
from dynavid_core.scene.performer import performer
from dynavid_core.scene.source import SCENE_SUFFIXES, load_scene
from dynavid_core.scene.summary import summarise
from dynavid_core.scene.timing import looped, retimed
from dynavid_core.scene.world import Ground, Scene

from .flow_common import number
from .host.files import file_input, fingerprint, input_path
from .host.preview import preview
from .sockets import SCENE_CATEGORY

SceneIO = io.Custom("DYNAVID_SCENE")
"""A bare `Scene`."""


def _timing_inputs() -> list[io.Input]:
    return [
        number("start", 0, 0, 100_000, 0.1, "Where the clip starts, in seconds of the animation."),
        number("speed", 1, 0.01, 100, 0.05, "Playback speed, as a factor. 0.5 is slow motion."),
    ]


def _body_inputs() -> list[io.Input]:
    return [
        number("girth", 1, 0.5, 3, 0.1, "The body's thickness, as a factor. 1 is slim; mini is best near 2."),
        io.Int.Input(
            "body",
            default=0,
            min=0,
            max=2**31 - 1,
            tooltip="Each number gives other proportions, and a performer its own style. "
            "0 is the average build.",
        ),
    ]


def _result(scene: Scene) -> io.NodeOutput:
    return io.NodeOutput(scene, ui=preview(text=summarise(scene)))


class LoadScene(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidLoadScene",
            display_name="Load Scene or Mocap",
            category=SCENE_CATEGORY,
            description="Reads a glTF scene, or puts a body on a BVH motion capture.",
            search_aliases=["bvh", "glb", "gltf", "motion capture", "mixamo", "blender"],
            inputs=[
                # Mixamo gives FBX. It is listed so that choosing one says how to convert it.
                file_input(
                    "file", (*SCENE_SUFFIXES, ".fbx"), tooltip="A .bvh, a .glb, or a .gltf with its .bin."
                ),
                *_timing_inputs(),
                io.Boolean.Input(
                    "loop", default=False, tooltip="Repeat the animation, carrying on from where it ends."
                ),
                *_body_inputs(),
                io.String.Input(
                    "animation",
                    default="",
                    tooltip="Which clip of a glTF: its name, or its number from 1. Empty is the first.",
                ),
                io.String.Input(
                    "camera_name",
                    default="",
                    advanced=True,
                    tooltip="Which camera of a glTF: its name, or its number from 1. "
                    "Empty prefers one that moves.",
                ),
                io.Combo.Input(
                    "up",
                    options=list(UP_AXES),
                    advanced=True,
                    tooltip="The axis that points up in a BVH. Set it if the figure lies on its side.",
                ),
            ],
            outputs=[SceneIO.Output("scene")],
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(cls, file: str | None = None, **_: object) -> object:
        return fingerprint(file, companion_files)

    @classmethod
    def execute(
        cls,
        file: str,
        start: float,
        speed: float,
        loop: bool,
        girth: float,
        body: int,
        animation: str,
        camera_name: str,
        up: Up,
    ) -> io.NodeOutput:
        look = Look(girth, seed=body or None)
        scene = load_scene(input_path(file), animation=animation, camera=camera_name, look=look, up=up)
        return _result(retimed(looped(scene) if loop else scene, start, speed))


class Performer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="DynaVidPerformer",
            display_name="Performer",
            category=SCENE_CATEGORY,
            description="A figure that repeats a built-in action, with no file to load.",
            search_aliases=["backflip", "cartwheel", "breakdance", "procedural character"],
            inputs=[
                io.Combo.Input("action", options=list(ACTIONS), default="backflip", tooltip="What it does."),
                *_timing_inputs(),
                io.Boolean.Input("in_place", default=False, tooltip="Stay on the spot, as on a treadmill."),
                *_body_inputs(),
            ],
            outputs=[SceneIO.Output("scene")],
        )

    @classmethod
    def execute(
        cls, action: str, start: float, speed: float, in_place: bool, girth: float, body: int
    ) -> io.NodeOutput:
        figure = performer(action, Look(girth, seed=body or None), in_place=in_place)
        return io.NodeOutput(retimed(Scene((figure,), Ground()), start, speed))


class AddToScene(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        unit = "in the scene's unit, which is metres for mocap and performers."
        return io.Schema(
            node_id="DynaVidAddToScene",
            display_name="Add to Scene",
            category=SCENE_CATEGORY,
            description="Places one scene in another: a second dancer, or a performer on your set.",
            search_aliases=["combine scenes", "merge scenes", "duet"],
            inputs=[
                SceneIO.Input("scene", tooltip="The scene that keeps its place and its camera."),
                SceneIO.Input("addition", tooltip="What to place in it."),
                number("x", 1.5, -1e6, 1e6, 0.1, f"To the right, {unit}"),
                number("y", 0, -1e6, 1e6, 0.1, f"Up, {unit}"),
                number("z", 0, -1e6, 1e6, 0.1, f"To the front, {unit}"),
                number("heading", 0, -360, 360, 5, "A turn to the addition's own left, in degrees."),
                number("scale", 1, 1e-4, 1e4, 0.1, "The addition's size, as a factor."),
            ],
            outputs=[SceneIO.Output("scene")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, scene: Scene, addition: Scene, x: float, y: float, z: float, heading: float, scale: float
    ) -> io.NodeOutput:
        return _result(scene.joined(addition, placement((x, y, z), heading, scale)))


NODES = [LoadScene, Performer, AddToScene]
