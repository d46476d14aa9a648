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
