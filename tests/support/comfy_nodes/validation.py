"""A test-only node that validates a prompt as POST /prompt does, without queueing it."""

import json

import execution


class TestValidate:
    RETURN_TYPES = ("*",)
    FUNCTION = "validate"
    CATEGORY = "tests"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"prompt": ("STRING", {})}}

    async def validate(self, prompt):
        """Each fault's type, and the value at fault."""
        graph = json.loads(prompt)
        _, error, _, node_errors = await execution.validate_prompt("validation", graph, None)
        faults = [
            (fault["type"], graph[key]["inputs"].get(fault["extra_info"].get("input_name")))
            for key, node in node_errors.items()
            for fault in node["errors"]
        ]
        return (faults or ([(error["type"], error["message"])] if error else []),)


NODE_CLASS_MAPPINGS = {"TestValidate": TestValidate}
