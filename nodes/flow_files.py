"""Flow to and from files."""

from pathlib import Path
from typing import Any

import torch
from comfy_api.latest import io

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.files import (
    FLOW_SUFFIXES,
    WRITTEN_FLOW_SUFFIXES,
    pass_advice,
    read_flow,
    write_flow,
)
from dynavid_core.flow.measure import check_against_frames
from dynavid_core.limits import MAX_FRAMES
from dynavid_core.sequence import files_from, files_of, numbered_like

from .flow_common import flow_result, number
from .host.files import file_input, fingerprint, input_path, output_path
from .host.images import from_image
from .host.preview import preview
from .host.progress import node_progress
from .motion import MotionWire, as_flow
from .sockets import FLOW_CATEGORY, FlowIO


def _files(path: Path, sequence: bool) -> list[Path]:
    found = files_from(path) if sequence and path.is_file() else files_of(path, FLOW_SUFFIXES)
    if links := [file.name for file in found if file.is_symlink()]:
        raise DynaVidError(
            f"{links[0]} is a link, which could lead out of ComfyUI's folders. Copy the file in."
        )
    return found


class LoadFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="LoadFlow",
            display_name="Load Flow",
            category=FLOW_CATEGORY,
            description="Reads flow from safetensors, .flo, NumPy or EXR, such as Blender's Vector pass.",
            search_aliases=["vector pass", "motion vectors", "exr", "flo"],
            inputs=[
                file_input(
                    "file", FLOW_SUFFIXES, folders=True, tooltip="A file, or a folder of numbered files."
                ),
                io.Boolean.Input(
                    "sequence",
                    default=False,
                    tooltip="Go on through the files that continue its numbering.",
                ),
                number(
                    "fps",
                    24,
                    0.01,
                    1000,
                    1,
                    "The frames a second that it was made at. A rate stored in the file wins.",
                ),
                io.Int.Input(
                    "max_length", default=0, min=0, max=MAX_FRAMES, tooltip="In frames. 0 reads all of it."
                ),
                io.String.Input(
                    "channels",
                    default="",
                    tooltip="Rightward and downward motion in pixels, with signs: "
                    "u,-v or forward.u,-forward.v. "
                    "Leave it empty for our files, .flo and Blender's Vector pass.",
                ),
                io.Image.Input(
                    "frames",
                    optional=True,
                    tooltip="The frames that the flow is of, to catch a flipped axis.",
                ),
            ],
            outputs=[FlowIO.Output("flow")],
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(cls, file: str | None = None, sequence: bool | None = None, **_: Any) -> object:
        return fingerprint(file, lambda path: () if sequence is False else numbered_like(path))

    @classmethod
    def execute(
        cls,
        file: str,
        sequence: bool,
        fps: float,
        max_length: int,
        channels: str,
        frames: torch.Tensor | None = None,
    ) -> io.NodeOutput:
        files = _files(input_path(file), sequence)
        flow = read_flow(
            files, fps=fps, channels=channels, max_frames=max_length or None, progress=node_progress()
        )
        notes = []
        if flow.clip.frames == 2 and not sequence and len(numbered_like(files[0])) > len(files):
            notes.append(
                "Other files are numbered like this one: turn `sequence` on to read on through them."
            )
        if files[0].suffix.lower() == ".exr":
            notes.append(pass_advice(flow))
        if frames is not None:
            notes.append(check_against_frames(flow, from_image(frames)))
        return flow_result(flow, note=" ".join(filter(None, notes)))


class SaveFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SaveFlow",
            display_name="Save Flow",
            category=FLOW_CATEGORY,
            description="Writes flow to the output folder.",
            inputs=[
                FlowIO.Input("flow", tooltip="The motion to save."),
                io.String.Input(
                    "filename_prefix", default="flow/DynaVid", tooltip="Within the output folder."
                ),
                io.Combo.Input(
                    "format",
                    options=[suffix[1:] for suffix in WRITTEN_FLOW_SUFFIXES],
                    tooltip="Only safetensors keeps depth and occlusion. "
                    "flo and exr write a file for each frame.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, flow: MotionWire, filename_prefix: str, format: str) -> io.NodeOutput:
        name = output_path(filename_prefix, "")
        path = name / f"flow.####.{format}" if format in ("flo", "exr") else Path(f"{name}.{format}")
        files = write_flow(path, as_flow(flow), node_progress())
        saved = files[0].name if files[0] == path else f"{len(files)} files in {name.name}/"
        return io.NodeOutput(ui=preview(text=f"Saved {saved}: {flow.clip}.", files=files))


NODES = [LoadFlow, SaveFlow]
