"""Build workflows/NAME.json and its thumbnail from workflows/api/NAME.json and workflows/layouts/NAME.json.

The API graph, with numeric ids, is the source. A layout places every node of it:

    {
      "note": ["## A title", "", "Lines of Markdown."],
      "groups": [{"title": "Load", "columns": [["1", "2"], ["3"]]}],
      "sizes": {"3": [400, 520]},
      "thumbnail": "7"
    }

Groups run left to right, and each column top to bottom. `sizes` is optional: give room to nodes
that show a video or text once they have run. With `thumbnail`, the workflow is run, and that node's
video or picture supplies the thumbnail. Without it, the thumbnail shows the graph; with null, it
is left alone. A model file that one of ComfyUI's own templates uses gets that template's download
link; list any other under "models", as {"name", "url", "directory"}. "screenshot" names a file in
docs/images/ that keeps a picture of the graph. A workflow that is run needs the files that it
names, such as clip.mp4, in the folder given as `--inputs`.

    .venv/bin/python scripts/make_workflows.py mini_camera    # then look at out/workflows/mini_camera.png
"""

import argparse
import io
import json
import shutil
import sys
import sysconfig
import tempfile
import uuid
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.browser import load_api_graph, load_workflow, open_frontend, run_in_browser, settle, start_afresh
from support.graph import Node, Result
from support.server import REPOSITORY, running_comfy

WORKFLOWS = REPOSITORY / "workflows"
SCREENSHOTS = REPOSITORY / "out" / "workflows"
THUMBNAIL_SIZE = (400, 400)

_ARRANGE = Path(__file__).with_name("arrange_workflow.js").read_text(encoding="utf-8")
_FRAME = Path(__file__).with_name("frame_workflow.js").read_text(encoding="utf-8")
_SHOWS_RESULTS = """app.graph.nodes.every(
    (node) => !app.nodeOutputs[node.id]?.images?.length || node.videoContainer || node.imgs
)"""


def build(name: str, comfy: Any, page: Any) -> None:
    layout = json.loads((WORKFLOWS / "layouts" / f"{name}.json").read_text(encoding="utf-8"))
    prompt = comfy.graph(name).prompt
    placed = [node for group in layout["groups"] for column in group["columns"] for node in column]
    if sorted(placed) != sorted(prompt):
        raise SystemExit(f"The layout of {name} places {sorted(placed)}, but the graph has {sorted(prompt)}.")
    start_afresh(page)
    load_api_graph(page, prompt)
    workflow = page.evaluate(_ARRANGE, layout)
    _link_downloads(workflow, _stock_models() | {model["name"]: model for model in layout.get("models", ())})
    workflow["id"] = str(uuid.uuid5(uuid.NAMESPACE_URL, f"dynavid/{name}"))
    path = WORKFLOWS / f"{name}.json"
    path.write_text(json.dumps(workflow, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")

    load_workflow(page, path)
    page.evaluate(_FRAME)
    shown = run_in_browser(page) if layout.get("thumbnail") else None
    if shown is not None:
        page.wait_for_function(_SHOWS_RESULTS, polling=250)
    # Nodes grow to hold their videos, so the graph is framed again.
    settle(page)
    box = page.evaluate(_FRAME)
    settle(page)
    screenshot = Image.open(io.BytesIO(page.screenshot(path=SCREENSHOTS / f"{name}.png", clip=box)))
    print(f"{name}: look at {SCREENSHOTS / name}.png")
    if "screenshot" in layout:
        screenshot.save(REPOSITORY / "docs" / "images" / layout["screenshot"], quality=80)
    if shown is not None:
        result = Result(comfy, shown, set())
        picture = ImageOps.fit(_picture(result, Node(layout["thumbnail"], {})), THUMBNAIL_SIZE)
    elif "thumbnail" not in layout:
        picture = ImageOps.pad(screenshot.convert("RGB"), THUMBNAIL_SIZE, color="#141414")
    else:
        return
    picture.save(WORKFLOWS / f"{name}.jpg", quality=85)


def _link_downloads(workflow: dict[str, Any], models: dict[str, dict[str, str]]) -> None:
    """The frontend offers these links for models that are missing."""
    for node in workflow["nodes"]:
        values = node.get("widgets_values") or []
        if links := [models[value] for value in values if isinstance(value, str) and value in models]:
            node["properties"]["models"] = links


@cache
def _stock_models() -> dict[str, dict[str, str]]:
    models: dict[str, dict[str, str]] = {}

    def note_model(entry: dict[str, Any]) -> None:
        if entry.keys() == {"name", "url", "directory"}:
            models[entry["name"]] = entry

    packages = Path(sysconfig.get_path("purelib"))
    for template in sorted(packages.glob("comfyui_workflow_templates*/templates/*.json")):
        json.loads(template.read_bytes(), object_hook=note_model)
    return models


def _picture(result: Result, node: Node) -> Image.Image:
    if result.files(node)[0].suffix == ".png":
        return Image.open(result.files(node)[0]).convert("RGB")
    frames, _ = result.video(node)
    return Image.fromarray(frames[len(frames) // 2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="default: every workflow")
    parser.add_argument("--inputs", type=Path, help="a folder to copy into the server's input folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as base:
        if options.inputs:
            shutil.copytree(options.inputs, Path(base) / "input")
        with running_comfy(Path(base)) as comfy, open_frontend(comfy) as page:
            for name in options.names or sorted(path.stem for path in (WORKFLOWS / "api").glob("*.json")):
                build(name, comfy, page)


if __name__ == "__main__":
    main()
