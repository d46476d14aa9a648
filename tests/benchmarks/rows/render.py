"""CPU time per 1280x704 frame: flow both ways and depth of 102k moving triangles, against 1-sample Cycles."""

import tempfile
import time
from pathlib import Path

import numpy as np

from dynavid_core.clip import Clip
from dynavid_core.scene.render import render_frames
from dynavid_core.scene.source import load_scene
from support.blender import cycles_passes, install_blender, run_blender

CLIP = Clip(1280, 704, 49)


def measure():
    install_blender()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_blender("time_cycles.py", folder, CLIP.frames)
        peer = float((folder / "seconds.txt").read_text(encoding="utf-8"))
        truth, _, depth = cycles_passes(folder / "passes.exr")
        scene = load_scene(folder / "scene.glb")

    seconds = []
    for _ in range(3):
        start = time.process_time()
        frames = render_frames(scene, scene.camera(CLIP.times), CLIP, ["flow", "backward", "depth"])
        (flow,) = [frame.flow for index, frame in enumerate(frames) if index == 2]
        seconds.append((time.process_time() - start) / CLIP.frames)
    error = np.percentile(np.linalg.norm(flow - truth, axis=2)[depth < 1e9], 99)
    assert error < 0.01, f"The two renderers drew different flow: {error} px apart."
    return min(seconds), peer
