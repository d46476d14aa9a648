import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.camera.path import CameraPath, look_at
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.scene.geometry import Mesh, box, sphere
from dynavid_core.scene.passes import ALL_PASSES
from dynavid_core.scene.render import render, render_frames
from dynavid_core.scene.world import Ground, Scene, Shape

# With this lens, a step of 1 at a distance of 4 is 16 pixels.
CLIP, LENS = Clip(64, 48, 2, 1), [1, 1, 0.5, 0.5]


def still_camera(frames=2):
    poses = np.tile(look_at([0, 0, 4], [0, 0, 0]), (frames, 1, 1))
    return CameraPath(poses, np.tile(LENS, (frames, 1)), np.arange(frames))


def sliding(mesh, velocity, subject=True):
    return Shape(mesh, lambda times: mesh.vertices + times[:, None, None] * np.array(velocity), subject)


def card(z, side=1):
    return box([0, 0, z - 0.005], [side, side, 0.01])


def cast_rays(corners, later_corners, camera, now, later, clip):
    """(flow, depth, ratio of depths) by intersecting every pixel's ray with every triangle [F, 3, 3]."""
    lenses = camera.pixel_intrinsics(clip.width, clip.height)
    pixels = np.dstack(np.meshgrid(np.arange(clip.width), np.arange(clip.height))).reshape(-1, 2) + 0.5
    rays = np.c_[(pixels - lenses[now, 2:]) / lenses[now, :2], np.ones(len(pixels))] @ camera.rotations[now].T
    depth, seen = np.full(len(rays), np.inf), rays.copy()
    for (a, b, c), (p, q, r) in zip(corners, later_corners, strict=True):
        system = np.stack(np.broadcast_arrays(b - a, c - a, -rays), axis=-1)
        u, v, z = (np.linalg.inv(system) @ (camera.centres[now] - a)).T
        hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (z > 0) & (z < depth)
        depth[hit] = z[hit]
        seen[hit] = (p + np.outer(u, q - p) + np.outer(v, r - p) - camera.centres[later])[hit]
    seen = seen @ camera.rotations[later]
    flow = seen[:, :2] / seen[:, 2:] * lenses[later, :2] + lenses[later, 2:] - pixels
    ratio = seen[:, 2] / np.where(np.isinf(depth), 1, depth)
    return (array.reshape(clip.height, clip.width, *array.shape[1:]) for array in (flow, depth, ratio))


@given(st.integers(0, 10**6))
def test_flow_and_depth_are_what_a_ray_caster_finds(seed):
    """Triangles on all sides of the lens, which deform while the camera moves, turns and zooms."""
    random, clip = np.random.default_rng(seed), Clip(37, 26, 2, 1)
    first = random.normal(0, 2, (40, 1, 3)) + random.normal(0, 1, (40, 3, 3)) * random.uniform(
        0, 1.5, (40, 1, 1)
    )
    corners = np.stack([first, first + random.normal(0, 0.2, first.shape)])
    mesh = Mesh(first.reshape(-1, 3), np.arange(120).reshape(-1, 3), np.ones(3))
    shape = Shape(mesh, lambda times: corners[times.astype(int)].reshape(len(times), -1, 3))
    poses = look_at(random.normal(0, 0.2, (2, 3)), random.normal(0, 3, 3), random.normal(0, 0.1, (2, 3)) + 1)
    camera = CameraPath(poses, random.uniform(0.4, 0.7, (2, 4)), clip.times)

    passes = render(Scene((shape,)), camera, clip, ["flow", "backward", "depth"])

    for now, later, drawn in ((1, 0, passes.backward[0]), (0, 1, passes.flow[0])):
        flow, depth, ratio = cast_rays(corners[now], corners[later], camera, now, later, clip)
        np.testing.assert_allclose(passes.depth[now], depth, rtol=1e-4)
        np.testing.assert_allclose(drawn[ratio > 0.03], flow[ratio > 0.03], rtol=1e-5, atol=1e-4)
    assert passes.valid[0][ratio > 0.03].all()
    assert not passes.valid[0][ratio <= 0].any()


def test_right_and_up_in_the_world_are_plus_x_and_minus_y_in_pixels():
    passes = render(Scene((sliding(card(0), [0.5, 0.25, 0]),)), still_camera(), CLIP, ALL_PASSES)
    assert passes.mask[0].sum() == 16 * 16
    np.testing.assert_allclose(passes.flow[0][passes.mask[0]], [[8, -4]] * 256, atol=1e-4)
    np.testing.assert_allclose(passes.backward[0][passes.mask[1]], [[-8, 4]] * 256, atol=1e-4)
    np.testing.assert_allclose(passes.flow[0][~passes.mask[0]], 0, atol=1e-9)


def test_the_sky_turns_with_the_camera_and_ignores_its_travel():
    def sky_flow(eye, target):
        camera = CameraPath(look_at([[0, 0, 0], eye], [[0, 0, -1], target]), [LENS] * 2, CLIP.times)
        return render(Scene(()), camera, Clip(65, 49, 2, 1)).flow[0]

    np.testing.assert_allclose(sky_flow([5, 1, 0], [5, 1, -1]), 0, atol=1e-9)
    np.testing.assert_allclose(sky_flow([0, 0, 0], [0.1, 0, -1])[24, 32], [-6.5, 0], atol=1e-5)


def test_what_is_covered_or_leaves_the_picture_is_occluded():
    scene = Scene((Shape(card(-4, 100)), sliding(card(0), [1.75, 0, 0])))
    passes = render(scene, still_camera(), CLIP, ["occluded", "objects"])
    expected = np.zeros((48, 64), bool)
    expected[16:32, 52:] = expected[16:32, 36:40] = True
    np.testing.assert_array_equal(passes.occluded[0], expected)
    assert (passes.objects[0, 24, 32], passes.objects[0, 0, 0]) == (2, 1)


def test_slanted_and_curved_surfaces_do_not_hide_themselves():
    camera = CameraPath(look_at([[0, 1, 4], [0, 1, 4.3]], [[0, 1, 0]] * 2), [LENS] * 2, CLIP.times)
    scene = Scene((Shape(sphere([0, 1, 0], 0.8, sides=32), subject=True),), Ground())
    passes = render(scene, camera, CLIP, ["occluded", "mask"])
    assert not passes.occluded[0, 40:].any()
    assert passes.occluded[0][passes.mask[0]].mean() < 0.02


@pytest.mark.parametrize("side", [1, -1])
def test_a_grid_whose_vertices_lie_on_pixel_centres_has_no_cracks(side):
    steps = (np.arange(-12, 13) * 3 + 0.5) / 16
    vertices = np.dstack([*np.meshgrid(steps, steps), np.zeros((25, 25))])
    quads = (np.arange(24)[:, None] * 25 + np.arange(24)).reshape(-1, 1) + np.array([0, 1, 26, 0, 26, 25])
    mesh = Mesh(vertices.reshape(-1, 3), quads.reshape(-1, 3)[:, ::side], np.ones(3))
    np.testing.assert_allclose(render(Scene((Shape(mesh),)), still_camera(), CLIP).depth, 4, rtol=1e-6)


def test_a_face_seen_exactly_edge_on_draws_nothing():
    table = box([0, -0.5, -0.3], [1.3, 1, 1.7])
    depth = render(Scene((Shape(table),)), still_camera(), Clip(65, 49, 2, 1)).depth
    np.testing.assert_allclose(depth[np.isfinite(depth)], 4 - 0.55, rtol=1e-5)


def test_a_surface_that_passes_the_lens_has_no_flow():
    passes = render(Scene((sliding(card(0), [0, 0, 5]),)), still_camera(), CLIP, ["flow", "mask", "occluded"])
    flow, passed = passes.as_flow(1), passes.mask[0]
    np.testing.assert_array_equal(flow.valid[0], ~passed)
    assert not flow.vectors[0][passed].any()
    assert flow.occluded[0][passed].all()


def test_streamed_frames_are_the_whole_clips():
    clip, scene = (
        Clip(32, 24, 40, 20),
        Scene((sliding(sphere([-1, 0, 0], 0.5), [1, 0, 0]),), Ground(height=-1)),
    )
    whole = render(scene, still_camera(40), clip, ALL_PASSES)
    frames = list(render_frames(scene, still_camera(40), clip, ALL_PASSES))
    for name in ALL_PASSES:
        streamed = [getattr(frame, name) for frame in frames]
        np.testing.assert_array_equal([array for array in streamed if array is not None], whole[name])
    assert frames[0].backward is None
    assert frames[-1].flow is None


def test_memory_does_not_grow_with_a_streamed_clip(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    scene = Scene((sliding(sphere([0, 0, 0], 1, sides=32), [0.01, 0, 0]),))

    def peak(frames):
        tracemalloc.start()
        for _ in render_frames(scene, still_camera(frames), Clip(160, 120, frames)):
            pass
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(400) < 1.5 * peak(100)


def test_bad_requests_are_named():
    scene = Scene((sliding(card(0), [np.nan, 0, 0]),))
    with pytest.raises(DynaVidError, match="no pass 'normals'"):
        render(scene, still_camera(), CLIP, ["normals"])
    with pytest.raises(DynaVidError, match="3 poses for 2 frames"):
        render(scene, still_camera(3), CLIP)
    with pytest.raises(DynaVidError, match="NaN"):
        render(scene, still_camera(), CLIP)
