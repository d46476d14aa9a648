"""Files that appear whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def partial_name(path: Path) -> Path:
    """A new, hidden sibling with the same suffix."""
    return path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_name(path)
    try:
        yield partial
        if path.suffix.lower() == ".safetensors":
            # The library makes its files private, which would hide a checkpoint from a server's account.
            partial.chmod(_usual_mode(path))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _usual_mode(beside: Path) -> int:
    """Python can read the umask only by changing it, for every thread."""
    probe = partial_name(beside)
    probe.touch()
    try:
        return probe.stat().st_mode
    finally:
        probe.unlink()
