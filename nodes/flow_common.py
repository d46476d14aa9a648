"""What the flow nodes have in common: their number widgets, and their result."""

from comfy_api.latest import io

from dynavid_core.flow.field import Flow
from dynavid_core.flow.measure import summarise

from .host.preview import preview
from .motion import to_wire


def number(name: str, default: float, low: float, high: float, step: float, tooltip: str) -> io.Float.Input:
    """A widget that keeps every digit typed, as a rate of 23.976 needs."""
    return io.Float.Input(name, default=default, min=low, max=high, step=step, round=False, tooltip=tooltip)


def flow_result(flow: Flow, *other_outputs: object, note: str = "") -> io.NodeOutput:
    """The wire, and the flow's size and speed as text in the node."""
    return io.NodeOutput(to_wire(flow), *other_outputs, ui=preview(text=f"{summarise(flow)} {note}".strip()))
