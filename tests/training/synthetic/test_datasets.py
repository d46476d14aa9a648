import json
import shutil

import numpy as np
import pytest
from PIL import Image

from dynavid_core.camera.files import read_camera_file
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.scene.geometry import placement, transform_points
from dynavid_core.scene.render import render
from dynavid_core.scene.world import Scene
from dynavid_training.synthetic.build import build_dataset
from dynavid_training.synthetic.dataset import Manifest, list_scenes, render_scene
from dynavid_training.synthetic.statistics import PAPER_P90, PIXEL_STEP
from support.command_line import dynavid_train
from support.scene_files import bvh_text, sliding_triangle

SIZES = {"human": 8, "camera": 20}
SHORT = ("--scenes", 3, "--seconds", 0.5)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("données")
    for kind, scenes in SIZES.items():
        assert dynavid_train("build", kind, "--scenes", scenes, "-o", root / kind).code == 0
    return root


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", SIZES)
def test_a_sample_moves_as_the_papers_dataset_does(built, kind):
    means = [scene.recipe.speeds(scene.folder, 32).mean() for scene in list_scenes(built / kind, None)]
    assert np.percentile(means, 90) == pytest.approx(PAPER_P90[kind], rel=0.25)


def test_the_statistics_small_render_measures_the_full_size_flow(built):
    (scene,) = list_scenes(built / "human", limit=1)
    full = np.linalg.norm(render_scene(scene, Clip(1280, 704, 3), frames=False).flow.vectors, axis=3)
    assert scene.recipe.speeds(scene.folder, PIXEL_STEP)[:2].mean() == pytest.approx(full.mean(), rel=0.03)


def test_stats_draws_its_figures_and_prints_the_scale(built, tmp_path):
    printed = json.loads(dynavid_train("stats", built / "camera", "--scenes", 2, "-o", tmp_path).out)
    assert printed == json.loads((tmp_path / "stats.json").read_text(encoding="utf-8"))
    assert printed["scenes"] == 2
    assert printed["mean_flow_p90"] < printed["scale_factor"]
    for name in ("histograms.png", "contact_sheet.jpg"):
        assert np.asarray(Image.open(tmp_path / name)).std() > 20


def test_cameras_turn_by_half_a_circle_and_never_enter_a_prop(built):
    for scene in list_scenes(built / "camera", None):
        camera = scene.recipe.camera.path(np.linspace(0, 5, 601), 5)
        east, _, north = camera.rotations[:, :, 2].T
        assert np.ptp(np.degrees(np.unwrap(np.arctan2(east, north)))) >= 179.9
        assert camera.centres[:, 1].min() > 0.5
        for prop in scene.recipe.environment.props:
            local = transform_points(np.linalg.inv(placement(prop.base, prop.heading_deg)), camera.centres)
            x, y, z = (local / prop.size).T
            across = np.maximum(abs(x), abs(z)) if prop.solid == "box" else np.hypot(x, z)
            assert not ((across < 0.5) & (y > 0) & (y < 1)).any()


def test_the_saved_poses_are_the_ones_rendered(built):
    (scene,) = list_scenes(built / "camera", limit=1)
    saved = read_camera_file(built / "camera" / "poses" / f"{scene.id}.json").camera
    rendered = render_scene(scene, Clip(32, 16, 121)).camera
    np.testing.assert_allclose(saved.world_from_camera, rendered.world_from_camera, atol=1e-9)


def test_performers_stay_in_plain_view_and_the_caption_counts_them(built):
    clip = Clip(160, 88, 11, 2)
    for stored in list_scenes(built / "human", None):
        scene, camera = stored.recipe.staged(stored.folder, clip)
        seen, whole = (render(s, camera, clip, ["mask"]).mask for s in (scene, Scene(scene.subjects)))
        assert whole.any(axis=(1, 2)).all()
        assert seen.sum() > 0.95 * whole.sum()
        assert stored.caption.startswith(
            ("A person", "Each of two", "Each of three")[len(scene.subjects) - 1]
        )


def test_the_test_split_is_held_out(built):
    train, test = (
        {scene.id for scene in list_scenes(built / "camera", split)} for split in ("train", "test")
    )
    assert (len(train), len(test), train & test) == (19, 1, set())


def test_a_clip_longer_than_the_scene_is_refused(built):
    with pytest.raises(DynaVidError, match="--seconds 7"):
        render_scene(list_scenes(built / "camera")[0], Clip(32, 16, 161))


@pytest.mark.parametrize("kind", SIZES)
def test_a_dataset_is_the_same_whether_resumed_grown_or_shared_out(tmp_path, kind):
    manifest = Manifest(kind=kind, scenes=3, seconds=0.5)
    build_dataset(tmp_path / "plain", manifest)

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_dataset(tmp_path / "resumed", manifest.model_copy(update={"scenes": 2}), progress=stop)
    with pytest.raises(DynaVidError, match="lacks 1 of its 2 scenes"):
        list_scenes(tmp_path / "resumed")
    assert build_dataset(tmp_path / "resumed", manifest) == 2
    assert [build_dataset(tmp_path / "shared", manifest, None, rank, 2) for rank in (1, 0)] == [1, 2]
    assert contents(tmp_path / "plain") == contents(tmp_path / "resumed") == contents(tmp_path / "shared")


def test_another_seed_makes_other_scenes_and_needs_another_folder(tmp_path):
    dynavid_train("build", "camera", *SHORT, "-o", tmp_path / "a")
    before = contents(tmp_path / "a")
    assert "seed 0" in dynavid_train("build", "camera", *SHORT, "--seed", 1, "-o", tmp_path / "a").refusal
    assert contents(tmp_path / "a") == before
    dynavid_train("build", "camera", *SHORT, "--seed", 1, "-o", tmp_path / "b")
    assert len({scene.recipe.camera for name in "ab" for scene in list_scenes(tmp_path / name, None)}) == 6


@pytest.mark.parametrize(
    ("name", "note", "caption"),
    [
        ("03_SpinKick.bvh", None, "performs spin kick"),
        ("kick.bvh", "\ufeffA fighter kicks.\r\n", "A fighter kicks "),
        ("slide.glb", "", "performs slide"),
    ],
)
def test_a_folder_of_mocap_is_captioned_and_copied_in(tmp_path, name, note, caption):
    file = tmp_path / "mocap" / "day 1" / name
    file.parent.mkdir(parents=True)
    if file.suffix == ".glb":
        sliding_triangle().save(file)
    else:
        file.write_text(bvh_text("spin_kick"), encoding="utf-8")
    if note is not None:
        file.with_suffix(".txt").write_bytes(note.encode())
    options = ("--scenes", 1, "--seconds", 2, "--mocap", tmp_path / "mocap", "-o", tmp_path / "set")
    assert dynavid_train("build", "human", *options).code == 0
    shutil.rmtree(tmp_path / "mocap")
    (scene,) = list_scenes(tmp_path / "set")
    assert caption in scene.caption
    # The take is shorter than the scene, and must still be moving at the end.
    figure = scene.recipe.performers[0].shapes(scene.folder)[0]
    assert abs(np.diff(figure.vertices_at(np.array([1.9, 2.0])), axis=0)).max() > 0.05


def test_bad_input_is_refused_before_anything_is_written(tmp_path):
    options = ("--mocap", tmp_path, "-o", tmp_path / "set")
    assert ".bvh" in dynavid_train("build", "human", *options).refusal
    (tmp_path / "broken.bvh").write_text("HIERARCHY", encoding="utf-8")
    assert "broken.bvh" in dynavid_train("build", "human", *options).refusal
    assert "no performers" in dynavid_train("build", "camera", *options).refusal
    assert "dataset.json" in dynavid_train("stats", tmp_path).refusal
    assert not (tmp_path / "set").exists()
