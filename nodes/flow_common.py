"""What the flow nodes have in common: their number widgets, their estimator and their result."""

from typing import Any

import comfy.model_management
from comfy_api.latest import io

from dynavid_core.flow.estimate import Dis, Estimator, Quality, Raft
from dynavid_core.flow.field import Flow
from dynavid_core.flow.measure import summarise

from .host.preview import preview
from .motion import to_wire

# RAFT's cost volume and features at its largest working size.
_RAFT_BYTES = 3 * 2**30


def number(name: str, default: float, low: float, high: float, step: float, tooltip: str) -> io.Float.Input:
    """A widget that keeps every digit typed, as a rate of 23.976 needs."""
    return io.Float.Input(name, default=default, min=low, max=high, step=step, round=False, tooltip=tooltip)


def estimator_for(model: Any, quality: Quality) -> Estimator:
    """RAFT if core's OPTICAL_FLOW model is given, or else DIS."""
    if model is None:
        return Dis(quality)
    comfy.model_management.load_models_gpu([model], memory_required=_RAFT_BYTES, force_full_load=True)
    return Raft(model.model)


def flow_result(flow: Flow, *other_outputs: object, note: str = "") -> io.NodeOutput:
    """The wire, and the flow's size and speed as text in the node."""
    return io.NodeOutput(to_wire(flow), *other_outputs, ui=preview(text=f"{summarise(flow)} {note}".strip()))
