import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Threads only slow down models this small. Subprocesses inherit the setting.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "samples"


@pytest.fixture(autouse=True)
def _same_random_numbers():
    """What a test draws must not depend on the tests before it."""
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample files, which lies beside the repository or not at all."""
    if not SAMPLES.is_dir():
        pytest.skip("../shared/samples is absent")
    return SAMPLES


@pytest.fixture(scope="session")
def expected(samples):
    return json.loads((samples / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def comfy(tmp_path_factory):
    """The one ComfyUI server of the session: see support/server.py and support/graph.py."""
    from support.server import running_comfy

    # The default cache, made independent of the machine's memory: it keeps the last prompt's values alone.
    with running_comfy(tmp_path_factory.mktemp("comfy"), "--cache-ram", "0", "1e6") as server:
        yield server


@pytest.fixture(scope="session")
def _frontend(comfy):
    from support.browser import open_frontend

    with open_frontend(comfy) as page:
        yield page


@pytest.fixture
def page(_frontend):
    """That server's frontend in Chromium: see support/browser.py. Starting it is slow, so it is reused."""
    from support.browser import start_afresh

    _frontend.script_errors.clear()
    yield _frontend
    start_afresh(_frontend)


@pytest.fixture(params=["classic", "vue"])
def renderer(request, page):
    """Runs a test under each of the frontend's node renderers, and fails it on an uncaught script error."""
    set_renderer = "(vue) => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', vue)"
    page.evaluate(set_renderer, request.param == "vue")
    yield request.param
    assert page.script_errors == []
