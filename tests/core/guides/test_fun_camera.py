import pytest

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.guides.fun_camera import camera_embedding, describe_move, fitted_camera

CLIP = Clip(32, 16, 9, 16)


def test_a_move_means_the_same_at_any_subject_distance():
    near, far = (fitted_camera(parse_move(f"orbit:30 subject:{metres}"), CLIP) for metres in (0.3, 200))
    assert camera_embedding(near, CLIP) == pytest.approx(camera_embedding(far, CLIP), abs=1e-5)


def test_travel_scales_moments_and_leaves_directions():
    once, twice = (camera_embedding(fitted_camera(parse_move("orbit:30"), CLIP, t), CLIP) for t in (1, 2))
    assert twice[:12] == pytest.approx(2 * once[:12], abs=1e-5)
    assert twice[12:] == pytest.approx(once[12:])
    assert abs(once[:12]).max() > 1


def test_a_move_beyond_the_presets_is_pointed_out():
    assert "preset" not in describe_move(fitted_camera(parse_move("orbit:30"), CLIP))
    assert "2.7 times as far" in describe_move(fitted_camera(parse_move("orbit:180"), CLIP))


def test_an_embedding_too_large_for_memory_is_refused_before_it_is_made():
    clip = Clip(4096, 2048, 121, 16)
    with pytest.raises(DynaVidError, match="above the limit"):
        camera_embedding(fitted_camera(parse_move("orbit:30"), clip), clip)
