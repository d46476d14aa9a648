"""A test-only node that lets a test count runs, hold one up, or fail it."""

import time
from pathlib import Path

import comfy.model_management


class TestGate:
    """Logs `text` in `folder`/runs, waits while `text`.hold is there, and fails if `text`.fail is."""

    RETURN_TYPES = ("*",)
    FUNCTION = "run"
    CATEGORY = "tests"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"value": ("*", {}), "folder": ("STRING", {}), "text": ("STRING", {})}}

    @classmethod
    def IS_CHANGED(cls, **_):
        return float("nan")

    def run(self, value, folder, text):
        def marked(kind):
            return text in {file.stem for file in Path(folder).glob(f"*.{kind}")}

        with Path(folder, "runs").open("a", encoding="utf-8") as log:
            log.write(text + "\n")
        while marked("hold"):
            comfy.model_management.throw_exception_if_processing_interrupted()
            time.sleep(0.02)
        if marked("fail"):
            raise RuntimeError(f"{text} was told to fail.")
        return (value,)


NODE_CLASS_MAPPINGS = {"TestGate": TestGate}
