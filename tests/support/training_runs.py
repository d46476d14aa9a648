"""Tiny training runs on random latents, and processes of their own to run them in."""

import json
import multiprocessing
import os
import signal
import socket
import sys

import torch
import yaml
from safetensors.torch import load_file

from dynavid_core.camera.moves import parse_move
from dynavid_training.config import TrainConfig
from dynavid_training.data.store import CacheWriter
from dynavid_training.run_folder import weights_file
from dynavid_training.trainer import train

from .random_models import TINY, tiny_header

# A server that has imported torch once, from which each process is forked.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["dynavid_training.trainer", "dynavid_training.cache.run", "peft"])
_CHANGES = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")


def write_random_cache(folder, clips=5, seed=0, sizes=((64, 64), (32, 32))):
    header = tiny_header("motion")
    torch.manual_seed(seed)
    with CacheWriter(folder, header) as cache:
        for n in range(clips):
            camera = parse_move(f"orbit:{10 * n + 10}", header.frames, header.fps)
            for clip in (header.clip(*size) for size in sizes):
                latents = {part: 1 + torch.randn(clip.latent_shape) for part in ("video", "flow")}
                text = torch.randn(3, TINY.text_width)
                cache.add(f"{folder.name} {n}", clip, text=text, camera=camera, **latents)
    return folder


def tiny_config(kind, output, *caches, model=None, **changes):
    settings = {"steps": 3, "batch_size": 2, "precision": "float32", "tensorboard": False}
    settings |= {"optimizer": {"learning_rate": 1e-3, "warmup_steps": 0}, "base": "scratch"}
    datasets = [cache if isinstance(cache, dict) else {"cache": cache} for cache in caches]
    header = tiny_header(kind, **model or {})
    return TrainConfig(model=header, output=output, datasets=datasets, **settings | changes)


def write_config(config):
    path = config.output.with_suffix(".yaml")
    settings = config.model_dump(mode="json", exclude_defaults=True)
    path.write_text(yaml.safe_dump(settings, allow_unicode=True), encoding="utf-8")
    return path


def trained(run):
    return load_file(weights_file(run))


def logged(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_bytes().splitlines()]


def largest_gap(first, second):
    assert first.keys() == second.keys()
    return max((first[key] - second[key]).abs().max().item() for key in first)


def in_processes(count, work, *arguments, sharded=False):
    """Run `work` in the environment that `accelerate launch` gives. Returns the exit codes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = {"ACCELERATE_USE_CPU": "true", "ACCELERATE_USE_FSDP": sharded}
    if count > 1:
        shared |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": count}
    ranks = [{"RANK": rank, "LOCAL_RANK": rank} if count > 1 else {} for rank in range(count)]
    processes = [_PROCESSES.Process(target=_enter, args=(shared | own, work, arguments)) for own in ranks]
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.join(600)
        return [process.exitcode for process in processes]
    finally:
        for process in processes:
            process.kill()


def _enter(environment, work, arguments):
    os.environ.update({name: str(value) for name, value in environment.items()})
    work(*arguments)


def train_each(*configs):
    for config in configs:
        train(config)


def train_until_killed(config, changes):
    """Die, with no chance to tidy up, just before the run's folder is changed for the nth time."""

    def count(event, arguments):
        nonlocal changes
        is_ours = event in ("os.remove", "os.rmdir") or str(arguments[:1]).count(config.output.name)
        if event in _CHANGES and is_ours and not (changes := changes - 1):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    train(config)
