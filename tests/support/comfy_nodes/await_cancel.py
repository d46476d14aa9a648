"""A test-only node that keeps another from finishing before a test's cancel has arrived."""

import time

import comfy.model_management
from comfy_execution.progress import ProgressHandler, get_progress_state


class Brake(ProgressHandler):
    def __init__(self, node_id):
        super().__init__("brake")
        self.node_id, self.reports = node_id, 0

    def update_handler(self, node_id, *_):
        # The first report has to reach the client, which cancels when it sees it.
        self.reports += node_id == self.node_id
        while self.reports > 1 and not comfy.model_management.processing_interrupted():
            time.sleep(0.01)


class TestAwaitCancel:
    """ComfyUI runs an output node without links first, and drops the handler with the prompt."""

    RETURN_TYPES = ()
    FUNCTION = "run"
    CATEGORY = "tests"
    OUTPUT_NODE = True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"node_id": ("STRING", {})}}

    @classmethod
    def IS_CHANGED(cls, **_):
        return float("nan")

    def run(self, node_id):
        get_progress_state().register_handler(Brake(node_id))
        return ()


NODE_CLASS_MAPPINGS = {"TestAwaitCancel": TestAwaitCancel}
