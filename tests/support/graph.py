"""Graphs for the test server, written as Python.

    graph = comfy.graph()
    node = graph.add("FlowToRGB", flow=graph.give(my_flow))  # other widgets take their defaults
    result = graph.run(node[0])       # node[n] is output n; a bare node stands for output 0
    pictures, = result.values         # tensors and CameraPaths as they are; a motion wire as a Flow
    result.text(node), result.video(node), result.files(node), result.was_cached(node)
    assert "4n+1" in graph.refusal(node)

`run` may be called again after `node.set(name=value)`. Output nodes run without being named.
"""

import pickle
import uuid
from dataclasses import dataclass, field

import pytest


class Refused(Exception):
    """The server rejected the prompt, a node raised a DynaVidError, or the run was cancelled."""


@dataclass
class Node:
    id: str
    inputs: dict

    def __getitem__(self, output):
        return [self.id, output]

    def set(self, **inputs):
        """Change inputs. None removes one."""
        for name, value in inputs.items():
            if value is None:
                self.inputs.pop(name, None)
            else:
                self.inputs[name] = _link(value)
        return self


def _link(value):
    return value[0] if isinstance(value, Node) else value


class Graph:
    def __init__(self, comfy, prompt):
        self.comfy, self.prompt = comfy, prompt

    def add(self, node_type, /, **inputs):
        required = self.comfy.schema(node_type)["input"].get("required", {})
        defaults = {name: _default(*spec) for name, spec in required.items()}
        node = Node(str(max(map(int, self.prompt), default=0) + 1), {})
        self.prompt[node.id] = {"class_type": node_type, "inputs": node.inputs}
        return node.set(**(defaults | inputs))

    def find(self, type_or_title):
        """The one node with this type or title."""
        (found,) = (
            Node(key, node["inputs"])
            for key, node in self.prompt.items()
            if type_or_title in (node["class_type"], node.get("_meta", {}).get("title"))
        )
        return found

    def give(self, value):
        """A node that outputs any picklable value. A Flow becomes a motion wire."""
        path = self._scratch_file()
        path.write_bytes(pickle.dumps(value))
        return self.add("TestGive", path=str(path))

    def run(self, *outputs):
        paths = [self._scratch_file() for _ in outputs]
        takers = {
            f"take{n}": {"class_type": "TestTake", "inputs": {"value": _link(output), "path": str(path)}}
            for n, (output, path) in enumerate(zip(outputs, paths, strict=True))
        }
        result = self.comfy.wait(self.comfy.queue(self.prompt | takers))
        for path in paths:
            result.values.append(pickle.loads(path.read_bytes()))
            path.unlink()
        return result

    def refusal(self, *outputs):
        """The message with which the run is refused. Any other outcome fails the test."""
        with pytest.raises(Refused) as refused:
            self.run(*outputs)
        return str(refused.value)

    def _scratch_file(self):
        return self.comfy.base / f"{uuid.uuid4().hex}.pickle"


def _default(kind, options=None):
    options = options or {}
    choices = kind if isinstance(kind, list) else options.get("options")
    return options.get("default", choices[0] if choices else "" if kind == "STRING" else None)


@dataclass
class Result:
    comfy: object
    shown: dict
    cached: set
    values: list = field(default_factory=list)

    def text(self, node):
        return "\n".join(self.shown[node.id]["text"])

    def files(self, node):
        """Paths of what the node saved or previewed."""
        entries = [entry for key in ("images", "files") for entry in self.shown[node.id].get(key, ())]
        return [self.comfy.base / e["type"] / e["subfolder"] / e["filename"] for e in entries]

    def video(self, node):
        """The node's video, as (uint8 frames, fps)."""
        from dynavid_core.video import read_video

        return read_video(self.files(node)[0])

    def was_cached(self, node):
        return node.id in self.cached
