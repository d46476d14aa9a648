"""How long work reports to its caller, and is cancelled by it."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with (done, total) on the caller's thread. It cancels the work by raising."""


def no_progress(done: int, total: int) -> None:
    pass
