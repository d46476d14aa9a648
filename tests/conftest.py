import os
from pathlib import Path

import pytest
from hypothesis import settings

# Threads only slow down models this small. Subprocesses inherit the setting.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "samples"


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample files, which lies beside the repository or not at all."""
    if not SAMPLES.is_dir():
        pytest.skip("../shared/samples is absent")
    return SAMPLES


@pytest.fixture(scope="session")
def expected(samples):
    import json

    return json.loads((samples / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def comfy(tmp_path_factory):
    """The one ComfyUI server of the session: see support/server.py and support/graph.py."""
    from support.server import running_comfy

    with running_comfy(tmp_path_factory.mktemp("comfy")) as server:
        yield server


@pytest.fixture(scope="session")
def page(comfy):
    """That server's frontend in Chromium: see support/browser.py."""
    from support.browser import open_frontend

    with open_frontend(comfy) as frontend:
        yield frontend
