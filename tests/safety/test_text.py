"""Names and prompts from a shared workflow are shown, and never run."""

import re

from support import camera_files
from support.browser import load_api_graph, run_in_browser
from support.scene_files import sliding_triangle
from support.server import REPOSITORY

MARKUP = "<img id=planted src=x onerror=window.planted=1>"


def test_markup_in_names_and_files_is_shown_as_it_is(comfy, page, inside):
    gltf = sliding_triangle()
    gltf.animate(0, "translation", [[0, 0, 0], [0, 1, 0]], name=f"clip{MARKUP}")
    gltf.save(inside / "scene.glb")
    camera_files.save(inside / f"file{MARKUP}.chan", "no numbers")
    graph = comfy.graph()
    graph.add("PluckerCamera", file=f"{inside.name}/file{MARKUP}.chan")
    graph.add("DynaVidCameraEditor", keyframes=f'[{{"key{MARKUP}": 0}}]')
    graph.add("DynaVidSaveCamera", camera=graph.add("PluckerCamera"), filename_prefix=f"prefix{MARKUP}")
    graph.add("PreviewAny", source=graph.add("DynaVidLoadScene", file=f"{inside.name}/scene.glb"))
    load_api_graph(page, graph.prompt)
    run_in_browser(page)
    page.evaluate(
        "(message) => app.api.dispatchCustomEvent('dynavid.notice', { message })", f"notice{MARKUP}"
    )
    for text in (f"notice{MARKUP}", f"file{MARKUP}", f"prefix{MARKUP}", f"clip{MARKUP}"):
        page.wait_for_function("(text) => document.body.textContent.includes(text)", arg=text, polling=200)
    assert page.evaluate("window.planted") is None


def sources(*patterns):
    return {
        file: file.read_text(encoding="utf-8") for pattern in patterns for file in REPOSITORY.glob(pattern)
    }


def test_our_javascript_has_no_way_to_make_markup_or_code_from_text():
    ways = r"(inner|outer|insertAdjacent|set)HTML|srcdoc|document\.write|DOMParser|\beval\(|new Function"
    scripts = sources("nodes/web/**/*.js")
    assert scripts and not [file.name for file, text in scripts.items() if re.search(ways, text)]


def test_the_nodes_and_core_have_no_way_to_run_text_or_a_pickle():
    """The Comfy Registry also forbids eval, exec and installing packages at run time."""
    ways = (
        r"(?<![.\w])(eval|exec)\(|(import|from) (pickle|subprocess)|torch\.load|allow_pickle=True|os\.system"
    )
    modules = sources("__init__.py", "nodes/**/*.py", "dynavid_core/**/*.py")
    assert modules and not [file.name for file, text in modules.items() if re.search(ways, text)]
