"""What a run shows while it trains: a bar with an ETA, `log.jsonl` and TensorBoard."""

import json
import time
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from dynavid_core.atomic import atomic_path

from .config import TrainConfig

LOG_FILE = "log.jsonl"


class Report:
    def __init__(self, config: TrainConfig, start: int) -> None:
        self._config = config
        self._bar = tqdm(desc=config.model.name, initial=start, total=config.steps, unit="step", disable=None)
        self._losses: list[float] = []
        self._since = time.monotonic()
        self._board = None
        _forget_steps_after(start, config.output / LOG_FILE)
        if config.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(config.output / "tensorboard", purge_step=start + 1)

    def step(self, done: int, loss: float, **readings: float) -> None:
        config = self._config
        self._losses.append(loss)
        self._bar.update()
        if done % config.log_every and done < config.steps:
            return
        seconds = (time.monotonic() - self._since) / len(self._losses)
        readings = {"loss": fmean(self._losses), **readings, "seconds_per_step": seconds}
        self._losses, self._since = [], time.monotonic()
        with (config.output / LOG_FILE).open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps({"step": done, **readings}) + "\n")
        if self._board is not None:
            for name, value in readings.items():
                self._board.add_scalar(name, value, done)
        self._bar.set_postfix(loss=f"{readings['loss']:.4f}", refresh=False)
        if self._bar.disable:
            # A cluster's job log has no terminal, and still wants an ETA.
            left = tqdm.format_interval(seconds * (config.steps - done))
            print(
                f"step {done}/{config.steps}  loss {readings['loss']:.4f}  {seconds:.2f} s/step  {left} left",
                flush=True,
            )

    def close(self) -> None:
        self._bar.close()
        if self._board is not None:
            self._board.close()


def _forget_steps_after(step: int, log: Path) -> None:
    """A resumed run repeats them. A line without its end was cut off by a kill."""
    lines = log.read_bytes().splitlines(keepends=True) if log.exists() else []
    kept = [line for line in lines if line.endswith(b"}\n") and json.loads(line)["step"] <= step]
    with atomic_path(log) as partial:
        partial.write_bytes(b"".join(kept))
