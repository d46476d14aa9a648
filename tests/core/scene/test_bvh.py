import re

import numpy as np
import pytest

from dynavid_core.errors import DynaVidError
from dynavid_core.scene.bvh import parse_bvh
from dynavid_core.scene.source import load_scene
from support.scene_files import bvh_text, captured

CLEAN, TIMES = bvh_text(), np.linspace(0, 1.8, 7)
ARM = """HIERARCHY
ROOT base { OFFSET 0 90 0 CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT tip { OFFSET 10 0 0 CHANNELS 3 Xposition Yposition Zposition End Site { OFFSET 1 0 0 } } }
MOTION
Frames: 2
Frame Time: 1
0 5 0 170 0 0 20 0 0
0 5 0 -170 0 0 20 0 0
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "take.bvh").write_bytes(text.encode(encoding))
        return tmp_path / "take.bvh"

    return save


def body(path, **options):
    return load_scene(path, **options).shapes[0].vertices_at(TIMES)


def test_each_joint_turns_in_its_own_channel_order(saved):
    bvh = parse_bvh(saved(bvh_text("spin_kick", orders=("XYZ", "ZYX", "YXZ", "XZY", "ZXY", "YZX"), unit=1)))
    skeleton, world = captured("spin_kick", np.arange(len(bvh.values)) / 30)
    ours = bvh.positions(slice(None))[:, [bvh.skeleton.names.index(name) for name in skeleton.names]]
    np.testing.assert_allclose(ours, world[..., :3, 3], atol=1e-4)


def test_positions_replace_offsets_and_a_wrapping_angle_does_not_spin_the_limb(saved):
    halfway = parse_bvh(saved(ARM)).pose(np.array([0.5]))[0, :, :3, 3]
    np.testing.assert_allclose(halfway, [[0, 5, 0], [-20, 5, 0], [-21, 5, 0]], atol=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(bvh_text(unit=1), id="metres"),
        pytest.param(bvh_text(unit=39.37), id="inches"),
        pytest.param(bvh_text(z_up=True), id="z up"),
        pytest.param(bvh_text(orders=("YZX",)), id="another order"),
        pytest.param("\ufeff" + CLEAN.replace("\n", " \r\n\r\n"), id="Notepad"),
        pytest.param(CLEAN.replace("\n", "\r").replace(" ", "\t"), id="tabs and old line ends"),
        pytest.param(CLEAN.lower(), id="lower case"),
        pytest.param(CLEAN.replace("JOINT ", "JOINT mixamorig:Bip01 é "), id="prefixed names"),
        pytest.param(CLEAN.replace("OFFSET 0 0 0", "OFFSET 0 162 0"), id="junk ends"),
    ],
)
def test_the_same_take_saved_another_way_is_the_same_body(saved, text):
    np.testing.assert_allclose(body(saved(text)), body(saved(CLEAN)), atol=2e-3)


def test_the_body_is_human_sized_and_goes_over_on_its_hands(saved):
    posed = body(saved(CLEAN))
    assert abs(posed[..., 1].min(axis=1)).max() < 0.08
    assert 1.6 < posed[0, :, 1].max() < 2.1
    feet = posed[0, :, 1] < 0.1
    assert posed[3, feet, 1].min() > 1.5


@pytest.mark.parametrize("action", ["windmill", "cartwheel", "handspring", "run"])
@pytest.mark.parametrize("up", ["y", "z"])
def test_the_up_axis_is_found(saved, action, up):
    path = saved(bvh_text(action, z_up=up == "z"))
    np.testing.assert_array_equal(body(path), body(path, up=up))


def test_an_opening_t_pose_is_not_motion(saved):
    head, frames = re.split(r"(?<=0\.033333333\n)", CLEAN)
    rest = " ".join(["0"] * len(frames.partition("\n")[0].split()))
    scene = load_scene(saved(f"{head}{rest}\n{frames}"))
    first, second = scene.shapes[0].vertices_at(np.array([0, 1 / 30]))
    np.testing.assert_allclose(first, second, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "MOTION"),
        (ARM.replace("Frames: 2", "Frames: 900000000"), "cut short, with 2 of 900000000"),
        (ARM[:-4], "number of columns changed"),
        (ARM.replace(" 20 0 0", " 20 0"), "8 numbers for 9 channels"),
        (ARM.replace("170", "170,5"), "'170,5'"),
        (ARM.replace("OFFSET 10", "OFFSET " + "x" * 5000), "could not convert"),
        (ARM.replace("-170", "nan"), "NaN"),
        (ARM.replace("Time: 1", "Time: 0"), "frame time"),
        (ARM.replace("Yrotation", "Wrotation"), "unknown channel"),
        (ARM.replace("} } }", "} }"), "unclosed brace"),
        (ARM.replace("JOINT tip {", "JOINT tip {" * 300), "nesting"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_file_that_cannot_be_read_says_why(saved, text, message):
    with pytest.raises(DynaVidError, match=message) as refusal:
        load_scene(saved(text))
    assert len(str(refusal.value)) < 300


def test_utf16_is_named_as_the_cause(saved):
    with pytest.raises(DynaVidError, match="not UTF-8"):
        load_scene(saved(ARM, "utf-16"))
