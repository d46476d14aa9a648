"""The camera nodes in Chromium, with real mouse and keyboard input, in both of the node renderers."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from support.browser import api_graph, load_workflow, run_in_browser, settle

EDITOR = "DynaVidCameraEditor"
# The zoom is not 1, since a drag must allow for it.
_BUILD = """(types) => {
    const nodes = types.map((type, index) => {
        const node = LiteGraph.createNode(type);
        node.pos = [150 + 780 * index, 200];
        app.graph.add(node);
        return node;
    });
    nodes[0].connect(0, nodes[1], 0);
    Object.assign(app.canvas.ds, { offset: [0, 0], scale: 0.85 });
    app.canvas.setDirty(true, true);
}"""


def open_nodes(page, renderer, *types):
    page.evaluate(_BUILD, types)
    expect(page.locator(".lg-node")).to_have_count(len(types) if renderer == "vue" else 0)
    view = page.locator(".dynavid-camera").first
    expect(view.locator(".status")).to_contain_text("Turns")
    settle(page)
    # Unlike a bare move of the mouse, this waits until the view is still and nothing covers it.
    view.hover()
    return view


def centre(element, across=0.5):
    box = element.bounding_box()
    return np.array([box["x"] + box["width"] * across, box["y"] + box["height"] / 2])


def drag(page, start, by):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*(start + np.array(by)), steps=2)
    page.mouse.up()
    settle(page)


def keys(page):
    (text,) = (
        node["inputs"]["keyframes"] for node in api_graph(page).values() if node["class_type"] == EDITOR
    )
    return json.loads(text)["keys"]


def times(page):
    return [round(key["time"], 2) for key in keys(page)]


def picture(view):
    return view.locator(".shot").evaluate("canvas => canvas.toDataURL()")


def test_a_shot_is_edited_by_hand_saved_and_run(page, renderer, comfy, tmp_path):
    view = open_nodes(page, renderer, EDITOR, "DynaVidSaveCamera")
    where, before = centre(view), keys(page)

    # A key stays under the pointer, and at its height.
    last = view.locator(".key").nth(2)
    grabbed = centre(last)
    drag(page, grabbed, (25, 15))
    assert centre(last) == pytest.approx(grabbed + np.array([25, 15]), abs=1.5)
    moved = keys(page)
    assert moved[:2] == before[:2] and moved[2]["position"] != before[2]["position"]
    assert moved[2]["position"][1] == before[2]["position"][1]

    drag(page, centre(view.locator(".key-lift")), (10, -20))
    x, y, z = np.subtract(keys(page)[2]["position"], moved[2]["position"])
    assert x == z == 0 and y > 0.2
    drag(page, centre(view.locator(".target")), (30, 0))
    assert keys(page)[2]["target"][0] > 0.3

    # Turning the view and scrubbing change what is shown, and not the shot.
    edited, seen, shown = keys(page), centre(last), picture(view)
    drag(page, centre(view.locator(".overview"), across=0.04), (30, 10))
    assert np.abs(centre(last) - seen).max() > 3
    track = view.locator(".track")
    width = track.bounding_box()["width"]
    drag(page, centre(track, across=0.1), (0.15 * width, 0))
    expect(view.locator(".clock")).to_have_text("25%")
    assert picture(view) != shown and keys(page) == edited

    # Dragging the picture to the left turns the camera right, at a new key. The wheel zooms it.
    drag(page, centre(view.locator(".lens")), (-30, 0))
    page.mouse.wheel(0, -100)
    expect(view.locator(".lens-label")).to_have_text("39 mm")
    aimed = keys(page)[1]
    assert aimed["time"] == pytest.approx(0.25, abs=0.005) and aimed["target"][0] > 0.3

    drag(page, centre(view.locator(".diamond").nth(2)), (0.2 * width, 0))
    assert times(page) == [0, 0.25, 0.7, 1]
    page.keyboard.press("Delete")
    assert times(page) == [0, 0.25, 1]
    settle(page)
    assert centre(view) == pytest.approx(where), "neither the node nor the graph may move"

    # Undo takes back that one edit and keeps the view, even if the graph is slow to place the new editor.
    seen = centre(view.locator(".key").first)
    page.evaluate("app.canvas.pause_rendering = true")
    # The keys are held as a hand holds them: the frontend looks at a key only on the next frame.
    page.keyboard.down("Control")
    page.keyboard.down("z")
    expect(view.locator(".diamond:visible")).to_have_count(4)
    page.keyboard.up("z")
    page.keyboard.up("Control")
    page.evaluate("app.canvas.pause_rendering = false")
    settle(page)
    assert times(page) == [0, 0.25, 0.7, 1]
    assert centre(view.locator(".key").first) == pytest.approx(seen, abs=1)

    view.locator(".key").nth(3).click()
    view.get_by_title("Roll in degrees").fill("30")
    page.keyboard.press("Enter")
    final = keys(page)
    assert final[3]["roll_deg"] == 30

    saved = tmp_path / "shot.json"
    saved.write_text(page.evaluate("JSON.stringify(app.graph.serialize())"), encoding="utf-8")
    load_workflow(page, saved)
    assert keys(page) == final
    (file,) = (entry for shown in run_in_browser(page).values() for entry in shown.get("files", ()))
    poses = json.loads((comfy.output / file["subfolder"] / file["filename"]).read_text("utf-8"))["poses"]
    assert np.array(poses[-1]["world_from_camera"])[:3, 3] == pytest.approx(final[3]["position"])


def test_a_typed_move_shows_at_once_and_becomes_keys(page, renderer):
    view = open_nodes(page, renderer, "PluckerCamera", "DynaVidSaveCamera")
    status, move = view.locator(".status"), page.locator("textarea:visible").first

    move.fill("<b orbit")
    expect(status).to_contain_text("'<b orbit' is not a camera move")
    move.fill("pan:-30")
    expect(status).to_contain_text("Turns 30°, stays in place")
    view.get_by_title("Replace the move").select_option("Full circle")
    expect(status).to_contain_text("Turns 360°")
    expect(move).to_have_value("orbit:360")

    view.get_by_text("Edit as keys").click()
    editor = page.locator(".dynavid-camera.editor")
    expect(editor.locator(".status")).to_contain_text("Turns 360°")
    graph = api_graph(page)
    (source,) = (node["inputs"]["camera"][0] for node in graph.values() if "camera" in node["inputs"])
    assert graph[source]["class_type"] == EDITOR
