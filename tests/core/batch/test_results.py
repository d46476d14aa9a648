"""What a batch sends to a real server, and what it leaves in its folder."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dynavid_core.batch.folder import result_names, safe_stem
from dynavid_core.flow.files import read_flow, write_flow
from dynavid_core.video import read_video
from support.motion import sliding_frames, steady_flow
from support.server import REPOSITORY

AWKWARD = 'aAé走 ./\\:*"\0\u0301-_'


def table(job, delimiter=","):
    with (job.out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def test_a_failed_shot_holds_up_no_other_and_alone_runs_again(job):
    (job.folder / "b.fail").touch()
    outcome = job.run("text,color\na,1\nb,2\nc,3\n")
    assert outcome.code == 1 and "2 done, 1 failed" in outcome.out
    assert job.colours == {"shot_001": 1, "shot_003": 3}
    assert [(row["status"], row["files"], row["error"]) for row in table(job)] == [
        ("done", "shot_001.png", ""),
        ("failed", "", "Prompt: b was told to fail."),
        ("done", "shot_003.png", ""),
    ]
    (job.folder / "b.fail").unlink()
    assert job.run().code == 0
    assert job.runs == ["a", "b", "c", "b"] and job.colours["shot_002"] == 2


def test_only_changed_and_missing_shots_run_again_and_no_take_is_overwritten(job):
    job.out.mkdir()
    Image.new("RGB", (1, 1), (0, 0, 99)).save(job.out / "A.png")
    job.run("shot,text,color\na,a,1\nb,b,2\nc,c,3\n")
    (job.out / "c.png").unlink()
    job.run("shot;color;text;notes\nc;3;c;\nb;20;b;\na;1;a;keep\n")
    assert job.runs == ["a", "b", "c", "c", "b"]
    assert job.colours == {"A": 99, "a_v2": 1, "b": 2, "b_v2": 20, "c": 3}
    assert [row["files"] for row in table(job, ";")] == ["c.png", "b_v2.png", "a_v2.png"]


def test_a_summary_of_someone_elses_is_left_alone(job):
    job.out.mkdir()
    (job.out / "summary.csv").write_text("mine")
    assert "would overwrite" in job.run("text\na\n").refusal


def test_a_graph_that_the_server_takes_only_in_part_fails(job):
    job.add("Second save", "SaveImage")
    assert job.run("text\na\n").code == 1
    assert job.summary[0]["error"].startswith("Second save: Required input is missing")


def test_names_and_prompts_stay_text(job):
    formula = '=HYPERLINK("x") \x1b[2J'
    outcome = job.run('shot,text,#note\n../../=1+1\x1b[2J,"=HYPERLINK(""x"") \x1b[2J",@SUM(1)\n')
    (row,) = table(job)
    assert (row["text"], row["#note"], row["files"]) == (f"'{formula}", "'@SUM(1)", "1_1__2J.png")
    assert job.runs == [formula] and job.summary[0]["cells"]["text"] == formula
    assert "\x1b" not in outcome.out


def test_pictures_are_uploaded_once_and_again_when_they_change(job):
    job.graph.find("Prompt").set(value=job.add("Photo", "LoadImage", image="absent.png"))
    photo = job.folder / "my photos" / "été 写真 (1).png"
    photo.parent.mkdir()
    Image.new("RGB", (8, 8), (0, 0, 5)).save(photo)
    shots = "shot,Photo\na,my photos\\été 写真 (1).png\n"
    assert job.run(shots).code == 0
    (sent,) = job.comfy.input.glob(f"dynavid_batch/*/{photo.name}")
    written = sent.stat().st_mtime_ns
    job.run(f"{shots}b,{photo}\nc,{sent.relative_to(job.comfy.input)}\n")
    assert sent.stat().st_mtime_ns == written
    Image.new("RGB", (8, 8), (0, 0, 6)).save(photo)
    job.run(shots)
    assert job.colours == {"a": 5, "b": 5, "c": 5, "a_v2": 6}
    assert "neither beside" in job.run("Photo\nabsent.png\n").refusal
    assert "does not read shots.csv" in job.run("Photo\nshots.csv\n").refusal


def test_a_file_that_only_the_workflow_names_is_never_uploaded(job):
    Image.new("RGB", (8, 8)).save(job.folder / "private.png")
    job.graph.find("Prompt").set(value=job.add("Photo", "LoadImage", image=str(job.folder / "private.png")))
    assert "the server has no" in job.run("text\na\n").refusal
    assert not list(job.comfy.input.rglob("private.png"))


def test_sequences_go_up_and_come_down_whole(job):
    first, *_ = write_flow(job.folder / "pass" / "vec.####.flo", steady_flow(4, (2, -1)))
    job.graph = job.comfy.graph()
    job.add("Out", "SaveFlow", flow=job.add("In", "LoadFlow", file="absent.flo"), format="flo")
    shots = f"shot,file,sequence,format\nfolder,pass,,\nonward,pass/{first.name},yes,SafeTensors\n"
    assert job.run(shots + "pattern,pass/vec.####.flo,yes,npy\n").code == 0
    assert [row["files"] for row in table(job)] == ["folder/", "onward.safetensors", "pattern.npy"]
    for name in ("folder", "onward.safetensors", "pattern.npy"):
        assert (read_flow(job.out / name).vectors == steady_flow(4, (2, -1)).vectors).all()


@given(
    st.text(AWKWARD),
    st.lists(st.tuples(st.text(AWKWARD, max_size=3), st.sampled_from(["a.png", "../b.PNG", "c", "d.\\x"]))),
)
def test_result_names_are_distinct_and_stay_in_the_folder_on_any_system(shot, results):
    stem = safe_stem(shot)
    names = result_names(stem, results)
    assert len({name.casefold() for name in names}) == len(results)
    for name in names:
        assert PureWindowsPath(name).parts == PurePosixPath(name).parts and name.startswith(stem)
        assert not set(name) & set('<>:"|?*') and ".." not in name


def test_the_summary_has_each_shots_motion_score(job):
    for name, vector in (("right", (2, 0)), ("left", (-2, 0))):
        write_flow(job.folder / f"{name}.safetensors", steady_flow(5, vector, 160, 128))
    job.graph = job.comfy.graph()
    frames = job.graph.give(torch.from_numpy(sliding_frames(5, (2, 0)) / 255).float())
    job.add("Score", "MotionScore", frames=frames, flow=job.add("Guide", "LoadFlow", file="absent.flo"))
    assert "score 0.00" in job.run("shot;file\nright;right.safetensors\nleft;left.safetensors\n").out
    right, left = (float(row["score"].replace(",", ".")) for row in table(job, ";"))
    assert right > 0.9 > 0.1 > left and job.summary[0]["scores"]["Score"]["score"] == right


@pytest.mark.skipif(not shutil.which("jq"), reason="the HTTP example needs jq")
def test_the_manuals_examples_run(job):
    graph = job.comfy.graph("mini_camera")
    for stage in ("DynaVidMotionGen", "FlowGuidedVideo"):
        graph.find(stage).set(steps=1, width=64, height=64, frames=5)
    (job.folder / "workflows" / "api").mkdir(parents=True)
    (job.folder / "workflows" / "api" / "mini_camera.json").write_text(json.dumps(graph.prompt))
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs" / "api.md").read_text("utf-8"), re.DOTALL)
    script = "".join(blocks).replace("http://127.0.0.1:8188", job.url)
    settings = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=job.folder, env=settings, check=True)
    for name in ("shots/orbit.mp4", "shots/push_in.mp4", "truck.mp4"):
        assert read_video(job.folder / "out" / name)[0].shape == (5, 64, 64, 3)
