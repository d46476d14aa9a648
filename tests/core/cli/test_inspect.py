import json

import numpy as np
import pytest

from dynavid_core.flow.files import write_flow
from support.command_line import dynavid
from support.motion import steady_flow
from support.random_models import save_random_mini

KEYS = (
    *(
        "frames",
        "fps",
        "average_fps",
        "rot_summed_deg",
        "last_centre_in_first_cam",
        "last_forward_in_first_cam",
    ),
    *("width", "height", "valid_pixels", "mean_u", "mean_v", "mean_magnitude", "max_magnitude", "sky_pixels"),
    *("disparity_min_mean_max", "inf_pixels", "data_window", "first", "last", "vertices"),
)
REFUSED = {
    "camera_gltf/simpleSquare.bin": "not a kind of file",
    "mocap_gltf/AnimatedMorphCube.bin": "not a kind of file",
    "camera_nuke/camTrack_v01.asci": "6 columns",
    "tracks/wanmove_visibility.npy": "bool",
}


def facts_of(*arguments):
    outcome = dynavid("inspect", *arguments, "--json")
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out, parse_constant=pytest.fail)


def test_every_sample_gives_its_values_or_the_cause(samples, expected):
    for name, values in expected.items():
        if name in REFUSED:
            assert REFUSED[name] in dynavid("inspect", samples / name).refusal
            continue
        facts = facts_of(samples / name)
        for key in set(KEYS) & set(values):
            np.testing.assert_allclose(
                facts[key], values[key], rtol=1e-4, atol=1e-3, err_msg=f"{key} of {name}"
            )


def test_a_sequence_and_its_channels(tmp_path):
    write_flow(tmp_path / "v.exr", steady_flow(4, (3, 4), fps=12))
    facts = facts_of(tmp_path)
    assert [facts[key] for key in ("kind", "frames", "fps", "mean_magnitude")] == ["flow", 4, 12, 5]
    assert facts_of(tmp_path / "v.####.exr", "--channels", "forward.u,forward.v")["mean_v"] == -4
    assert "mean_u: 3\n" in dynavid("inspect", tmp_path / "v.0001.exr").out


def test_a_checkpoint_shows_its_header(tmp_path):
    save_random_mini(tmp_path)
    assert facts_of(tmp_path / "flow_branch.safetensors")["header"]["kind"] == "flow_branch"


@pytest.mark.parametrize(
    "suffix",
    [
        "flo",
        "npy",
        "npz",
        "exr",
        "safetensors",
        "png",
        "mp4",
        "bvh",
        "glb",
        "txt",
        "json",
        "chan",
        "fbx",
        "xyz",
    ],
)
def test_junk_is_refused_in_one_line_that_names_it(tmp_path, suffix):
    for junk in (b"", np.random.default_rng(0).bytes(300)):
        (tmp_path / f"junk.{suffix}").write_bytes(junk)
        assert f"junk.{suffix}" in dynavid("inspect", tmp_path / f"junk.{suffix}").refusal
