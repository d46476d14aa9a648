import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynavid_core.camera.files import read_camera
from dynavid_core.camera.moves import parse_move
from support import camera_files
from support.camera_files import C2W, save


def test_a_move_is_adjusted_saved_and_loaded_again(comfy):
    graph = comfy.graph()
    move = graph.add("PluckerCamera", move="orbit:180", lens_mm=50, subject_distance=2)
    adjusted = graph.add("DynaVidAdjustCamera", camera=move, start=50, end=0, add_move="roll:10")
    saved = graph.add("DynaVidSaveCamera", camera=adjusted, format="RealEstate10K text", length=17, fps=12)
    result = graph.run()
    assert result.text(move) == "Turns 180°, travels 200% of the distance to its subject, 50 mm."
    (file,) = result.files(saved)
    wanted = parse_move("subject:2 orbit:-90 roll:10", 17, 12)
    assert_allclose(read_camera(file).relative().world_from_camera, wanted.world_from_camera, atol=1e-6)

    graph = comfy.graph()
    (loaded,) = graph.run(graph.add("PluckerCamera", file=comfy.upload(file))).values
    assert_allclose(loaded.times, wanted.times, atol=1e-6)


def test_a_file_shows_its_travel_and_is_scaled_unless_told_otherwise(comfy, tmp_path):
    graph = comfy.graph()
    node = graph.add("PluckerCamera", file=comfy.upload(save(tmp_path / "ü.txt", camera_files.realestate())))
    result = graph.run(node)
    assert_allclose(result.values[0].world_from_camera, C2W, atol=1e-6)
    assert "travels 40%" in result.text(node) and "it travels 2.52" in result.text(node)
    assert "instead of the move" in result.text(node)
    (camera,) = graph.run(node.set(subject_distance=4, lens_mm=72)).values
    assert camera.scaled_to(4).travel == pytest.approx(np.linalg.norm(C2W[-1, :3, 3] - C2W[0, :3, 3]))
    assert camera.pixel_intrinsics(100, 50)[0, 0] == 200


def test_a_changed_companion_file_is_read_again(comfy, tmp_path):
    name = comfy.upload(save(tmp_path / "images.txt", camera_files.colmap_images()), "solve")
    graph = comfy.graph()
    node = graph.add("PluckerCamera", file=name)
    assert "which is not beside it" in graph.run(node).text(node)
    assert graph.run(node).was_cached(node)
    comfy.upload(save(tmp_path / "cameras.txt", camera_files.COLMAP_CAMERAS), "solve")
    assert_allclose(graph.run(node).values[0].intrinsics[0], camera_files.LENS)


def test_keyframes_run_without_a_browser(comfy):
    graph = comfy.graph()
    node = graph.add("DynaVidCameraEditor")
    assert_allclose(graph.run(node).values[0].centres[-1], [3.2, 2, 0])
    assert "not valid JSON" in graph.refusal(node.set(keyframes="{"))


def test_the_live_view_reads_only_the_input_folder(comfy):
    save(comfy.base / "outside.txt", camera_files.realestate())
    assert "outside" in comfy.post("/dynavid/camera", {"move": "", "file": "../outside.txt"}).json()["error"]
    assert comfy.post("/dynavid/camera", {"move": 3}).status_code == 400
