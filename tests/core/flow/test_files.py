import struct

import numpy as np
import OpenEXR
import pytest

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.exr import read_planes, write_planes
from dynavid_core.flow.field import Flow
from dynavid_core.flow.files import read_flow, write_flow
from dynavid_core.flow.measure import check_against_frames, describe, warp_errors
from dynavid_core.pictures import read_image
from support.motion import sliding_frames, steady_flow

RANDOM = np.random.default_rng(0)
VALID = RANDOM.random((3, 6, 10)) > 0.2
FLOW = Flow(
    RANDOM.normal(0, 5, (3, 6, 10, 2)) * VALID[..., None], 12.5, VALID, RANDOM.random((4, 6, 10)), ~VALID
)
PLANE = np.ones((6, 10), np.float32)


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("a.safetensors", "vectors fps valid depth occluded"),
        ("a.NPY", "vectors"),
        ("\N{SNOWMAN}.####.exr", "vectors fps valid"),
        ("a_%03d.flo", "vectors valid"),
        ("a.##.npy", "vectors"),
    ],
)
def test_round_trip(tmp_path, name, kept):
    write_flow(tmp_path / name, FLOW)
    loaded = read_flow(tmp_path / name, fps=30)
    for layer in kept.split():
        np.testing.assert_array_equal(getattr(loaded, layer), getattr(FLOW, layer))
    assert "fps" in kept or loaded.fps == 30
    np.testing.assert_array_equal(read_flow(tmp_path / name, max_frames=3).vectors, FLOW.vectors[:2])


def test_flo_is_written_as_opencv_reads_it(tmp_path):
    import cv2

    write_flow(tmp_path / "a.flo", Flow(FLOW.vectors[:1]))
    np.testing.assert_array_equal(cv2.readOpticalFlow(str(tmp_path / "a.flo")), FLOW.vectors[0])


@pytest.mark.parametrize(
    "arrange",
    [
        lambda v: v.transpose(0, 3, 1, 2),
        lambda v: v[None].astype(">f8"),
        np.asfortranarray,
        lambda v: v[0].transpose(2, 0, 1),
    ],
)
def test_array_layouts(tmp_path, arrange):
    np.save(tmp_path / "a.npy", arrange(FLOW.vectors))
    np.testing.assert_array_equal(read_flow(tmp_path / "a.npy").vectors[0], FLOW.vectors[0])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"flow": np.zeros((2, 8, 2))}, "either"),
        ({"flow": np.zeros((8, 8, 3))}, "neither"),
        ({"flow": RANDOM.uniform(0, 800, (81, 30, 2))}, "tracks"),
        ({"flow": np.zeros((81, 1, 2))}, "tracks"),
        ({"flow": np.array([{}], object)}, "object"),
        ({"forward_flow": np.zeros((8, 8, 2)), "backward_flow": np.zeros((8, 8, 2))}, "Kubric"),
        ({"a": np.zeros((8, 8, 2)), "b": np.zeros((8, 8, 2))}, "a, b"),
        ({"backward_flow": np.zeros((8, 8, 2))}, "backward"),
    ],
)
def test_an_ambiguous_array_is_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DynaVidError, match=cause):
        read_flow(tmp_path / "a.npz")


def test_channels_choose_the_array_its_order_and_its_signs(tmp_path):
    np.savez(tmp_path / "a.npz", forward_flow=FLOW.vectors, other=PLANE)
    loaded = read_flow(tmp_path / "a.npz", channels=" forward_flow.v ; \N{MINUS SIGN}forward_flow.u")
    np.testing.assert_array_equal(loaded.vectors, FLOW.vectors[..., ::-1] * [1, -1])


def test_a_size_past_the_limit_is_refused_from_the_header(tmp_path):
    (tmp_path / "a.flo").write_bytes(b"PIEH" + struct.pack("<ii", 2**30, 2**30))
    with pytest.raises(DynaVidError, match="wrong length"):
        read_flow(tmp_path / "a.flo")


@pytest.mark.parametrize(
    ("names", "channels"), [([f"ViewLayer.Vector.{c}" for c in "XYZW"], ""), ("RGBA", "blender")]
)
def test_blenders_forward_flow_is_minus_z_plus_w(tmp_path, names, channels):
    write_planes(tmp_path / "a.exr", {name: PLANE * n for n, name in enumerate(names, 1)}, {})
    assert read_flow(tmp_path / "a.exr", channels=channels).vectors[0, 0, 0].tolist() == [-3, 4]


def test_an_empty_vector_pass_names_the_engine_and_motion_blur(tmp_path, caplog):
    write_planes(tmp_path / "a.exr", {f"Layer.Vector.{c}": PLANE * 0 for c in "XYZW"}, {})
    read_flow(tmp_path / "a.exr")
    assert "Cycles" in caplog.text and "motion blur" in caplog.text


def test_a_pass_with_sky_says_that_cycles_leaves_it_still(tmp_path, caplog):
    planes = {f"Layer.Vector.{c}": PLANE for c in "XYZW"}
    write_planes(tmp_path / "a.exr", planes | {"Layer.Depth.Z": PLANE * ([1e10] * 3 + [5] * 7)}, {})
    read_flow(tmp_path / "a.exr")
    assert "30% is sky" in caplog.text


def test_a_colour_render_is_not_taken_for_flow(tmp_path):
    write_planes(tmp_path / "a.exr", dict.fromkeys("RGBA", PLANE), {})
    with pytest.raises(DynaVidError, match="A, B, G, R"):
        read_flow(tmp_path / "a.exr")


def test_half_floats_in_a_data_window_land_in_the_display_window(tmp_path):
    windows = {"dataWindow": ((-2, 3), (7, 8)), "displayWindow": ((0, 0), (15, 7))}
    header = {name: tuple(np.int32(corners)) for name, corners in windows.items()}
    ramp = np.arange(60, dtype=np.float16).reshape(6, 10)
    OpenEXR.File(header, {"mv.x": ramp, "mv.y": ramp.copy()}).write(str(tmp_path / "a.exr"))
    flow = read_flow(tmp_path / "a.exr", channels="mv.x,-mv.y")
    assert (flow.vectors.shape, flow.valid.sum()) == ((1, 8, 16, 2), 40)
    np.testing.assert_array_equal(flow.vectors[0, 3:, :8, 1], -ramp[:5, 2:])


@pytest.mark.parametrize(
    ("stored", "advice"),
    [((2, 3), "u,-v"), ((-2, -3), "-u,v"), ((-2, 3), "-u,-v"), ((-3, 2), "v,u"), ((9, 9), "worse")],
)
def test_the_warp_check_names_the_misreading(stored, advice):
    frames = sliding_frames(3, (2, -3))
    assert "Warp error" in check_against_frames(steady_flow(3, (2, -3), 160, 128), frames)
    with pytest.raises(DynaVidError, match=advice):
        check_against_frames(steady_flow(3, stored, 160, 128), frames)


def test_rubberwhale_warps_as_its_authors_say(samples, expected):
    flow = read_flow(samples / "flow/rubberwhale/flow10.flo")
    errors = warp_errors(
        flow, np.stack([read_image(samples / f"flow/rubberwhale/frame{n}.png") for n in (10, 11)])
    )
    for reading, error in expected["flow/rubberwhale/flow10.flo"]["check_warp_mae_0_255"].items():
        assert errors[reading] == pytest.approx(error, abs=0.1)


def test_blenders_passes_warp_their_own_frames(samples):
    files = sorted((samples / "blender").glob("*.exr"))
    flow = read_flow(files)
    frames = np.stack([np.dstack(read_planes(f, [f"ViewLayer.Combined.{c}" for c in "RGB"])) for f in files])
    errors = warp_errors(flow, frames)
    assert min(errors, key=errors.get) == "as_stated"


def test_named_channels_of_a_stereo_exr(samples, expected):
    name = "flow/exr/beachball_singlepart.0001.exr"
    facts = describe(read_flow(samples / name, channels="forward.right.u,forward.right.v"))
    for key in ("valid_pixels", "mean_u", "mean_v", "mean_magnitude"):
        assert facts[key] == pytest.approx(expected[name]["forward_right_raw_in_data_window"][key], abs=1e-3)
