"""How well frames followed a flow, and the best of several attempts."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from comfy_api.latest import io

from dynavid_core.clip import TIME_STRIDE
from dynavid_core.errors import DynaVidError

from .flow_common import estimator_for, number
from .host.images import from_image, from_mask, to_image
from .host.preview import preview
from .host.progress import node_progress
from .motion import MotionWire, as_flow
from .sockets import FLOW_CATEGORY, FlowIO

if TYPE_CHECKING:
    from dynavid_core.flow.score import MotionScore as Result

_FLOW = FlowIO.Input("flow", tooltip="The motion that was asked for.")
_OPTIONS = [
    number(
        "fps", 0, 0, 1000, 1,
        "The frames' rate, in frames a second: connect stage 2's. 0 matches them to the flow one for one.",
    ),
    io.Mask.Input("mask", optional=True, tooltip="Score only what is white, such as the subject."),
    io.Custom("OPTICAL_FLOW").Input(
        "raft", optional=True, tooltip="From Load Optical Flow Model. Better on fast limbs, and much slower."
    ),
]  # fmt: skip


def _score(
    frames: torch.Tensor, flow: MotionWire, fps: float, mask: torch.Tensor | None, raft: Any
) -> "Result":
    from dynavid_core.flow.score import score_motion

    # Trimming to 4n+1 frames explains a small difference. A larger one may be another rate.
    if not fps and not 0 <= flow.clip.frames - len(frames) < TIME_STRIDE:
        raise DynaVidError(
            f"There are {len(frames)} frames, but the flow is {flow.clip}. Set fps to the frames' own rate, "
            "so that the two can be matched in time."
        )
    masks = None if mask is None else from_mask(mask)
    estimator = estimator_for(raft, "medium")
    return score_motion(from_image(frames), as_flow(flow), fps, masks, estimator, node_progress())


class MotionScore(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MotionScore",
            display_name="Motion Score",
            category=FLOW_CATEGORY,
            description="Says how well a video followed a flow, and shows where and when it strayed.",
            search_aliases=["end-point error", "epe", "compare motion", "evaluate video"],
            inputs=[io.Image.Input("frames", tooltip="The video to judge."), _FLOW, *_OPTIONS],
            outputs=[
                io.Float.Output("score", tooltip="1 is exact, and 0 is frozen or backwards."),
                io.Float.Output("error_px", tooltip="Mean end-point error, in the flow's pixels per frame."),
                io.Float.Output("direction", tooltip="1 is along the flow, and -1 against it."),
                io.Image.Output("error_map", tooltip="One picture for each step between two frames."),
                io.Image.Output("curve", tooltip="A chart of the error over time."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        frames: torch.Tensor,
        flow: MotionWire,
        fps: float,
        mask: torch.Tensor | None = None,
        raft: Any = None,
    ) -> io.NodeOutput:
        from dynavid_core.flow.score_pictures import draw_curve, error_maps, review

        result = _score(frames, flow, fps, mask, raft)
        return io.NodeOutput(
            result.score,
            result.figures["error_px"],
            float(np.nan_to_num(result.figures["direction"])),
            to_image(np.stack([*error_maps(result)])),
            to_image(draw_curve(result)),
            # `dynavid batch` reads the figures from the history.
            ui=preview(review(result), result.fps, result.summarise())
            | {"motion_score": [result.describe()]},
        )


class PickBestMotion(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        take = io.Image.Input("take", tooltip="One attempt's frames.")
        return io.Schema(
            node_id="PickBestMotion",
            display_name="Pick Best Motion",
            category=FLOW_CATEGORY,
            description="Of several attempts at one flow, passes on the one that followed it best.",
            search_aliases=["best seed", "best of n", "rank videos"],
            inputs=[
                _FLOW,
                io.Autogrow.Input(
                    "takes",
                    template=io.Autogrow.TemplatePrefix(take, prefix="take", min=1, max=16),
                    tooltip="The attempts, such as one for each seed.",
                ),
                *_OPTIONS,
            ],
            outputs=[
                io.Image.Output("frames"),
                io.Int.Output("take", tooltip="The number of the winner's input."),
                io.Float.Output("score", tooltip="1 is exact, and 0 is frozen or backwards."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        flow: MotionWire,
        takes: dict[str, torch.Tensor],
        fps: float,
        mask: torch.Tensor | None = None,
        raft: Any = None,
    ) -> io.NodeOutput:
        scores = {name: _score(frames, flow, fps, mask, raft).score for name, frames in takes.items()}
        ranking = sorted(scores, key=lambda name: -scores[name])
        best, text = ranking[0], "\n".join(f"{name}: {scores[name]:.2f}" for name in ranking)
        shown = preview(from_image(takes[best]), fps or flow.clip.fps, text)
        return io.NodeOutput(takes[best], int(best.removeprefix("take")), scores[best], ui=shown)


NODES = [MotionScore, PickBestMotion]
