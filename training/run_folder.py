"""A run on disk: `step-N/` folders that appear whole, and the settings that they were trained with."""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dynavid_core.errors import DynaVidError

WEIGHTS_FILE = "weights.safetensors"
OPTIMIZER_FILE = "optimizer.safetensors"
SETTINGS_FILE = "settings.json"
KEEP_FILE = "keep.txt"
_UNFINISHED = ".unfinished"
# With any of these changed, the saved state would belong to another run.
_FIXED = (
    *("model.", "lora.", "optimizer.name", "seed", "batch_size"),
    *("train_camera_encoder", "normalise_poses", "data_id", "start_id"),
)
_DIGESTS = {"data_id": "other clips", "start_id": "other weights as its base or branch_start"}

log = logging.getLogger(__name__)


def saved_steps(run: Path) -> dict[int, Path]:
    """Oldest first."""
    folders = [folder for folder in run.glob("step-*") if folder.name[5:].isdecimal()]
    return dict(sorted((int(folder.name[5:]), folder) for folder in folders))


def weights_file(source: Path) -> Path:
    """The checkpoint that a path stands for: the file itself, a step's, or a run's latest."""
    if source.is_file():
        return source
    folder = [source, *saved_steps(source).values()][-1]
    if not (folder / WEIGHTS_FILE).is_file():
        raise DynaVidError(
            f"{source} is not a checkpoint, or a run that has saved one. Train that run first."
        )
    return folder / WEIGHTS_FILE


@contextmanager
def saving_step(run: Path, step: int, settings: dict[str, Any], keep: int) -> Iterator[Path]:
    """Yield a hidden folder to fill. Older steps go only once it is on the disk under its own name."""
    folder = run / _UNFINISHED
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    yield folder
    (folder / SETTINGS_FILE).write_text(json.dumps({"format": 1, **settings}, indent=1), encoding="utf-8")
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    folder.rename(run / f"step-{step:06d}")
    for old in list(saved_steps(run).values())[:-keep]:
        if not (old / KEEP_FILE).exists():
            shutil.rmtree(old.rename(folder))


def keep_step(source: Path, needed_by: Path) -> None:
    """A branch is useless without its base, which the base's run would delete if it trained on."""
    folder = weights_file(source).parent
    if (folder / SETTINGS_FILE).is_file():
        # Another account's run may be read-only.
        with suppress(OSError):
            (folder / KEEP_FILE).write_bytes(os.fsencode(needed_by.resolve()) + b" builds on this step.\n")


def read_settings(step_folder: Path) -> dict[str, Any]:
    """Under dotted keys, such as `optimizer.name`."""
    try:
        return _flatten(json.loads((step_folder / SETTINGS_FILE).read_text(encoding="utf-8")))
    except (OSError, ValueError, AttributeError):
        raise DynaVidError(f"{step_folder} is damaged. Remove it to go on from the step before.") from None


def check_finished(source: Path) -> None:
    """A run stands for its last step. Building on one that is still training would waste the next run."""
    for step, folder in list(saved_steps(source).items())[-1:]:
        if step < (steps := read_settings(folder)["steps"]):
            raise DynaVidError(
                f"{source} has reached step {step} of {steps}. Finish it, or name {folder} to use that step."
            )


def check_resumable(step_folder: Path, settings: dict[str, Any]) -> None:
    before = read_settings(step_folder)
    for key, value in _flatten(json.loads(json.dumps(settings))).items():
        if before.get(key, value) == value:
            continue
        change = _DIGESTS.get(key, f"{key} {before[key]}, not {value}")
        if key.startswith(_FIXED):
            raise DynaVidError(
                f"{step_folder} was trained with {change}. Restore that to resume, or give a new output."
            )
        log.warning("Resuming a run that had %s.", change)


def _flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
