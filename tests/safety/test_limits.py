"""What is too large is refused before it is made, and what is cancelled or changed leaves nothing stale."""

import os
import subprocess
import sys

import pytest

from support.events import watch
from support.graph import Refused
from support.memory import own_bytes, peak_memory
from support.motion import steady_flow
from support.server import REPOSITORY

SPARE_BYTES = 2**30


def test_the_largest_size_that_the_widgets_allow_is_refused_before_it_is_allocated(pack):
    sized = {}
    for node_type, name, _, options in pack.inputs():
        if name in ("width", "height", "length", "frames") and "max" in options:
            sized.setdefault(node_type, {})[name] = options["max"]
    needs_model = {node_type for node_type, _, kind, _ in pack.inputs() if kind == "MODEL"}
    clips = {node_type: sizes for node_type, sizes in sized.items() if len(sizes) == 3}
    assert len(clips) > len(needs_model & set(clips))
    with peak_memory(pack.comfy, own_bytes(pack.comfy) + SPARE_BYTES):
        for node_type in set(clips) - needs_model:
            length = next(name for name in clips[node_type] if name in ("length", "frames"))
            graph, node = pack.build(node_type, **clips[node_type] | {length: 81})
            if "flow" in node.inputs:
                node.set(flow=graph.give(steady_flow(200, (1, 0))))
            assert "limit" in graph.refusal(), node_type
        graph = pack.comfy.graph()
        flow = graph.give(steady_flow(100, (1, 0)))
        assert "limit" in graph.refusal(graph.add("ReframeFlow", flow=flow, width=8192, height=8192))


def test_a_link_cannot_carry_a_value_past_its_widgets_range(pack):
    """ComfyUI checks only the values that are typed in."""
    numbers = [options for _, _, kind, options in pack.inputs() if kind in ("INT", "FLOAT")]
    assert all({"min", "max"} <= options.keys() for options in numbers)
    assert "steps" in pack.build("DynaVidMotionGen", {"steps": 10**9})[0].refusal()
    for value in (-1, float("nan"), "many"):
        assert "smooth_pixels" in pack.build("AdjustFlow", {"smooth_pixels": value})[0].refusal()
    assert "action" in pack.build("DynaVidPerformer", {"action": "../x"})[0].refusal()


@pytest.mark.parametrize(
    ("node_type", "widgets"),
    [("SaveFlow", {"format": "exr", "filename_prefix": "cancelled/flow"}), ("PreviewFlow", {})],
)
def test_cancel_leaves_no_file_and_a_server_that_works(comfy, node_type, widgets):
    def files():
        return {file for folder in (comfy.output, comfy.temp) for file in folder.rglob("*") if file.is_file()}

    before, graph = files(), comfy.graph()
    node = graph.add(node_type, flow=graph.give(steady_flow(4000, (1, 0), 32, 32)), **widgets)
    assert "execution_interrupted" in dict(watch(comfy, graph.prompt, cancel=node))
    assert files() == before
    assert not list(comfy.output.rglob(".partial*"))
    node.set(flow=graph.give(steady_flow(3, (1, 0))))
    assert all(file.is_file() for file in graph.run().files(node)) and files() > before


def test_a_changed_file_is_read_again_even_with_its_size_and_date_kept(pack, file_input, inside):
    node_type, name, file, write = file_input
    write(path := inside / file)
    graph, node = pack.build(node_type, **{name: f"{inside.name}/{file}"})
    graph.run()
    assert graph.run().was_cached(node)
    status = path.stat()
    path.write_bytes(b"?" * status.st_size)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(Refused, match=file):
        graph.run()


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_damaged_files_end_in_a_result_or_a_clear_error():
    script = [sys.executable, REPOSITORY / "scripts" / "damage_files.py", "--cases", "12"]
    run = subprocess.run(script, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
