"""Measure the server's memory: over fifty prompts, over fifty large flows, and in the nodes at full size.

It takes a few minutes and 7 GB. Name any of `prompts`, `flows` and `nodes` to run only those.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dynavid_core.clip import Clip
from dynavid_core.model.spec import Header

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.memory import Peak, cpu_seconds, own_bytes, peak_memory
from support.random_models import save_random_mini
from support.server import running_comfy

FULL = Header(kind="motion").trained_clip
MEMORY_LIMIT = 10e9
RUNS, WARM_UP_RUNS = 50, 10


def fifty_prompts(comfy: Any, _: Peak) -> None:
    graph, held = comfy.graph("mini_camera"), []
    for seed in range(RUNS):
        graph.find("PluckerCamera").set(move=f"orbit:{seed}")
        for stage in ("DynaVidMotionGen", "FlowGuidedVideo"):
            graph.find(stage).set(seed=seed, steps=2, speed=("paper", "fast")[seed % 2])
        graph.run()
        held.append(own_bytes(comfy) / 1e6)
    print("mini_camera under --cache-classic, MB after every tenth prompt:", *map(round, held[9::10]))
    assert min(held[-10:]) - max(held[WARM_UP_RUNS : WARM_UP_RUNS + 10]) < 20


def fifty_flows(comfy: Any, peak: Peak) -> None:
    graph = comfy.graph()
    flow = _pan(graph, FULL)
    for speed in range(RUNS):
        _run(graph, flow.set(speed=speed))
    print(f"{RUNS} flows of {FULL} under the default cache: peak {peak.bytes / 1e9:.2f} GB")


def nodes_at_full_size(comfy: Any, peak: Peak) -> None:
    """The stage nodes run a tiny transformer and mini's VAE, so that what remains is the pack's own."""
    pixels = FULL.width * FULL.height * FULL.frames
    flow_bytes, picture_bytes = 8 * pixels, 12 * pixels
    size = {"width": FULL.width, "height": FULL.height, "frames": FULL.frames}
    save_random_mini(comfy.models("dynavid") / "wide", fps=FULL.fps, steps=1, cfg=1.0, **size)

    def measure(name: str, sources: list[Any], node: Any, input_bytes: int, output_bytes: int) -> None:
        _run(graph, *sources)
        peak.bytes = before = own_bytes(comfy)
        started = cpu_seconds(comfy)
        _run(graph, node)
        excess, allowed = peak.bytes - before - output_bytes, max(500e6, (input_bytes + output_bytes) / 4)
        print(
            f"{name}: {excess / 1e6:.0f} MB over its input and output ({allowed / 1e6:.0f} allowed), "
            f"{cpu_seconds(comfy) - started:.1f} s of CPU time"
        )

    graph = comfy.graph()
    # Compiling the kernels is not to be counted.
    _run(graph, graph.add("RGBToFlow", pictures=graph.add("FlowToRGB", flow=_pan(graph, Clip(64, 64, 5)))))

    graph = comfy.graph()
    flow = _pan(graph, FULL)
    _run(graph, flow)
    pictures = graph.add("FlowToRGB", flow=flow)
    measure("FlowToRGB", [], pictures, flow_bytes, picture_bytes)
    measure("RGBToFlow", [pictures], graph.add("RGBToFlow", pictures=pictures), picture_bytes, flow_bytes)

    graph = comfy.graph()
    mini = graph.add("DynaVidLoadMini", weights="dynavid/wide")
    text = graph.add("CLIPTextEncode", clip=mini[2], text="red")
    shared = {"positive": text, "negative": text, "vae": mini[3]}
    camera = graph.add("PluckerCamera")
    motion = graph.add("DynaVidMotionGen", model=mini[0], camera=camera, camera_branch=mini[4], **shared)
    measure("DynaVidMotionGen", [text, camera], motion, 0, 0)
    video = graph.add("FlowGuidedVideo", model=mini[1], flow=motion, flow_branch=mini[5], **shared)
    measure("FlowGuidedVideo, from stage 1", [motion], video, 0, picture_bytes)
    flow = _pan(graph, FULL)
    video.set(flow=flow)
    measure("FlowGuidedVideo, from a flow", [flow], video, flow_bytes, picture_bytes)


def _pan(graph: Any, clip: Clip) -> Any:
    return graph.add("TestPan", width=clip.width, height=clip.height, frames=clip.frames, speed=1)


def _run(graph: Any, *nodes: Any) -> None:
    """Run nodes without copying their values out of the server."""
    if nodes:
        graph.run(*(graph.add("TestAfter", value=0, after=node) for node in nodes))


CHECKS: dict[str, tuple[Callable[[Any, Peak], None], list[str]]] = {
    "prompts": (fifty_prompts, ["--cache-classic"]),
    "flows": (fifty_flows, []),
    "nodes": (nodes_at_full_size, ["--cache-classic"]),
}


def main() -> None:
    for name in sys.argv[1:] or CHECKS:
        check, options = CHECKS[name]
        with (
            tempfile.TemporaryDirectory() as base,
            running_comfy(Path(base), *options) as comfy,
            peak_memory(comfy, MEMORY_LIMIT) as peak,
        ):
            check(comfy, peak)


if __name__ == "__main__":
    main()
