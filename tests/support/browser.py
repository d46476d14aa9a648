"""ComfyUI's frontend in Chromium: the `page` fixture, a playwright Page that all tests share.

load_workflow(page, "mini_camera")   # or a Path; load_api_graph(page, graph.prompt) for any graph
shown = run_in_browser(page)         # presses Run; returns each node's ui output by id
page.evaluate("app.graph.nodes.length"); page.screenshot(path=...)
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

from .server import PATIENCE_S, REPOSITORY

_SETTINGS = {
    "Comfy.TutorialCompleted": True,
    "LiteGraph.Canvas.MinFontSizeForLOD": 0,
    # Without a GPU, every redraw is paid for in CPU time.
    "LiteGraph.Canvas.MaximumFps": 5,
    "Comfy.Minimap.Visible": False,
    "Comfy.Graph.CanvasInfo": False,
    "Comfy.Workflow.Persist": False,
}
_FLAGS = ["--disable-background-networking", "--disable-gpu", "--no-proxy-server"]
# No name resolves, so the frontend can reach nothing but the test server.
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

_WATCH_RUN = """() => {
    window.testRun = new Promise((resolve) => {
        for (const name of ["execution_success", "execution_error", "execution_interrupted"])
            app.api.addEventListener(name, ({ detail }) => resolve([name, detail]), { once: true });
    }).then((outcome) => (window.testOutcome = outcome));
    window.testOutcome = null;
}"""


@contextmanager
def open_frontend(comfy):
    """The page's `script_errors` lists every uncaught JavaScript error."""
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium")
    assert executable, "Chromium is not on PATH. Install it, as .ci/run does."
    comfy.post("/settings", _SETTINGS).raise_for_status()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=[*_FLAGS, _OFFLINE])
        page = browser.new_page(viewport={"width": 1600, "height": 900}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_S * 1000 / 2)
        page.script_errors = []
        page.on("pageerror", lambda error: page.script_errors.append(str(error)))
        page.goto(comfy.url)
        page.wait_for_function("window.app?.extensionManager?.workflow.activeWorkflow", polling=250)
        yield page
        browser.close()


def load_workflow(page, workflow):
    """Open a workflow file as a user does. A bare name means a shipped one."""
    path = workflow if isinstance(workflow, Path) else REPOSITORY / "workflows" / f"{workflow}.json"
    page.evaluate("async () => { await app.reloadNodeDefs(); app.graph.clear() }")
    page.set_input_files("#comfy-file-input", path)
    page.wait_for_function("app.graph.nodes.length > 0 && !app.configuringGraph", polling=100)


def load_api_graph(page, prompt):
    page.evaluate(
        "async (prompt) => { await app.reloadNodeDefs(); await app.loadApiJson(prompt, 'test') }", prompt
    )


def api_graph(page):
    """The open workflow as the frontend would queue it."""
    return page.evaluate("async () => (await app.graphToPrompt()).output")


def run_in_browser(page):
    page.evaluate(_WATCH_RUN)
    with page.expect_response(
        lambda reply: reply.url.endswith("/prompt") and reply.request.post_data
    ) as sent:
        page.get_by_test_id("queue-button").click()
    assert sent.value.ok, sent.value.text()
    event, detail = page.wait_for_function("window.testOutcome", polling=200).json_value()
    assert event == "execution_success", detail
    return page.evaluate("JSON.parse(JSON.stringify(app.nodeOutputs))")
