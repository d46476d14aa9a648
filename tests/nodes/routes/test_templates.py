"""The public-model templates, run whole at a small size on random weights of their own architectures."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from dynavid_core.video import write_video
from support.server import REPOSITORY

STAND_INS = {
    "wan2.2_vae.safetensors": "TestSmallWan22Vae",
    "umt5_xxl_fp8_e4m3fn_scaled.safetensors": "TestSmallUmt5",
    "clip_vision_h.safetensors": "TestSmallClipVision",
    "moge_2_vitl_normal_fp16.safetensors": "TestSmallMoge",
}
NOISE = gaussian_filter(np.random.default_rng(0).normal(size=(64, 128, 3)), (2, 2, 0), mode="wrap")
PHOTO = np.uint8(np.clip(128 + 400 * NOISE, 0, 255))
SWINGING_ARM = """HIERARCHY
ROOT Shoulder {{ OFFSET 0 0 0 CHANNELS 3 Zrotation Xrotation Yrotation
JOINT Elbow {{ OFFSET 0 50 0 CHANNELS 3 Zrotation Xrotation Yrotation End Site {{ OFFSET 0 50 0 }} }} }}
MOTION
Frames: 2
Frame Time: 0.5
0 0 0 0 0 0
0 0 0 {0} {0} 0
"""


def write_move(comfy, graph, way, take):
    graph.find("PluckerCamera").set(move=f"orbit:{20 * way} subject:{4 + take}")


def upload_mocap(comfy, graph, way, take):
    (comfy.input / f"arm{take}.bvh").write_text(SWINGING_ARM.format(80 * way), encoding="utf-8")
    graph.find("DynaVidLoadScene").set(file=f"arm{take}.bvh")


def upload_clip(comfy, graph, way, take):
    write_video(comfy.input / f"pan{take}.mp4", (np.roll(PHOTO, 2 * way * t, axis=1) for t in range(13)), 24)
    graph.find("LoadVideo").set(file=f"pan{take}.mp4")


# How each is given a motion, the settings that shrink it, and its frames and rate then.
TEMPLATES = {
    "Orbit around a photo": (
        write_move,
        {"FlowFromStill": {"length": 9}, "FlowTimeToMove": {"width": 64}},
        (9, 24),
    ),
    "Mocap to video": (
        upload_mocap,
        {"DynaVidRenderScene": {"width": 128, "height": 64}, "FlowToVaceControl": {"width": 64}},
        (9, 16),
    ),
    "Copy motion from a clip": (upload_clip, {"FlowToWanMoveTracks": {"width": 64}}, (9, 16)),
    "Film a photo with any camera": (
        write_move,
        {"CameraToWanEmbedding": {"width": 64, "frames": 9}},
        (9, 16),
    ),
}


def put_in_random_weights(comfy, graph, name):
    """Supply exactly the files that the template offers to download, where it would put them."""
    workflow = json.loads((REPOSITORY / "workflows" / f"{name}.json").read_text(encoding="utf-8"))
    writer = comfy.graph()
    for node in workflow["nodes"]:
        for link in node["properties"].get("models", ()):
            assert link["url"].startswith("https://huggingface.co/")
            assert link["name"] in link["url"]
            if link["name"] in STAND_INS:
                graph.prompt[str(node["id"])] = {"class_type": STAND_INS[link["name"]], "inputs": {}}
            else:
                writer.add("TestWriteWeights", directory=link["directory"], name=link["name"])
    writer.run()


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_template_makes_an_mp4_that_changes_with_the_motion_alone(comfy, name):
    give_motion, settings, (frames, fps) = TEMPLATES[name]
    graph = comfy.graph(name)
    put_in_random_weights(comfy, graph, name)
    Image.fromarray(PHOTO).save(comfy.input / "template photo.png")
    for node in graph.prompt.values():
        node["inputs"] |= settings.get(node["class_type"], {})
        if node["class_type"] == "LoadImage":
            node["inputs"]["image"] = "template photo.png"
    sampler, saver = graph.find("KSampler").set(steps=3), graph.find("SaveVideo")

    videos = []
    for take, way in enumerate((1, 1, -1)):
        give_motion(comfy, graph, way, take)
        result = graph.run(graph.find("VAEDecode"))
        assert not result.was_cached(sampler)
        videos.append(result.values[0])
    saved, saved_fps = result.video(saver)
    assert result.files(saver)[0].suffix == ".mp4"
    assert (saved.shape, saved_fps) == ((frames, 32, 64, 3), fps)
    first, again, reverse = videos
    assert (reverse - first).abs().mean() > max(10 * (again - first).abs().mean(), 1e-4)
