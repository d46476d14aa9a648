"""ComfyUI's frontend in Chromium: the `page` fixture, a playwright Page on a blank workflow.

load_workflow(page, "mini_camera")   # or a Path; load_api_graph(page, graph.prompt) for any graph
shown = run_in_browser(page)         # presses Run; returns each node's ui output by id

The frontend measures nodes, and places and hides their elements, only as it draws its canvas. So call
`settle(page)` before reading a position once, and use playwright's `expect` for anything else.
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from .server import PATIENCE_S, REPOSITORY

# For what takes the page a second or two. Starting it, and runs, get the server's patience.
_STEP_MS = 60_000

_SETTINGS = {
    "Comfy.TutorialCompleted": True,
    "LiteGraph.Canvas.MinFontSizeForLOD": 0,
    # Without a GPU, every redraw is paid for in CPU time.
    "LiteGraph.Canvas.MaximumFps": 5,
    "Comfy.Minimap.Visible": False,
    "Comfy.Graph.CanvasInfo": False,
    "Comfy.Workflow.Persist": False,
    # On a slow machine the pointer rests for long enough to bring one up.
    "Comfy.EnableTooltips": False,
}
_FLAGS = ["--disable-background-networking", "--disable-gpu", "--no-proxy-server"]
# No name resolves, so the frontend can reach nothing but the test server.
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

# Without its client id, the page would hear nothing of its runs.
_STARTED = """window.app?.extensionManager?.workflow.activeWorkflow?.changeTracker
    && !app.extensionManager.spinner && app.api.clientId"""
_RECORD_OUTCOMES = """() => {
    window.outcomes = {};
    for (const name of ["execution_success", "execution_error", "execution_interrupted"])
        app.api.addEventListener(name, ({ detail }) => (outcomes[detail.prompt_id] = [name, detail]));
}"""
_SETTLE = """async () => {
    const { constructor: tracker } = app.extensionManager.workflow.activeWorkflow.changeTracker;
    const busy = () => tracker.isLoadingGraph || document.querySelector(".dynavid-camera[aria-busy=true]");
    const frame = () => new Promise(requestAnimationFrame);
    do {
        while (busy()) await frame();
        app.canvas.draw(true);
        // One frame lays the elements out, and in the next they draw at their new size.
        await frame();
        await frame();
    } while (busy());
}"""
_START_AFRESH = """async () => {
    const { command, setting, toast } = app.extensionManager;
    app.canvas.pause_rendering = false;
    toast.removeAll();
    await command.execute("Comfy.NewBlankWorkflow");
    await setting.set("Comfy.VueNodes.Enabled", false);
}"""
# The frontend's own Fit View is animated, and takes a node that it has not drawn yet to be at the origin.
_LOAD_IN_VIEW = """(prompt) => {
    app.loadApiJson(prompt, crypto.randomUUID());
    const far = (axis) => Math.max(...app.graph.nodes.map((node) => node.pos[axis] + node.size[axis]));
    app.canvas.ds.fitToBounds([0, 0, far(0), far(1)]);
    app.canvas.setDirty(true, true);
}"""


@contextmanager
def open_frontend(comfy):
    """The page's `script_errors` lists every uncaught JavaScript error."""
    executable = shutil.which("chromium")
    assert executable, "Chromium is not on PATH. Install it, as .ci/run does."
    comfy.post("/settings", _SETTINGS).raise_for_status()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=[*_FLAGS, _OFFLINE])
        page = browser.new_page(viewport={"width": 1600, "height": 900}, reduced_motion="reduce")
        page.script_errors = []
        page.on("pageerror", lambda error: page.script_errors.append(error.stack or error.message))
        # Chromium hands over file dialogs only some time after the first listener is added.
        page.on("filechooser", lambda _: None)
        page.set_default_timeout(PATIENCE_S * 1000)
        page.goto(comfy.url)
        page.wait_for_function(_STARTED, polling=250)
        page.evaluate(_RECORD_OUTCOMES)
        start_afresh(page)
        page.set_default_timeout(_STEP_MS)
        expect.set_options(timeout=_STEP_MS)
        yield page
        browser.close()


def settle(page):
    """Wait until the graph has loaded, the camera views have their answers, and all of it is drawn."""
    page.evaluate(_SETTLE)


def start_afresh(page):
    """Leave no nodes, results, toasts or settings for the next user of the page."""
    settle(page)
    page.emulate_media(reduced_motion="reduce")
    page.evaluate(_START_AFRESH)


def load_workflow(page, workflow):
    """Open a workflow file as a user does. A bare name means a shipped one."""
    path = workflow if isinstance(workflow, Path) else REPOSITORY / "workflows" / f"{workflow}.json"
    page.set_input_files("#comfy-file-input", path)
    # Emptying the input is the last thing that the frontend does.
    expect(page.locator("#comfy-file-input")).to_have_value("")
    settle(page)


def load_api_graph(page, prompt):
    """Open a graph with all of its nodes in view."""
    page.evaluate(_LOAD_IN_VIEW, prompt)
    settle(page)


def api_graph(page):
    """The open workflow as the frontend would queue it."""
    return page.evaluate("async () => (await app.graphToPrompt()).output")


def press_run(page):
    """Returns the prompt's id."""
    with page.expect_response(
        lambda reply: reply.url.endswith("/prompt") and reply.request.method == "POST"
    ) as sent:
        page.get_by_test_id("queue-button").click()
    assert sent.value.ok, sent.value.text()
    return sent.value.json()["prompt_id"]


def run_in_browser(page):
    outcome = page.wait_for_function(
        "(id) => outcomes[id]", arg=press_run(page), polling=200, timeout=PATIENCE_S * 1000
    )
    event, detail = outcome.json_value()
    assert event == "execution_success", detail
    return page.evaluate("JSON.parse(JSON.stringify(app.nodeOutputs))")
