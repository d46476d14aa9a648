import numpy as np
import pytest

from dynavid_core.errors import DynaVidError
from dynavid_core.scene.actions import ACTIONS
from dynavid_core.scene.body import Look
from dynavid_core.scene.geometry import placement
from dynavid_core.scene.performer import GRAVITY, performer
from dynavid_core.scene.timing import looped, retimed
from dynavid_core.scene.world import Scene
from support.scene_files import captured


@pytest.mark.parametrize("seed", [None, 5])
@pytest.mark.parametrize("action", ACTIONS)
def test_an_action_is_vigorous_smooth_and_stays_on_the_floor(action, seed):
    times = np.arange(0, 2 * ACTIONS[action].duration, 1 / 120)
    posed = performer(action, Look(sides=8, seed=seed)).vertices_at(times)
    lowest = posed[..., 1].min(axis=1)
    assert -0.08 < lowest.min() < 0.02
    assert ACTIONS[action].flights or lowest.max() < 0.1
    fastest = np.linalg.norm(np.diff(posed, axis=0), axis=2).max(axis=1) * 120
    # Metres a second. A leap between two cycles would be far above a gymnast's hand.
    assert 4 < fastest.max() < 30


def test_a_flip_flies_under_gravity():
    _, world = captured("backflip", np.array([0.7, 0.8, 0.9]))
    assert np.diff(world[:, 0, 1, 3], 2)[0] / 0.1**2 == pytest.approx(-GRAVITY, rel=0.03)


def test_a_runner_travels_forwards_unless_kept_in_place():
    times = np.array([0, 3 * ACTIONS["run"].duration])
    travel, kept = (
        np.diff(performer("run", in_place=stay).vertices_at(times), axis=0) for stay in (False, True)
    )
    assert 2.5 < travel[..., 2].mean() / times[1] < 9
    np.testing.assert_allclose(kept, 0, atol=1e-9)


def test_a_seed_fixes_the_proportions():
    def height(seed):
        return np.ptp(performer("run", Look(sides=8, seed=seed)).mesh.vertices[:, 1])

    heights = [height(seed) for seed in range(6)]
    assert 1.5 < min(heights) < max(heights) - 0.05 < 1.95
    assert height(3) == heights[3]


def test_retiming_starts_later_and_plays_faster():
    scene = Scene((performer("jump"),), duration=1.4)
    later = retimed(scene, start=0.4, speed=2)
    assert later.duration == pytest.approx(0.5)
    expected = scene.shapes[0].vertices_at(np.array([1.0]))
    np.testing.assert_allclose(later.shapes[0].vertices_at(np.array([0.3])), expected, atol=1e-9)
    with pytest.raises(DynaVidError, match=r"past the animation's end at 1\.40 s"):
        retimed(scene, start=2)


def test_a_looped_cycle_carries_on_as_the_action_does():
    runner, times = performer("run").placed(placement((3, 0, 1), 40)), np.linspace(0, 3, 11)
    repeated = looped(Scene((runner,), duration=ACTIONS["run"].duration)).shapes[0]
    np.testing.assert_allclose(repeated.vertices_at(times), runner.vertices_at(times), atol=1e-6)


def test_a_take_that_ends_in_another_pose_loops_without_a_leap():
    repeated = looped(Scene((performer("jump"),), duration=0.3)).shapes[0]
    before, after = repeated.vertices_at(np.array([0.6 - 1e-6, 0.6 + 1e-6]))
    np.testing.assert_allclose(before, after, atol=1e-3)
