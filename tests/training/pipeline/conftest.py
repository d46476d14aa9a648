import pytest

from support.command_line import dynavid_train
from support.random_models import save_random_mini
from support.training_runs import write_random_cache
from support.wan_folder import save_small_wan


@pytest.fixture(scope="session")
def latents(tmp_path_factory):
    """A cache with every part, at 64x64 and 32x32."""
    return write_random_cache(tmp_path_factory.mktemp("caches") / "real")


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    """A random mini's folder."""
    folder = tmp_path_factory.mktemp("bases")
    save_random_mini(folder)
    return folder


@pytest.fixture(scope="session")
def wan(tmp_path_factory):
    return save_small_wan(tmp_path_factory.mktemp("wan"))


@pytest.fixture
def ingest(tmp_path):
    """Runs the command on tmp_path/videos, into tmp_path/dataset. Later options override the first."""

    def run(*options, folder=tmp_path / "videos"):
        shape = ["--size", "64x64", "--frames", 9, "--fps", 12, "--pairs", 2, "--cycle-percentile", 100]
        flow = [] if {"--flow-dir", "--raft-weights"} & set(options) else ["--estimator", "dis"]
        return dynavid_train("ingest", folder, "-o", tmp_path / "dataset", *shape, *flow, *options)

    return run
