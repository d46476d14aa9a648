"""Test-only nodes that carry Python values between a test and its own server."""

import pickle
from pathlib import Path


class TestGive:
    RETURN_TYPES = ("*",)
    FUNCTION = "give"
    CATEGORY = "tests"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"path": ("STRING", {})}}

    def give(self, path):
        from dynavid_core.flow.field import Flow
        from dynavid_nodes.motion import to_wire

        value = pickle.loads(Path(path).read_bytes())
        # Built again, because unpickled arrays are writable.
        return (to_wire(Flow(**vars(value))) if isinstance(value, Flow) else value,)


class TestTake:
    RETURN_TYPES = ()
    FUNCTION = "take"
    CATEGORY = "tests"
    OUTPUT_NODE = True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"value": ("*", {}), "path": ("STRING", {})}}

    def take(self, value, path):
        from dynavid_nodes.motion import MotionWire, as_flow

        Path(path).write_bytes(pickle.dumps(as_flow(value) if isinstance(value, MotionWire) else value))
        return ()


NODE_CLASS_MAPPINGS = {"TestGive": TestGive, "TestTake": TestTake}
