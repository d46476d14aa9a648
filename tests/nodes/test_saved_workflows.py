"""A saved workflow finds a node by its id, its widgets' values by position, and its outputs by number.

node_snapshot.txt lists them. When a test here fails it writes the new list beside its other files. If nodes
were only added, or optional inputs or outputs appended, copy that list over. Any other change breaks users'
workflows.
"""

from pathlib import Path

SNAPSHOT = Path(__file__).with_name("node_snapshot.txt")


def lines_of(node_type, schema):
    yield node_type
    for group in ("required", "optional"):
        for name in schema["input_order"].get(group, ()):
            kind, options = schema["input"][group][name]
            # The frontend adds a widget after these, which takes up a position too.
            controlled = options.get("control_after_generate", name in ("seed", "noise_seed"))
            yield f"  {group} {name}: {options.get('widgetType', kind)}" + " with control" * bool(controlled)
    for name, kind in zip(schema["output_name"], schema["output"], strict=True):
        yield f"  output {name}: {kind}"


def test_node_ids_inputs_and_outputs_keep_their_order(comfy, tmp_path):
    ours = {name: node for name, node in comfy.get("/object_info").items() if "DynaVid" in node["category"]}
    now = "".join(f"{line}\n" for name in sorted(ours) for line in lines_of(name, ours[name]))
    (tmp_path / SNAPSHOT.name).write_text(now, encoding="utf-8")
    assert now == SNAPSHOT.read_text(encoding="utf-8"), f"The new list is {tmp_path / SNAPSHOT.name}"
