"""Real files from other programs, against values from independent readers."""

import pytest
from numpy.testing import assert_allclose

from dynavid_core.scene.any_camera import describe_any_camera, read_any_camera


def test_every_camera_sample_gives_every_value(samples, expected):
    cameras = {name: values for name, values in expected.items() if "rot_summed_deg" in values}
    recammaster = "camera_recammaster/camera_extrinsics.json"
    per_camera = describe_any_camera(samples / recammaster)["per_camera"]
    pairs = [(name, describe_any_camera(samples / name), values) for name, values in cameras.items()]
    pairs += [
        (name, per_camera[name], values) for name, values in expected[recammaster]["per_camera"].items()
    ]
    assert len(pairs) >= 23
    for name, facts, values in pairs:
        shared = facts.keys() & values.keys()
        assert {"last_centre_in_first_cam", "last_forward_in_first_cam"} <= shared
        for key in shared:
            assert_allclose(facts[key], values[key], rtol=5e-5, atol=1e-3, err_msg=f"{key} of {name}")
        if "fps_from_timestamps" in values:
            assert facts["fps"] == pytest.approx(values["fps_from_timestamps"], abs=1e-3)


def test_the_subject_is_found_where_the_cameras_converge(samples, expected):
    for name, key, tolerance in (
        ("camera_npz/kubric_cameras.npz", "radius", 0.001),
        ("camera_colmap/maupertuis_txt/images.txt", "median_point_depth", 0.15),
    ):
        distance = read_any_camera(samples / name).subject_distance
        assert distance == pytest.approx(expected[name][key], rel=tolerance)


def test_a_still_gltf_camera_holds_for_any_length(samples, expected):
    name = "camera_gltf/Cameras.gltf"
    camera = read_any_camera(samples / name).resampled(5, 24)
    assert_allclose(camera.centres, [expected[name]["cameras"][0]["centre_world"]] * 5)
