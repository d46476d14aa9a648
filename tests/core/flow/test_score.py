import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.estimate import estimate_flow
from dynavid_core.flow.field import Flow
from dynavid_core.flow.score import score_motion
from dynavid_core.flow.score_pictures import draw_curve, error_maps, review
from dynavid_core.scene.render import render
from dynavid_core.scene.source import load_scene
from dynavid_core.scene.staging import stage
from dynavid_core.video import read_video
from support.motion import sliding_frames, steady_flow

steps = st.tuples(st.integers(-4, 4), st.integers(-4, 4)).filter(any)


def guide(vector, frames=4, **changes):
    return steady_flow(frames, vector, **{"width": 160, "height": 128} | changes)


def spoiled(frames):
    return {"reversed": frames[::-1], "frozen": frames[[0] * len(frames)], "mirrored": frames[:, :, ::-1]}


@given(steps, steps)
def test_the_figures_of_two_steady_motions_are_those_of_their_vectors(asked, done):
    figures = score_motion(sliding_frames(2, done), guide(asked, 2)).figures
    a, d = complex(*asked), complex(*done)
    assert figures["error_px"] == pytest.approx(abs(a - d), abs=0.15)
    assert figures["direction"] == pytest.approx((a * d.conjugate()).real / abs(a * d), abs=0.05)
    assert figures["score"] == pytest.approx(1 - abs(a - d) / (abs(a) + abs(d)), abs=0.05)


def test_stillness_is_right_only_where_it_was_asked_for():
    still = sliding_frames(4, (0, 0))
    assert score_motion(still, guide((2, 0))).score == pytest.approx(0, abs=0.01)
    assert score_motion(sliding_frames(4, (2, 0)), guide((0, 0))).score == pytest.approx(0, abs=0.01)
    report = json.loads(json.dumps(score_motion(still, guide((0, 0))).describe(), allow_nan=False))
    assert (report["score"], report["direction"]) == (1, None)


@pytest.mark.parametrize(("name", "start"), [("cockatoo", 0), ("cockatoo", 6), ("sintel_demo", 0)])
def test_real_clips_outrank_their_reversed_frozen_and_mirrored_versions(samples, name, start):
    frames, fps = read_video(samples / "video" / f"{name}.mp4", max_frames=9, start=start, size=(320, 176))
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    # Another estimator makes the guide, or the true clip would win by construction.
    fields = [
        cv2.calcOpticalFlowFarneback(*greys[t : t + 2], None, 0.5, 5, 21, 3, 7, 1.5, 0) for t in range(8)
    ]
    flow = Flow(np.stack(fields), fps)
    others = {name: score_motion(version, flow).score for name, version in spoiled(frames).items()}
    assert score_motion(frames, flow).score > max(others.values()) + 0.3, others


def test_a_faithful_video_is_not_blamed_for_what_the_estimator_cannot_see():
    clip = Clip(256, 192, 9, 8)
    passes = render(
        *stage(load_scene("backflip"), clip, parse_move("hold")), clip, ("flow", "occluded", "preview")
    )
    flow, frames = passes.as_flow(clip.fps), passes.preview
    plain_error = np.linalg.norm(estimate_flow(frames).vectors - flow.vectors, axis=-1).mean()
    result = score_motion(frames, flow)
    assert result.figures["error_px"] < plain_error / 2
    assert result.score > 2 * max(score_motion(version, flow).score for version in spoiled(frames).values())


def test_the_curve_and_the_map_show_when_and_where_it_strayed():
    frames, vectors = sliding_frames(5, (3, 0)), guide((3, 0), 5).vectors.copy()
    vectors[2, :, 80:] = (-3, 0)
    result = score_motion(frames, Flow(vectors))
    np.testing.assert_allclose(result.curves["error_px"], [0, 0, 3, 0], atol=0.4)
    glow = np.ptp(np.stack([*error_maps(result)]), axis=-1)
    assert glow[2, :, 90:].mean() > 100 > 5 > max(glow[2, :, :70].mean(), glow[[0, 1, 3]].mean())
    assert len(np.unique(draw_curve(result).reshape(-1, 3), axis=0)) > 3
    assert len({picture.shape for picture in review(result)}) == 1


@pytest.mark.parametrize("leave_out", ["valid", "occluded", "mask"])
def test_only_chosen_and_visible_pixels_count(leave_out):
    frames, vectors = sliding_frames(3, (3, 0)), guide((3, 0), 3).vectors.copy()
    vectors[:, :, 80:] = 0
    flow, left = Flow(vectors), vectors[..., 0] > 0
    assert score_motion(frames, flow).score < 0.75
    changes = {"valid": {"valid": left}, "occluded": {"occluded": ~left}, "mask": {}}[leave_out]
    mask = left[:1, ::4, ::4].astype(np.float32) if leave_out == "mask" else None
    assert score_motion(frames, replace(flow, **changes), mask=mask).score > 0.97


def test_speeds_are_the_guides_at_any_size_and_rate():
    large_and_quick = guide((4, 0), 7, width=320, height=256)
    result = score_motion(sliding_frames(9, (2, 0)) / np.float32(255), large_and_quick, fps=12)
    assert len(result.frames) == 4
    figures = [result.figures[name] for name in ("guide_speed_px", "video_speed_px", "error_px")]
    np.testing.assert_allclose(figures, [4, 2, 2], atol=0.1)


def test_a_large_video_is_scored_small():
    result = score_motion(sliding_frames(2, (6, 0), 1280, 704), guide((4, 0), 2, width=1280, height=704))
    assert result.errors.shape[2] < 700
    assert result.figures["error_px"] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("count", "mask", "message"),
    [(1, None, "fewer than 2"), (4, np.ones((2, 8, 8)), "mask has 2"), (4, np.zeros((1, 8, 8)), "No pixel")],
)
def test_refusals(count, mask, message):
    with pytest.raises(DynaVidError, match=message):
        score_motion(sliding_frames(count, (1, 0)), guide((1, 0)), mask=mask)
