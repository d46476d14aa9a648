"""The two templates that need no download, as a user runs them: with a file of their own."""

import numpy as np

from dynavid_core.pictures import write_image
from dynavid_core.video import write_video
from support.motion import sliding_frames, texture


def test_a_camera_move_on_a_still(comfy, tmp_path):
    write_image(tmp_path / "photo.jpg", texture(301, 203))
    graph = comfy.graph("still_camera")
    graph.find("Still").set(image=comfy.upload(tmp_path / "photo.jpg"))
    graph.find("FlowFromStill").set(width=208, height=120, length=17)
    frames, fps = graph.run().video(graph.find("SaveVideo"))
    assert (frames.shape, fps) == ((17, 120, 208, 3), 16)
    assert np.abs(frames[-1].astype(int) - frames[0]).mean() > 10


def test_motion_copied_from_a_clip(comfy, tmp_path):
    graph, videos = comfy.graph("mini_clip"), []
    graph.find("FlowGuidedVideo").set(steps=2, frames=5)
    for step in (3, -3):
        write_video(tmp_path / f"pan{step}.mp4", sliding_frames(12, (step, 0)), 25)
        graph.find("Clip to copy").set(file=comfy.upload(tmp_path / f"pan{step}.mp4"))
        videos.append(graph.run().video(graph.find("SaveVideo"))[0])
    assert len(videos[0]) == 5
    assert not np.array_equal(*videos)
