"""Run E's step on a narrow 30-layer model, against diffusers' VACE class in a plain accelerate loop."""

import copy
import tempfile
import time
from pathlib import Path

import torch
from generation import NARROW
from training_step import plain_loop, random_trainer, resized, vace_twin

from dynavid_training.config import read_config
from dynavid_training.workload import Workload

ROUNDS = 8


def measure():
    config = resized(
        read_config(Path("paper/e_flow_branch")), transformer=NARROW, width=384, height=256, frames=17
    )
    with tempfile.TemporaryDirectory() as folder:
        changes = {"precision": "float32", "batch_size": 1, "optimizer": {"warmup_steps": 0}}
        # It buys time with memory, and the target allows no more of either.
        changes["keep_attention"] = False
        trainer = random_trainer(config, Path(folder), torch.device("cpu"), **changes)
        batches = trainer.batches(next(trainer.plan.steps()))
        peer = plain_loop(copy.deepcopy(vace_twin(trainer.trainee.model)), trainer.config)
        steps = [lambda: trainer.step(batches)["loss"], lambda: peer(batches)]
        # In turns, and each one's best, because the machine's speed drifts.
        rounds = [[timed(step) for step in steps] for _ in range(ROUNDS)]
        ours, theirs = map(peak_bytes, steps)
    assert all(abs(first[1] - second[1]) < 1e-4 for first, second in rounds), "the two losses differ"
    # Both hold the same weights and optimiser state, so a step's own memory decides.
    assert ours <= theirs, f"our step takes {ours:,} bytes, and the peer's {theirs:,}"
    print(f"train_step memory: {ours / 2**20:.1f} MiB against {theirs / 2**20:.1f}")
    return tuple(min(seconds for seconds, _ in side) for side in zip(*rounds, strict=True))


def timed(step):
    start = time.process_time()
    loss = step()
    return time.process_time() - start, loss


def peak_bytes(step):
    with Workload() as work:
        step()
    return work.peak_bytes
