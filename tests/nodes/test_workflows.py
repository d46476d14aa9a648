"""Every shipped workflow. `scripts/make_workflows.py` rebuilds one that falls out of step."""

import itertools
import json

import pytest

from support.browser import api_graph, load_workflow
from support.server import REPOSITORY

WORKFLOWS = REPOSITORY / "workflows"
NAMES = sorted({path.stem for path in [*WORKFLOWS.glob("*.json"), *WORKFLOWS.glob("api/*.json")]})
TITLE_HEIGHT = 30


def essentials(prompt):
    return {key: (node["class_type"], node["inputs"]) for key, node in prompt.items()}


@pytest.mark.parametrize("name", NAMES)
def test_the_frontend_turns_the_workflow_into_its_api_twin(name, comfy, page):
    twin = essentials(comfy.graph(name).prompt)
    load_workflow(page, name)
    queued = essentials(api_graph(page))
    for key, (node_type, inputs) in queued.items():
        # The frontend also sends its own preview widgets, and the defaults of optional ones.
        schema = comfy.schema(node_type)["input"]
        wanted = {*schema.get("required", ()), *twin.get(key, ("", {}))[1]}
        queued[key] = (node_type, {name: value for name, value in inputs.items() if name in wanted})
    assert queued == twin


@pytest.mark.parametrize("name", NAMES)
def test_the_server_finds_no_fault_but_files_that_the_user_supplies(name, comfy):
    graph = comfy.graph()
    (faults,) = graph.run(graph.add("TestValidate", prompt=json.dumps(comfy.graph(name).prompt))).values
    assert [fault for fault in faults if not names_a_missing_file(*fault)] == []


def names_a_missing_file(kind, value):
    return kind in ("value_not_in_list", "custom_validation_failed") and "." in str(value)


@pytest.mark.parametrize("name", NAMES)
def test_the_workflow_is_tidy(name):
    workflow = json.loads((WORKFLOWS / f"{name}.json").read_text(encoding="utf-8"))
    assert (WORKFLOWS / f"{name}.jpg").stat().st_size < 150_000
    assert workflow["groups"]
    assert "MarkdownNote" in [node["type"] for node in workflow["nodes"]]
    assert "randomize" not in json.dumps(workflow)
    for a, b in itertools.combinations(workflow["nodes"], 2):
        apart = (
            first["pos"][axis] + first["size"][axis] + axis * TITLE_HEIGHT <= second["pos"][axis]
            for first, second in ((a, b), (b, a))
            for axis in (0, 1)
        )
        assert any(apart), f"{a['type']} overlaps {b['type']}"
