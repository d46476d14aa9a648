import flow_vis
import numpy as np
import pytest

from dynavid_core.clip import Clip
from dynavid_core.flow.edit import conform
from dynavid_core.flow.field import Flow
from dynavid_core.guides.vace import vace_control
from dynavid_core.guides.vace_colors import vace_picture


def random_flow(frames, fps, width=48, height=32):
    """Smooth, with a speed that differs a hundredfold between frames."""
    random = np.random.default_rng(0)
    rows, columns = np.mgrid[:height, :width] / width
    basis = np.stack([np.ones_like(rows), rows - 0.3, columns - 0.5], axis=-1)
    speeds = np.geomspace(0.2, 20, frames - 1)[:, None, None, None]
    return Flow(speeds * (basis @ random.normal(size=(frames - 1, 1, 3, 2))), fps)


def levels(video):
    return np.round(video * 255).astype(int)


def test_colours_match_flow_vis_frame_by_frame_with_the_first_repeated():
    flow = random_flow(21, 16)
    video, masks = vace_control(flow, flow.clip)
    reference = [flow_vis.flow_to_color(field) for field in (flow.vectors[0], *flow.vectors)]
    assert np.abs(levels(video) - reference).max() <= 1
    assert masks.min() == 1


def test_colours_match_flow_vis_all_round_the_wheel_and_at_its_seam():
    field = np.random.default_rng(0).normal(0, 9, (64, 96, 2)).astype(np.float32)
    field[0, :6] = [[5, 0], [5, -0.0], [-5, 0], [0, 5], [0, -5], [0, 0]]
    assert np.abs(vace_picture(field).astype(int) - flow_vis.flow_to_color(field)).max() <= 1


@pytest.mark.parametrize(
    ("vector", "color"),
    [
        ((3, 0), (255, 0, 0)),
        ((0, 3), (255, 229, 0)),
        ((-3, 0), (0, 209, 255)),
        ((0, -3), (88, 0, 255)),
        ((0.01, -0.02), (255, 255, 255)),
    ],
)
def test_the_four_directions_and_a_still_frames_noise(vector, color):
    flow = Flow(np.full((4, 16, 16, 2), vector, np.float32), 16)
    assert np.abs(levels(vace_control(flow, flow.clip)[0]) - color).max() <= 1


@pytest.mark.parametrize(("fps", "frames"), [(24, 31), (30000 / 1001, 40), (12, 16)])
@pytest.mark.parametrize("size", [(32, 32), (96, 64)])
def test_retiming_in_chunks_equals_retiming_the_whole(fps, frames, size):
    flow, clip = Flow(random_flow(frames, fps).vectors / 10, fps), Clip(*size, 21, 16)
    in_chunks, whole = (vace_control(motion, clip)[0] for motion in (flow, conform(flow, clip)))
    assert np.abs(levels(in_chunks) - levels(whole)).max() <= 1


def test_a_start_frame_replaces_only_the_repeated_picture_and_is_kept():
    flow, start = random_flow(5, 16), np.full((64, 64, 3), 0.25, np.float32)
    video, masks = vace_control(flow, flow.clip, start)
    assert (video[0] == 0.25).all()
    assert masks.mean(axis=(1, 2)).tolist() == [0, 1, 1, 1, 1]
    np.testing.assert_array_equal(video[1:], vace_control(flow, flow.clip)[0][1:])
