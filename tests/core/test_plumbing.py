import numpy as np
import pytest
from safetensors.numpy import save_file

from dynavid_core.atomic import atomic_path
from dynavid_core.parallel import MAX_WORKERS, for_each_frame, map_frames


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text("new")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.txt", "old")]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 40])
def test_frames_come_back_in_order(count):
    assert list(map_frames(lambda index: index**2, count)) == [index**2 for index in range(count)]


def test_progress_cancels_the_rest_of_the_work():
    started = []

    def cancel(_done, _total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        for_each_frame(started.append, 1000, cancel)
    assert len(started) <= MAX_WORKERS + 2


def test_a_safetensors_file_is_as_readable_as_any_other(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_path(tmp_path / "weights.safetensors") as partial:
        save_file({"weight": np.ones(1)}, partial)
    assert (tmp_path / "weights.safetensors").stat().st_mode == (tmp_path / "plain").stat().st_mode
