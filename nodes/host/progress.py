"""Progress and cancel: pass `node_progress()` to any core function that takes a `Progress`."""

import comfy.model_management
import comfy.utils

from dynavid_core.progress import Progress


def node_progress() -> Progress:
    """Drives the running node's bar, and raises once the user has cancelled. One per phase of work."""
    bar = comfy.utils.ProgressBar(1)

    def report(done: int, total: int) -> None:
        # The bar checks too, but only when its throttle lets an update through.
        comfy.model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(done, total)

    return report
