import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow
from dynavid_core.headless.base_model import load_codec
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.mini.text import MiniTextEncoder
from dynavid_core.model.signals import flow_pictures
from dynavid_core.video import read_video
from dynavid_training.cache.run import cache
from dynavid_training.data.plan import Plan
from dynavid_training.data.store import Store
from dynavid_training.ingest.manifest import FlowSource
from dynavid_training.ingest.run import IngestSettings
from dynavid_training.ingest.run import ingest as run_ingest
from dynavid_training.ingest.survey import Cutting
from dynavid_training.synthetic.dataset import list_scenes, render_scene
from support.command_line import dynavid_train
from support.footage import sliding, write_footage
from support.random_models import TINY
from support.training_runs import in_processes, tiny_config, write_config


@pytest.fixture
def config(tmp_path, bases):
    def make(kind="flow_branch", model=None, cache="cache", **changes):
        dataset = {"source": tmp_path / "dataset", "cache": tmp_path / cache}
        model = {"base_model": str(bases)} | (model or {})
        base = bases / "motion.safetensors" if kind == "camera_branch" else "stock"
        return tiny_config(kind, tmp_path / "run", dataset, model=model, base=base, **changes)

    return make


@pytest.fixture
def videos(tmp_path, ingest):
    paths = [write_footage(tmp_path / f"videos/{n}.mp4", sliding(18, speed=2, seed=n)) for n in range(2)]
    ingest()
    return paths


def newly_written(config):
    said = []
    cache(config, said.append)
    return int(said[-1].split()[-4])


def stored(config, part, row=0):
    store = Store(config.datasets[0].cache)
    return store.read(part, store.read_index().entries[row].parts[part])[part].float()


def test_the_cache_holds_what_sampling_would_encode_at_each_size(config, videos, bases):
    cache(run := config(model={"half_size": True}))
    codec = load_codec(str(bases), torch.device("cpu"))
    second_clip = torch.from_numpy(read_video(videos[0])[0][9:] / np.float32(255))
    torch.testing.assert_close(stored(run, "video", 2), codec.encode(second_clip), atol=2e-3, rtol=2e-3)
    assert torch.equal(stored(run, "text"), MiniTextEncoder().encode("a red figure runs"))
    for row, side in enumerate((64, 32)):
        errors = []
        for speed in (side / 32, side / 16, 0):
            flow = Flow(np.tile(np.float32([speed, 0]), (8, side, side, 1)), 12)
            errors.append((stored(run, "flow", row) - codec.encode(flow_pictures(flow, run.model))).std())
        assert errors[0] < 0.3 * min(errors[1:])


def test_only_what_a_change_touches_is_encoded_again(tmp_path, config, videos, ingest, bases):
    assert newly_written(config("motion")) == 4 + 2
    assert newly_written(config()) == 4
    assert newly_written(config()) == 0
    assert newly_written(config(model={"color_code": "paper"})) == 4
    next((tmp_path / "cache/video").rglob("*.safetensors")).write_bytes(b"cut short")
    assert newly_written(config()) == 1

    videos[0].with_suffix(".txt").write_text("a blue spin", encoding="utf-8")
    ingest()
    with pytest.raises(DynaVidError, match="has changed since"):
        Plan(config(), ["flow"])
    assert newly_written(config()) == 1

    moved = shutil.copytree(bases, tmp_path / "moved")
    assert newly_written(config(model={"base_model": str(moved)})) == 0
    save_file(MiniCodec().state_dict(), moved / CODEC_FILE)
    assert newly_written(config(model={"base_model": str(moved)})) == 8


def test_runs_that_share_a_cache_keep_each_others_sizes_and_parts(config, videos):
    motion, branch = config("motion", model={"half_size": True}), config()
    cache(motion)
    cache(branch)
    Plan(motion, ["text", "flow"])
    cache(motion)
    Plan(branch, ["text", "flow", "video"])


def test_an_interrupted_cache_cannot_be_trained_on_and_resumes(config, videos):
    def interrupt(done, total):
        if (done, total) == (1, 4):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache(config(), progress=interrupt)
    with pytest.raises(DynaVidError, match="not a finished cache"):
        Plan(config(), ["flow"])
    assert newly_written(config()) == 6


def test_two_processes_ingest_and_cache_what_one_does(tmp_path, config, videos):
    settings = IngestSettings(
        Cutting(config().model.trained_clip, pairs=2), FlowSource(estimator="dis"), [], None, 100
    )
    assert in_processes(2, run_ingest, tmp_path / "videos", tmp_path / "by two", settings) == [0, 0]
    manifests = [(tmp_path / name / "manifest.jsonl").read_bytes() for name in ("dataset", "by two")]
    assert manifests[0] == manifests[1]

    cache(config())
    assert in_processes(2, cache, config(cache="two")) == [0, 0]
    assert Store(tmp_path / "two").read_index() == Store(tmp_path / "cache").read_index()
    assert torch.equal(stored(config(cache="two"), "flow", 3), stored(config(), "flow", 3))


def test_clips_that_cannot_be_cached_are_listed_and_none_at_all_is_an_error(tmp_path, config, videos):
    def run(settings):
        return dynavid_train("cache", write_config(settings))

    assert "Ingest again with --frames 9 --fps 24" in run(config(model={"fps": 24})).refusal
    assert "could be cached. 0.mp4@0.00s: It has no poses" in run(config("camera_branch")).refusal
    assert "which codec wan2.2 needs" in run(config(model={"codec": "wan2.2"})).refusal
    filtered = config().datasets[0].model_copy(update={"cycle_percentile": 50})
    assert "ingest --cycle-percentile" in run(config().model_copy(update={"datasets": (filtered,)})).refusal
    write_footage(videos[1], sliding(18))
    assert "More than 1 clips" in run(config(max_bad_clips=1)).refusal
    assert not (tmp_path / "cache/index.json").exists()
    shown = run(config()).out
    assert "Skipped 1.mp4@0.75s" in shown and "has moved or changed" in shown and "holds 2 clip(s)" in shown


def test_a_built_dataset_is_rendered_without_its_held_out_scenes(tmp_path, config, bases):
    dynavid_train("build", "camera", "-o", tmp_path / "dataset", "--scenes", 2, "--seconds", 1)
    cache(run := config("camera_branch"))
    (entry,), (scene,) = Store(tmp_path / "cache").read_index().entries, list_scenes(tmp_path / "dataset")
    truth = render_scene(scene, run.model.trained_clip, frames=False)
    expected = load_codec(str(bases), torch.device("cpu")).encode(flow_pictures(truth.flow, run.model))
    torch.testing.assert_close(stored(run, "flow"), expected, atol=2e-3, rtol=2e-3)
    camera = Store(tmp_path / "cache").read_camera(entry.parts["camera"])
    assert np.array_equal(camera.world_from_camera, truth.camera.world_from_camera)
    with pytest.raises(DynaVidError, match="last 1 s"):
        cache(config("motion", model={"frames": 17}))


def test_the_authors_layout_is_read_time_first_and_filtered(tmp_path, config, wan):
    folder, latent = tmp_path / "dataset", torch.randn(3, 48, 4, 4).bfloat16()
    extrinsics = np.tile(np.eye(4), (9, 1, 1))
    extrinsics[:, 0, 3] = -np.arange(9)
    for name in ("prompt_embeddings", "flow_latent_WAFT", "cam_param"):
        (folder / name).mkdir(parents=True)
    lines = [{"hash_code": f"h{n}", "video_path": "x", "flow_cycle_discrepancy": n} for n in range(3)]
    (folder / "metadata.jsonl").write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    for n in range(3):
        text = {"prompt_embedding": torch.randn(3, TINY.text_width)}
        save_file(text, folder / f"prompt_embeddings/h{n}.safetensors")
        save_file({"flow_latent": latent + n}, folder / f"flow_latent_WAFT/h{n}.safetensors")
        lens = [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
        np.savez(folder / f"cam_param/h{n}.npz", extrinsics=extrinsics, intrinsics=lens)
    paper = {"base_model": str(wan), "codec": "wan2.2", "fps": 24, "flow_scale": 29.5, "color_code": "paper"}
    cache(run := config("camera_branch", model=paper))
    store = Store(tmp_path / "cache")
    entries = store.read_index().entries
    assert [entry.name for entry in entries] == ["h0", "h1"]
    assert torch.equal(stored(run, "flow"), latent.transpose(0, 1).float())
    assert store.read_camera(entries[0].parts["camera"]).centres[:, 0].tolist() == list(range(9))
    unfiltered = run.datasets[0].model_copy(update={"cycle_percentile": 100})
    with pytest.raises(DynaVidError, match="its filter has changed"):
        Plan(run.model_copy(update={"datasets": [unfiltered]}), ["flow"])
    with pytest.raises(DynaVidError, match="the paper's colour code"):
        cache(config("motion", model=paper | {"color_code": "wide"}))
    with pytest.raises(DynaVidError, match=r"is \[3, 48, 4, 4\], but 32x32"):
        cache(config("motion", model=paper | {"width": 32, "height": 32}))


def test_chinese_text_survives_a_locale_that_is_not_utf8(tmp_path, config):
    """With ASCII as the locale's encoding, any file or message left to the default would fail."""
    caption = "一个红色的人在跑 run"
    write_footage(tmp_path / "videos/a.mp4", sliding(9), caption=caption)
    # A row that fits two videos, so that its name is printed.
    for name in ("b.mp4", "b.mov"):
        (tmp_path / "videos" / name).touch()
    (tmp_path / "videos/all.csv").write_text("file,text\n目录/b,x", encoding="utf-8")
    path = write_config(config("motion").model_copy(update={"base": "scratch"}))
    path.write_text(f"# 配置\n{path.read_text(encoding='utf-8')}", encoding="utf-8")
    commands = ["ingest videos -o dataset --size 64x64 --frames 9 --fps 12 --estimator dis"]
    commands += [f"cache {path.name}", f"train {path.name}", "export run -o model"]
    script = (
        "import sys\nfrom dynavid_training.cli import main\n"
        f"for line in {commands}:\n sys.argv[1:] = line.split()\n try: main()\n"
        " except SystemExit as stop: assert not stop.code"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | locale, check=True)
    assert Store(tmp_path / "cache").read_index().entries[0].prompt == caption
    assert "目录/b" in (tmp_path / "dataset/skipped.jsonl").read_text(encoding="utf-8")
    assert (tmp_path / "model/motion.safetensors").exists()
