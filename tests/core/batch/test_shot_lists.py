"""Reading and checking a shot list, against the real server's schemas."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynavid_core.batch.cells import cell_value
from dynavid_core.batch.workflow import Widget
from dynavid_core.errors import DynaVidError
from support.server import REPOSITORY

EXPECTED = {
    "wide": {"Picture.color": 1200, "Prompt.text": 'a café; "red", running'},
    "close": {"Prompt.text": "走る"},
}
SAVED_AS = {
    "clean": 'shot,Prompt.text,color\nwide,"a café; ""red"", running",1200\nclose,走る,\n',
    "Excel in Germany": "\ufeffShot list, day 2;;\r\n;;\r\nShot;Prompt.text;color\r\n"
    'wide;"a café; ""red"", running";1.200\r\n;;\r\nclose;走る;\r\n;;\r\n',
    "tabs and a margin": "\tshot\tprompt.TEXT\tPicture.color\n"
    '\twide\ta café; "red", running\t1200,0\n\tclose\t走る',
    "pasted": '```csv\nshot,text,color\nwide,"a café; ""red"", running",\uff11\uff1200\nclose,走る\n```',
    "typed": "sep=,\nshot , Prompt.text , color, notes\n\n"
    'wide , "a café; ""red"", running", 1200 ,redo\nclose, 走る',
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_list_reads_the_same_however_it_was_saved(job, style):
    assert job.settings(SAVED_AS[style]) == EXPECTED


def test_json_lines_read_like_a_table_and_cannot_make_links(job):
    job.list = job.list.with_suffix(".jsonl")
    rows = [{"shot": name} | values for name, values in EXPECTED.items()]
    assert job.settings("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))) == EXPECTED
    assert job.settings('{"text": ["1", 0], "color": null}') == {"shot_001": {"Prompt.text": '["1", 0]'}}
    assert "Line 2" in job.run('{"text": "a"}\n[1]').refusal


def test_one_column_of_prompts_needs_no_quotes(job):
    assert job.settings("text\nred, running\n")["shot_001"] == {"Prompt.text": "red, running"}


def test_every_fault_is_reported_with_its_row_before_anything_runs(job):
    outcome = job.run("shot,text,color,widht\na,fine,1\nb,x,red\n\na,y,-1,8\n")
    assert outcome.code == 2
    column, word, name, negative, last = outcome.err.splitlines()
    assert "Did you mean 'width'?" in column
    assert word.startswith("Row 3, column 'color': 'red' is not a number")
    assert name.startswith("Row 5: row 2 is also named")
    assert "from 0 up to 16777215" in negative
    assert "4 faults" in last
    assert not job.runs and not job.out.exists()


def test_a_fault_that_was_filled_down_a_column_is_told_once(job):
    refusal = job.run("color\n1\n" + "red\n" * 50).refusal
    assert "Rows 3, 4, 5, 6, 7, 8, 9, 10 and 42 more, column 'color': 'red' is not a number" in refusal


@pytest.mark.parametrize(
    ("shots", "cause"),
    [
        ("text,color\nred, running,5\n", "Row 2 of shots.csv has '5' under no heading"),
        ('text,color\n"open,5\nnext,6\n', "Row 2 of shots.csv cannot be read"),
        ("text,text\na,b\n", "two columns headed 'text'"),
        ("text,Prompt.text\na,b\n", "set one input"),
        ("Picture\n8\n", "Use one of Picture.width, Picture.height"),
        ("Save.images,text\n1,a\n", "names no input that is free to set"),
        ("a,b\n1,2\n", "no header"),
        ("shot,color\na,1\nTotal,1\n", "looks like a sum"),
        ("text\n", "lists no shots"),
        ("text\n" + "a\n" * 100_001, "above the limit of 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_list_is_refused_with_its_cause(job, shots, cause):
    assert cause in job.run(shots).refusal


def test_headings_reach_the_stages_of_a_shipped_workflow(job):
    job.graph = job.comfy.graph("mini_camera")
    stage_2 = job.graph.find("FlowGuidedVideo").id
    values = job.settings(f"Prompt,move,seed,{stage_2}.seed,Plucker Camera.lens_mm\nrun,pan:9,1,2,50\n")
    assert list(values["shot_001"].values()) == ["run", "pan:9", 50.0, 1, 2]
    assert "Prompt.text, Negative prompt.text" in job.run("text\nrun\n").refusal
    assert "orbitt" in job.run("move\norbit:9\norbitt:9\n").refusal
    assert "4n+1" in job.run("frames\n16\n").refusal


def test_a_workflow_that_cannot_run_is_refused(job):
    editors = REPOSITORY / "workflows" / "mini_text.json"
    assert str(editors.parent / "api" / editors.name) in job.command("batch", editors).refusal
    job.graph = job.comfy.graph("wan5b_text")
    job.graph.find("VAELoader").set(vae_name="absent.safetensors")
    assert "the server has no" in job.run("seed\n1\n").err
    job.graph.prompt["99"] = {"class_type": "Absent/Node", "inputs": {}}
    assert "no node Absent/Node" in job.run().refusal


def test_without_a_list_the_columns_are_listed(job):
    job.graph = job.comfy.graph("mini_camera")
    command, workflow, _, *server, _, _ = job.arguments()
    listed = job.command(command, workflow, *server).out.splitlines()
    # The workflow leaves the second one out.
    assert {'Plücker Camera.move = "orbit:60"', 'Plücker Camera.rotation_order = "ZXY"'} <= set(listed)


def number(text, kind, delimiter=";", most=2**64 - 1):
    return cell_value(text, Widget("1", "n", "N.n", kind, {"min": -most, "max": most}), delimiter)


@given(st.integers(0, 2**64 - 1), st.floats(-1e18, 1e18))
def test_numbers_keep_every_digit(whole, real):
    assert number(str(whole), "INT") == number(whole, "INT", ",") == whole
    assert number(repr(real), "FLOAT", ",") == number(real, "FLOAT", ",") == real


def test_a_number_is_read_only_where_it_has_one_meaning():
    assert number("0,125", "FLOAT") == 0.125
    assert number("23,976", "FLOAT", most=1000) == 23.976
    assert number("1 280", "INT") == number("1,280", "INT") == 1280
    for text, kind, cause in [
        ("1.500", "FLOAT", "1.5 or 1500"),
        ("1,000", "INT", "1 or 1000"),
        ("1,23457E+14", "INT", "lost digits"),
        ("2.5", "INT", "whole number"),
        ("nan", "FLOAT", "not a number"),
        ("50%", "FLOAT", "not a number"),
    ]:
        with pytest.raises(DynaVidError, match=cause):
            number(text, kind)
