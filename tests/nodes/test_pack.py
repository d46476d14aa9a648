"""What holds for the pack as a whole."""

import pytest

from support.server import REPOSITORY


@pytest.fixture(scope="module")
def schemas(comfy):
    found = {name: node for name, node in comfy.get("/object_info").items() if "DynaVid" in node["category"]}
    assert {"PluckerCamera", "DynaVidMotionGen", "FlowToRGB", "FlowGuidedVideo"} <= set(found)
    return found


def test_no_heavy_library_is_imported_before_a_node_needs_it(comfy):
    graph = comfy.graph()
    (modules,) = graph.run(graph.add("TestModulesAtStart")).values
    assert "dynavid_nodes.stages" in modules
    assert not {"numba", "OpenEXR", "diffusers", "typer"} & modules


def test_every_node_has_a_help_page_and_every_page_a_node(schemas):
    assert {page.stem for page in (REPOSITORY / "nodes" / "web" / "docs").glob("*.md")} == set(schemas)


def test_every_node_has_a_description_and_every_input_a_tooltip(schemas):
    assert [name for name, node in schemas.items() if not node["description"]] == []
    bare = [
        f"{name}.{input_name}"
        for name, node in schemas.items()
        for group in ("required", "optional")
        for input_name, (_, options) in node["input"].get(group, {}).items()
        if not options.get("tooltip")
    ]
    assert bare == []
