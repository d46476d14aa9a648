import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.errors import DynaVidError
from dynavid_core.flow import from_video
from dynavid_core.flow.chain import pixel_grid
from dynavid_core.flow.drag import drag_flow
from dynavid_core.flow.estimate import Dis, Raft, estimate_flow
from dynavid_core.flow.field import Flow
from dynavid_core.flow.split import find_subject, recombine, split
from support.motion import sliding_frames, square_flow, steady_flow


@pytest.mark.parametrize("size", [(64, 64), (161, 131), (300, 20)])
@pytest.mark.parametrize("quality", ["medium", "fast"])
def test_dis_finds_a_slide_at_any_size(size, quality):
    flow = estimate_flow(sliding_frames(3, (2, -1), *size), estimator=Dis(quality))
    np.testing.assert_allclose(np.median(flow.vectors, axis=(0, 1, 2)), [2, -1], atol=0.25)


@pytest.mark.parametrize("quality", ["medium", "fast"])
def test_dis_gives_the_vectors_of_opencvs_preset(quality):
    estimator, preset = Dis(quality), getattr(cv2, f"DISOPTICAL_FLOW_PRESET_{quality.upper()}")
    for size in ((331, 203), (128, 128)):
        frames = sliding_frames(2, (5, -3), *size)
        greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames)
        direct = cv2.DISOpticalFlow.create(preset).calc(*greys, None)
        np.testing.assert_allclose(estimate_flow(frames, estimator=estimator).vectors[0], direct, atol=1e-4)


class Steady(torch.nn.Module):
    """Has RAFT's demands on size, and answers with one vector."""

    def __init__(self, vector):
        super().__init__()
        self.vector = torch.nn.Parameter(torch.tensor(vector))

    def forward(self, first, second):
        assert all(side % 8 == 0 and side >= 128 for side in first.shape[2:])
        return [self.vector[None, :, None, None].expand(1, 2, *first.shape[2:])]


@pytest.mark.parametrize(("size", "vector"), [((214, 150), (4, 2)), ((64, 64), (2, 1))])
def test_a_network_gets_a_size_that_it_takes_and_vectors_come_back_to_scale(size, vector):
    flow = estimate_flow(sliding_frames(2, (0, 1), *size), estimator=Raft(Steady([4.0, 2.0])))
    np.testing.assert_allclose(flow.vectors, np.broadcast_to(vector, (1, *size[::-1], 2)))


def test_a_networks_nan_is_never_passed_on():
    with pytest.raises(DynaVidError, match="NaN"):
        estimate_flow(sliding_frames(2, (0, 1)), estimator=Raft(Steady([np.nan, 0])))


@pytest.mark.parametrize("fps", [5, 24, 50])
def test_chunks_leave_no_seams(monkeypatch, fps):
    frames = sliding_frames(13, (1, 1))
    whole = from_video.frames_flow(frames, 13, 24, size=(80, 64), fps=fps)
    monkeypatch.setattr(from_video, "_CHUNK_PIXELS", 1)
    np.testing.assert_allclose(
        from_video.frames_flow(frames, 13, 24, size=(80, 64), fps=fps).vectors, whole.vectors, atol=1e-3
    )
    np.testing.assert_allclose(np.median(whole.vectors, axis=(1, 2)), 12 / fps, rtol=0.1)


@pytest.mark.parametrize("count", [1, 3, 200])
def test_length_never_depends_on_the_number_of_tracks(count):
    tracks = np.random.default_rng(0).uniform(20, 30, (count, 2)) + np.arange(9)[:, None, None] * [2, 1]
    flow = drag_flow(tracks, 96, 64)
    assert flow.clip.frames == 9
    x, y = tracks[4, 0].astype(int)
    np.testing.assert_allclose(flow.vectors[4, y, x], [2, 1], atol=1e-3)


def test_two_tracks_turn_their_object_and_leave_another_to_its_own():
    mask = np.zeros((64, 96))
    mask[22:42, 10:50] = mask[8:20, 70:90] = 1
    turn = np.array([[np.cos(0.1), np.sin(0.1)], [-np.sin(0.1), np.cos(0.1)]])
    handles = np.array([[-15.0, 0], [15, 0]])
    tracks = np.stack([[*np.add(handles, [30, 32]), [80, 14]], [*np.add(handles @ turn, [30, 32]), [80, 19]]])
    (field,) = drag_flow(tracks, 96, 64, mask=mask).vectors
    offsets = (pixel_grid(96, 64) + 0.5 - [30, 32])[22:42, 10:50]
    np.testing.assert_allclose(field[22:42, 10:50], offsets @ turn - offsets, atol=0.02)
    np.testing.assert_allclose(field[8:20, 70:90] - [0, 5], 0, atol=1e-3)
    assert not field[mask == 0].any()


@given(st.integers(-60, 60), st.integers(-40, 40), st.integers(100, 250))
def test_a_dragged_mask_arrives_whole_wherever_it_goes(across, down, width):
    mask = np.zeros((90, width))
    mask[30:61, 40:73] = 1
    flow = drag_flow(
        np.add([50, 40], [[[0, 0]], [[across, down]], [[across + 1, down]]]), width, 90, mask=mask
    )
    moved = np.roll(np.pad(mask, 60), (down, across), (0, 1))[60:-60, 60:-60]
    np.testing.assert_allclose(flow.vectors[1], moved[..., None] * [1, 0], atol=1e-3)


def test_split_finds_the_subject_under_a_zoom_and_noise():
    subject, masks = square_flow(square=(3, 1))
    zoom = 0.03 * (pixel_grid(96, 64) - [48, 32]) + [-2, 0]
    noise = np.random.default_rng(0).normal(0, 0.05, subject.vectors.shape)
    camera, found = split(Flow(subject.vectors + zoom + noise))
    np.testing.assert_array_equal(found.valid, masks[:-1])
    assert np.abs(camera.vectors - zoom).max() < 0.3


@pytest.mark.parametrize("with_depth", [False, True])
def test_split_does_not_take_the_ground_for_a_subject_when_the_camera_travels(with_depth):
    subject, masks = square_flow(square=(1, -2))
    nearness = np.where(masks, 0.6, np.maximum(np.arange(64)[:, None] - 36, 4) / 20)
    truck = nearness[:-1, ..., None] * [-5, 0]
    _, found = split(Flow(subject.vectors + truck, depth=1 / nearness if with_depth else None))
    np.testing.assert_array_equal(found.valid, masks[:-1])


def test_a_subject_that_waits_is_carried_along_by_the_new_camera():
    first, second = square_flow(3)[0].vectors
    still = np.zeros_like(first)
    flow = Flow(np.stack([still, still, first, still, second]))
    panned = recombine(flow, find_subject(flow), steady_flow(6, (5, 0), 96, 64))
    for t, field in enumerate(flow.vectors):
        np.testing.assert_allclose(panned.vectors[t] - [5, 0], np.roll(field, 5 * t, axis=1), atol=1e-3)
