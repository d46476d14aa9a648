"""CPU time for Fun Camera's rays at 121 frames of 1280x704, against ComfyUI's WanCameraEmbedding."""

import runpy
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.guides.fun_camera import camera_embedding, fitted_camera

CLIP = Clip(1280, 704, 121)
SERVE_SCRIPT = Path(__file__).resolve().parents[3] / "scripts" / "serve_comfyui.py"


def cores_node():
    sys.path.insert(0, str(runpy.run_path(str(SERVE_SCRIPT))["comfyui_folder"]()))
    from comfy.cli_args import args

    args.cpu = True
    from comfy_extras.nodes_camera_trajectory import WanCameraEmbedding

    return WanCameraEmbedding


def measure():
    node, sample = cores_node(), np.s_[..., ::97, ::101]
    start = time.process_time()
    theirs = node.execute("Pan Right", CLIP.width, CLIP.height, CLIP.frames, fx=0.5, fy=0.5 * 16 / 9)[0][0]
    peer = time.process_time() - start
    theirs = theirs[sample].numpy().copy()

    move, seconds = parse_move(f"truck:{1.5 * (CLIP.frames - 1) / CLIP.frames} lens:18"), []
    for _ in range(3):
        tracemalloc.start()
        start = time.process_time()
        ours = camera_embedding(fitted_camera(move, CLIP), CLIP)
        seconds.append(time.process_time() - start)
        peak = tracemalloc.get_traced_memory()[1] / ours.nbytes
        tracemalloc.stop()
        np.testing.assert_allclose(ours[sample], theirs, atol=1e-5)
        del ours
    assert peak <= 1.1, f"Memory peaked at {peak:.2f} times the output."
    return min(seconds), peer
