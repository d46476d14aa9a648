"""A server's memory, for the checks in scripts/. Mapped files do not count: the system can drop them."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

_SAMPLE_EVERY_S = 0.02


def own_bytes(comfy):
    memory = psutil.Process(comfy.process.pid).memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def cpu_seconds(comfy):
    return sum(psutil.Process(comfy.process.pid).cpu_times()[:2])


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def peak_memory(comfy, limit_bytes):
    """Yields the peak so far. A server that passes the limit is stopped before it harms the machine."""
    peak, done = Peak(), threading.Event()

    def sample():
        while not done.wait(_SAMPLE_EVERY_S) and comfy.process.poll() is None:
            peak.bytes = max(peak.bytes, own_bytes(comfy))
            if peak.bytes > limit_bytes:
                print(f"Stopping the server, which holds {peak.bytes / 1e9:.1f} GB.")
                comfy.process.kill()

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()
