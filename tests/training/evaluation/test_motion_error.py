import numpy as np
import pytest

from dynavid_core.camera.moves import parse_move
from dynavid_core.flow.field import Flow
from dynavid_training.evaluation.findings.control import judge_of
from dynavid_training.evaluation.held_out import mocap_shots, truth
from dynavid_training.evaluation.motion_error import camera_error
from dynavid_training.mini.footage import flow_of
from dynavid_training.mini.scenes import signature_figure, stage_shot


def shot(move, action="cartwheel"):
    return stage_shot(signature_figure(action, "blue"), "desert", parse_move(move), {})


def test_stage_1_error_is_nil_for_true_flow_and_large_for_the_baselines():
    orbit = shot("orbit:80")
    flow = flow_of(orbit)
    assert camera_error(flow, orbit.camera) == pytest.approx((0, 0), abs=0.5)
    assert camera_error(Flow(flow.vectors * 0), orbit.camera) == pytest.approx((40, 90), abs=0.1)
    assert camera_error(flow, shot("orbit:-80").camera) == pytest.approx((80, 175), abs=1)
    assert np.isnan(camera_error(flow, shot("pan:20").camera).direction_deg)


def test_stage_2_error_tells_the_subject_from_the_background():
    judge = judge_of(shot("orbit:60"))
    assert (np.array(judge.floor) < np.array(judge.frozen) / 5).all()
    wrong_action = judge(truth(shot("orbit:60", "spin")).preview)
    assert wrong_action.subject > judge.frozen.subject / 2
    assert wrong_action.background < judge.frozen.background / 4
    assert judge(truth(shot("orbit:-60")).preview).background > judge.frozen.background


def test_captures_are_staged_in_view_and_moving(samples):
    for capture in mocap_shots(samples / "mocap_bvh", 3):
        passes = truth(capture)
        assert passes.mask.mean() > 0.01
        assert np.abs(passes.flow[passes.mask[:-1]]).mean() > 0.3
