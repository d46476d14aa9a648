"""A workflow in API format, and the inputs of it that a column can name."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter

from ..errors import DynaVidError
from ..tables import read_utf8

MAX_WORKFLOW_BYTES = 16 * 2**20

_EXPORT = "In ComfyUI, save it with File > Export (API)."
_KIND_OF_VALUE = {bool: "BOOLEAN", int: "FLOAT", float: "FLOAT", str: "STRING"}


class _Meta(BaseModel):
    title: str = ""


class _Node(BaseModel):
    class_type: str
    inputs: dict[str, Any]
    meta: _Meta = Field(_Meta(), alias="_meta")


@dataclass(frozen=True)
class Widget:
    """An input that is typed in rather than linked. `options` are the server's: min, max, choices."""

    node: str
    name: str
    label: str = field(compare=False)
    kind: str = field(compare=False)
    options: dict[str, Any] = field(compare=False)

    @property
    def choices(self) -> list[Any]:
        listed = self.options.get("options", [])
        return [choice["key"] if isinstance(choice, dict) else choice for choice in listed]

    @property
    def default(self) -> Any:
        return self.options.get("default", next(iter(self.choices), None))

    @property
    def takes_upload(self) -> bool:
        return any(key.endswith("_upload") and value for key, value in self.options.items())


def read_graph(path: Path) -> dict[str, Any]:
    text = read_utf8(path, MAX_WORKFLOW_BYTES)
    graph = None
    try:
        graph = json.loads(text)
        TypeAdapter(dict[str, _Node]).validate_json(text)
    except (ValueError, RecursionError):
        if isinstance(graph, dict) and isinstance(graph.get("nodes"), list):
            twin = path.parent / "api" / path.name
            remedy = f"Use {twin}." if twin.is_file() else _EXPORT
            raise DynaVidError(f"{path.name} is in the editor's format, not the API's. {remedy}") from None
        raise DynaVidError(f"{path.name} is not a workflow in API format. {_EXPORT}") from None
    return graph


def plain_name(name: str) -> str:
    """Case, accents and the marks between words do not tell columns apart."""
    return re.sub(r"[\s_\-\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())


class Workflow:
    def __init__(self, graph: dict[str, Any], schemas: dict[str, Any]) -> None:
        """`schemas` holds the server's /object_info for each type in the graph, or None."""
        if missing := sorted(kind for kind, schema in schemas.items() if schema is None):
            raise DynaVidError(f"The server has no node {', '.join(missing)}. Install its pack there.")
        self.graph = graph
        self.outputs = [key for key in graph if schemas[graph[key]["class_type"]].get("output_node")]
        if not self.outputs:
            raise DynaVidError("The workflow has no output. Add a node such as Save Video.")
        self.titles: dict[str, str] = {}
        self.widgets: list[Widget] = []
        # By title first; by type, id or input only where no title claims the heading.
        by_title: dict[str, list[Widget]] = defaultdict(list)
        otherwise: dict[str, list[Widget]] = defaultdict(list)
        self._by_input: dict[str, list[Widget]] = defaultdict(list)
        for key in self._needed():
            node, schema = graph[key], schemas[graph[key]["class_type"]]
            title = node.get("_meta", {}).get("title") or schema.get("display_name") or node["class_type"]
            self.titles[key] = title
            for widget in _widgets(key, title, node["inputs"], schema):
                self.widgets.append(widget)
                by_title[plain_name(title)].append(widget)
                by_title[plain_name(widget.label)].append(widget)
                self._by_input[plain_name(widget.name)].append(widget)
                for alias in (key, node["class_type"]):
                    otherwise[plain_name(f"{alias}.{widget.name}")].append(widget)
        self._named = otherwise | by_title

    def knows(self, column: str) -> bool:
        return plain_name(column) in self._named or plain_name(column) in self._by_input

    def targets(self, column: str) -> list[Widget]:
        """What a heading sets: Title, Title.input, or the bare name of an input."""
        named = self._named.get(plain_name(column), [])
        found = named if len(named) == 1 else self._by_input.get(plain_name(column), named)
        if len(found) == 1 or (found is not named and _go_together(found)):
            return found
        if found:
            options = ", ".join(self.heading(widget) for widget in found)
            raise DynaVidError(f"Column {column!r} could mean several inputs. Use one of {options}.")
        spellings = {plain_name(name): name for w in self.widgets for name in (w.name, self.heading(w))}
        spellings |= {plain_name(title): title for title in self.titles.values() if self.knows(title)}
        near = [
            f"Did you mean {spellings[n]!r}? " for n in get_close_matches(plain_name(column), spellings, 1)
        ]
        raise DynaVidError(
            f"Column {column[:80]!r} names no input that is free to set and leads to an output. "
            f"{''.join(near)}Leave out the shot list to see the columns, "
            "or start a heading with # to keep it as a note."
        )

    def heading(self, widget: Widget) -> str:
        """The plainest heading that means this input alone."""
        alone = len(self._named[plain_name(widget.label)]) == 1
        return widget.label if alone else f"{widget.node}.{widget.name}"

    def filled(self, values: dict[Widget, Any]) -> dict[str, Any]:
        graph = {key: node | {"inputs": dict(node["inputs"])} for key, node in self.graph.items()}
        for widget, value in values.items():
            graph[widget.node]["inputs"][widget.name] = value
        return graph

    def _needed(self) -> list[str]:
        """The nodes that an output depends on. The server ignores the rest."""
        needed, waiting = set(), list(self.outputs)
        while waiting:
            if (key := waiting.pop()) not in self.graph:
                raise DynaVidError(f"The workflow links to node {key}, which it does not hold. {_EXPORT}")
            if key not in needed:
                needed.add(key)
                links = self.graph[key]["inputs"].values()
                waiting += [str(link[0]) for link in links if isinstance(link, list) and len(link) == 2]
        return [key for key in self.graph if key in needed]


def _go_together(widgets: list[Widget]) -> bool:
    """One seed or speed for every stage is meant. One text for both prompts, or one file for all, is not."""
    return all(w.kind != "STRING" and not w.takes_upload and w.choices == widgets[0].choices for w in widgets)


def _widgets(key: str, title: str, inputs: dict[str, Any], schema: dict[str, Any]) -> Iterator[Widget]:
    declared = schema["input"].get("required", {}) | schema["input"].get("optional", {})
    # The inputs that a dynamic list adds are known only from the graph.
    added = {name: [_KIND_OF_VALUE.get(type(inputs[name]))] for name in inputs if "." in name}
    for name, (kind, *rest) in (declared | added).items():
        options = rest[0] if rest else {}
        if isinstance(kind, list):
            kind, options = "COMBO", options | {"options": kind}
        elif kind == "COMFY_DYNAMICCOMBO_V3":
            kind = "COMBO"
        if kind in ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO") and not isinstance(inputs.get(name), list):
            yield Widget(key, name, f"{title}.{name}", kind, options)
