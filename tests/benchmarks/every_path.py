"""CPU time and peak memory of every node, on a real ComfyUI server, and of every `dynavid` command.

Name cases, or the starts of their names, to run only those: `AdjustFlow "flow clip"`. It needs 10 GB.
The exit status is 1 if a case outgrows its work, or a node needs too much memory at full size.
System time is mostly the first touch of new memory, which on a virtual machine varies several-fold.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import psutil

from dynavid_core.camera.files import write_camera
from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.flow.chain import track_points
from dynavid_core.flow.edit import trim
from dynavid_core.flow.files import write_flow
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.pictures import write_image
from dynavid_core.scene.actions import ACTIONS
from dynavid_core.scene.passes import FLOW_PASSES
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene
from dynavid_core.scene.staging import ENVIRONMENTS, Staging, stage
from dynavid_core.video import write_video

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.memory import own_bytes, peak_memory
from support.scene_files import bvh_text
from support.server import running_comfy

# The first size also takes the cost of imports and of compiling. Lengths are 4n+1.
SIZES = {
    "first": Clip(128, 96, 9),
    "small": Clip(320, 176, 121),
    "long": Clip(320, 176, 1209),
    "full": Clip(1280, 704, 121),
    "huge": Clip(1280, 704, 1210),
}
# Ten times the frames may cost this many times as much. A small case may reuse memory that was freed.
GROWTH_LIMIT, NOISE_S, NOISE_MB = 14, 0.05, 50
MEMORY_LIMIT = 12e9
# These run at mini's own size, once.
ON_MINI = ("DynaVidMotionGen", "FlowGuidedVideo", "demo", "generate")
# Only these run at the huge size, where a flow would be 8.7 GB.
STREAMING = ("inspect clip", "flow shrunk")

COMMANDS = {
    "flow scene": "flow {action} --camera {move} --size {size} --frames {frames} -o {out}/a.safetensors",
    "flow still": "flow still.png --depth depth.npy --camera {move} --frames {frames} -o {out}/a.mp4",
    "flow tracks": "flow still.png --tracks tracks.npy -o {out}/a.npy",
    "flow clip": "flow clip.mp4 --quality fast -o {out}/a.mp4",
    "flow shrunk": "flow clip.mp4 --quality fast --size 320x176 -o {out}/a.npy",
    "flow exr": "flow exr --fps 16 --source-fps 24 -o {out}/a.flo",
    "flow vace": "flow flow.safetensors --colors vace -o {out}/",
    "inspect flow": "inspect flow.safetensors",
    "inspect clip": "inspect clip.mp4",
    "score": "score clip.mp4 --flow flow.safetensors --error-map {out}/a.mp4",
    "batch": "batch workflow.json shots.csv --server {url} -o {out}",
    "demo": "demo -o {out}/a.mp4",
    "generate": "generate --prompt run --flow flow.safetensors --frames 5 -o {out}/a.mp4",
}


def node_cases(graph, clip, shot):
    """The inputs of each case, whose name starts with its node's. Sources run before the clock starts."""
    add = graph.add
    area = {"width": clip.width, "height": clip.height}
    # Models take multiples of 32.
    size = {"width": clip.width // 32 * 32, "height": clip.height // 32 * 32, "frames": clip.frames}
    camera, scene = add("PluckerCamera", move=shot.move), add("DynaVidPerformer", action=shot.action)
    filming = {"scene": scene, "camera": camera, "length": clip.frames, "environment": shot.setting, **area}
    rendered = add("DynaVidRenderScene", framing="follow", layout=shot.seed, **filming)
    flow, mask, depth, frames = (rendered[output] for output in range(4))
    still, video = add("ImageFromBatch", image=frames), add("LoadVideo", file="clip.mp4")
    at_12, at_16 = (add("RetimeFlow", flow=flow, speed=0, fps=fps) for fps in (12, 16))
    tracks = add("FlowToWanMoveTracks", flow=at_16, start_image=still, **size)
    mini = add("DynaVidLoadMini")
    text = add("CLIPTextEncode", clip=mini[2], text="a red figure runs")
    sampling = {"positive": text, "negative": text, "vae": mini[3]}
    stage_1, stage_2 = ({"model": mini[stage], "vae": mini[3]} for stage in (0, 1))
    latent = add("DynaVidApplyBranch", branch=mini[4], camera=camera, **stage_1, **size)[1]
    motion = add("DynaVidMotionGen", model=mini[0], **sampling)
    return {
        "PluckerCamera": {"file": "camera.txt"},
        "DynaVidCameraEditor": {},
        "DynaVidAdjustCamera": {"camera": add("PluckerCamera", file="camera.txt"), "steady": 10},
        "DynaVidSaveCamera": {"camera": camera, "length": clip.frames},
        "DynaVidLoadScene": {"file": "take.bvh"},
        "DynaVidPerformer": {"action": shot.action, "body": 1},
        "DynaVidAddToScene": {"scene": scene, "addition": scene},
        "DynaVidRenderScene": {"framing": "follow", "layout": shot.seed + 1, **filming},
        "FlowFromStill": {"image": still, "depth": depth, "camera": camera, "length": clip.frames},
        "FlowFromVideo": {"video": video, "duration": 0},
        "FlowFromVideo fast": {"video": frames, "duration": 0, "quality": "fast"},
        "FlowFromTracks": {"tracks": tracks, "mask": mask, **area},
        "LoadFlow": {"file": "flow.safetensors", "frames": frames},
        "LoadFlow exr": {"file": "exr/"},
        "SaveFlow": {"flow": flow},
        "SaveFlow exr": {"flow": flow, "format": "exr"},
        "PreviewFlow": {"flow": flow},
        "PreviewFlow still": {"flow": flow, "still": still},
        "FlowToRGB": {"flow": flow, "auto_scale": True},
        "RGBToFlow": {"pictures": frames},
        "ReframeFlow": {"flow": flow, "width": clip.width * 2 // 3, "mirror": "horizontal"},
        "RetimeFlow": {"flow": flow, "fps": 16},
        "AdjustFlow": {"flow": flow, "gain": 2, "mask": mask, "add_noise": True},
        "AdjustFlow smooth": {"flow": flow, "smooth_pixels": 4, "smooth_frames": clip.frames / 40},
        "CombineFlows": {"first": flow, "second": flow, "mask": mask},
        "CombineFlows after": {"first": flow, "second": flow, "mode": "after"},
        "SplitFlow": {"flow": flow},
        "ReplaceFlowCamera": {"flow": flow, "camera": add("PluckerCamera", move="pan:20")},
        "MotionScore": {"flow": flow, "frames": frames},
        "PickBestMotion": {"flow": flow, "takes.take0": frames},
        "FlowToVaceControl": {"flow": at_16, **size},
        "FlowToWanMoveTracks": {"flow": at_16, "start_image": still, "points": 1000, **size},
        "CameraToWanEmbedding": {"camera": camera, **size},
        "FlowTimeToMove": {"flow": at_12, "start_image": still, **stage_2, **size},
        "DynaVidLoadMini": {"weights": "dynavid/copy"},
        "DynaVidLoadBranch": {"branch_name": "flow_branch.safetensors"},
        "DynaVidModelSettings": {"model": mini[0], "original": "diffusion_models/motion.safetensors"},
        "DynaVidApplyBranch": {"branch": mini[5], "flow": at_12, **stage_2, **size},
        "DynaVidLatentToFlow": {"latent": latent, **stage_1},
        "DynaVidMotionGen": {"model": mini[0], "camera": camera, "camera_branch": mini[4], **sampling},
        "FlowGuidedVideo": {"model": mini[1], "flow": motion, "flow_branch": mini[5], **sampling},
    }


def write_inputs(comfy, clip, shot):
    folder = comfy.input
    shutil.rmtree(folder)
    staging = Staging("follow", environment=shot.setting, seed=shot.seed)
    scene, camera = stage(load_scene(shot.action), clip, parse_move(shot.move), staging)
    passes = render(scene, camera, clip, [*FLOW_PASSES, "preview"])
    flow = passes.as_flow(clip.fps)
    write_flow(folder / "flow.safetensors", flow)
    write_video(folder / "clip.mp4", passes.preview, clip.fps)
    write_image(folder / "still.png", passes.preview[0])
    write_camera(folder / "camera.txt", camera)
    np.save(folder / "depth.npy", flow.depth[0])
    starts = np.random.default_rng(shot.seed).uniform(0.3, 0.7, (8, 2)) * (clip.width, clip.height)
    np.save(folder / "tracks.npy", track_points(flow, starts)[0])
    (first,) = write_flow(folder / "exr" / "0.exr", trim(flow, 2))
    for t in range(1, clip.frames - 1):
        os.link(first, first.with_stem(str(t)))
    (folder / "take.bvh").write_text(bvh_text(shot.action, fps=clip.frames))
    graph = comfy.graph()
    graph.add("DynaVidSaveCamera", camera=graph.add("PluckerCamera"))
    (folder / "workflow.json").write_text(json.dumps(graph.prompt))
    (folder / "shots.csv").write_text("move\n" + "".join(f"pan:{n}\n" for n in range(clip.frames // 40 + 1)))


def repeat_video(path, times):
    once = path.rename(path.with_stem("once"))
    with av.open(once) as source, av.open(path, "w") as target:
        original = source.streams.video[0]
        copy = target.add_stream_from_template(original)
        for turn in range(times):
            source.seek(0)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts += turn * original.duration
                    packet.dts += turn * original.duration
                    packet.stream = copy
                    target.mux(packet)


def time_node(graph, peak, node_type, inputs):
    """(user s, system s, MB added at the peak, MB of those that are not output, and how many may be)."""
    comfy, sources = graph.comfy, dict(graph.prompt)

    def weigh(links):
        return sum(graph.run(*(graph.add("TestCacheWeight", value=link) for link in links)).values)

    input_bytes = weigh(link for link in inputs.values() if not isinstance(link, str | int | float))
    node = graph.add(node_type, **inputs)
    outputs = [node[n] for n in range(len(comfy.schema(node_type)["output"]))]
    peak.bytes = before = own_bytes(comfy)
    server = psutil.Process(comfy.process.pid)
    started = server.cpu_times()[:2]
    output_bytes = weigh(outputs)
    seconds, after = np.subtract(server.cpu_times()[:2], started), own_bytes(comfy)
    graph.prompt = sources
    # An output that shares its memory weighs more than it adds.
    output_bytes, added = max(min(output_bytes, after - before), 0), max(peak.bytes, after) - before
    return *seconds, added / 1e6, (added - output_bytes) / 1e6, max(500, (input_bytes + output_bytes) / 4e6)


def time_command(comfy, clip, shot, template):
    """(user s, system s, MB at the peak), start-up included."""
    with tempfile.TemporaryDirectory() as out:
        names = {"size": f"{clip.width}x{clip.height}", "frames": clip.frames, "url": comfy.url, "out": out}
        words = [word.format(**names, **vars(shot)) for word in template.split()]
        started, peak = os.times()[2:4], 0
        program = Path(sys.executable).with_name("dynavid")
        process = subprocess.Popen([program, *words], cwd=comfy.input, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, own_bytes(SimpleNamespace(process=process)))
            time.sleep(0.02)
    assert process.returncode == 0, words
    return *np.subtract(os.times()[2:4], started), peak / 1e6


def measure(comfy, peak, size, shot, chosen):
    """Yield (case, figures) at one size."""
    clip, graph = SIZES[size], comfy.graph()

    def wanted(case):
        fits = size in ("first", "small") if case in ON_MINI else size != "huge" or case in STREAMING
        return fits and case.startswith(chosen)

    write_inputs(comfy, SIZES["full"] if size == "huge" else clip, shot)
    if size == "huge":
        repeat_video(comfy.input / "clip.mp4", 10)
    for case in filter(wanted, COMMANDS):
        yield case, time_command(comfy, clip, shot, COMMANDS[case])
    graph.run(graph.add("TestFreeze"))
    cases = node_cases(graph, clip, shot)
    ours = {name for name, node in comfy.get("/object_info").items() if "DynaVid" in node["python_module"]}
    assert ours <= set(cases), f"These nodes have no case: {ours - set(cases)}"
    for case in filter(wanted, cases):
        yield case, time_node(graph, peak, case.split()[0], cases[case])
    comfy.post("/free", {"free_memory": True})


def faults(case, by_size):
    for short, long in (("small", "long"), ("full", "huge")):
        for what, column, noise in (("user time", 0, NOISE_S), ("memory", 2, NOISE_MB)):
            if {short, long} <= set(by_size):
                before, after = by_size[short][column], by_size[long][column]
                if after > GROWTH_LIMIT * (before + noise):
                    yield f"{case}: ten times the frames take its {what} from {before:.3g} to {after:.3g}."
    scratch = by_size.get("full", ())[3:]
    if scratch and scratch[0] > scratch[1]:
        yield f"{case}: {scratch[0]:.0f} MB over its input and output at full size; {scratch[1]:.0f} allowed."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[""])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--seed", type=int, default=0, help="Chooses the action, the setting and the move.")
    options = parser.parse_args()
    random, results = np.random.default_rng(options.seed), {}
    action, setting = (str(random.choice(list(names))) for names in (ACTIONS, ENVIRONMENTS[3:]))
    move = f"orbit:{random.integers(20, 60)}+shake:0.3"
    shot = SimpleNamespace(seed=options.seed, action=action, setting=setting, move=move)
    print(f"{action} in the {setting}, under {move}\n{'':30}  user s system s   peak MB not output  allowed")
    with (
        tempfile.TemporaryDirectory() as base,
        running_comfy(Path(base), "--cache-classic") as comfy,
        peak_memory(comfy, MEMORY_LIMIT) as peak,
    ):
        for folder in ("dynavid/copy", "model_patches", "diffusion_models"):
            shutil.copytree(WEIGHTS_FOLDER, comfy.models(folder), dirs_exist_ok=True)
        for size in options.sizes:
            for case, figures in measure(comfy, peak, size, shot, tuple(options.cases)):
                results.setdefault(case, {})[size] = figures
                memory = "".join(f"{megabytes:10.0f}" for megabytes in figures[2:])
                print(f"{case:24}{size:6}{figures[0]:8.2f}{figures[1]:9.2f}{memory}", flush=True)
    found = [fault for case, by_size in results.items() for fault in faults(case, by_size)]
    sys.exit("\n".join(found if results else ["No case has such a name."]) or None)


if __name__ == "__main__":
    main()
