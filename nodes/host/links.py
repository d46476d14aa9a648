"""ComfyUI checks what is typed into a widget, but not what reaches that widget by a link."""

from functools import wraps
from numbers import Real
from typing import Any

from comfy_api.latest import io

from dynavid_core.errors import DynaVidError


def with_links_checked(node: type[io.ComfyNode]) -> type[io.ComfyNode]:
    """Hold every widget's value to its schema, so that `execute` can rely on its range and choices."""
    execute = node.execute.__func__

    @wraps(execute)
    def checked(cls: type[io.ComfyNode], **inputs: Any) -> Any:
        for widget in cls.define_schema().inputs:
            if widget.id in inputs:
                inputs[widget.id] = _held(inputs[widget.id], widget)
        return execute(cls, **inputs)

    node.execute = classmethod(checked)
    return node


def _held(value: Any, widget: io.Input) -> Any:
    if isinstance(widget, io.Int.Input | io.Float.Input):
        whole = isinstance(widget, io.Int.Input)
        if isinstance(value, Real) and widget.min <= value <= widget.max and not (whole and value % 1):
            return int(value) if whole else float(value)  # type: ignore[call-overload]
        wanted = f"a {'whole ' * whole}number from {widget.min:,} to {widget.max:,}"
    elif isinstance(widget, io.Combo.Input) and "dynavid_upload" not in (widget.extra_dict or {}):
        if isinstance(value, str) and value in widget.options:
            return value
        wanted = f"one of {', '.join(widget.options)[:200] or 'the files in its list'}"
    elif isinstance(widget, io.Combo.Input | io.String.Input) and not isinstance(value, str):
        # A file's name is held inside ComfyUI's folders where it is opened.
        wanted = "text"
    else:
        return value
    raise DynaVidError(f"A link gives {widget.id} the value {value!r:.80}. Choose {wanted}.")
