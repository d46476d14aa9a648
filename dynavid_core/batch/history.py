"""What ComfyUI's replies say of a prompt: its files, its scores, its time, or why it failed."""

from typing import Any

from .server import Json
from .workflow import Workflow


def refusal(reply: Json, workflow: Workflow) -> str:
    """Why POST /prompt refused all or part of a graph. Empty if it took the whole."""
    faults = [
        f"{workflow.titles.get(key, key)}: {fault['message']} ({fault['details']})."
        for key, node in reply.get("node_errors", {}).items()
        for fault in node["errors"]
    ]
    return " ".join(faults) or (reply["error"]["message"] if "error" in reply else "")


def failure(history: Json, workflow: Workflow) -> str:
    """Empty if the prompt succeeded."""
    if history["status"]["status_str"] == "success":
        return ""
    if error := dict(history["status"]["messages"]).get("execution_error"):
        title = workflow.titles.get(error["node_id"], error["node_type"])
        return f"{title}: {' '.join(error['exception_message'].split()) or error['exception_type']}"
    return "It was cancelled on the server."


def seconds(history: Json) -> float:
    stamps = [detail["timestamp"] for _, detail in history["status"]["messages"]]
    return round((max(stamps) - min(stamps)) / 1000, 2)


def result_files(history: Json, workflow: Workflow) -> list[tuple[str, Json]]:
    """(node's title, entry) for the files that the prompt saved, or for its previews if it saved none."""
    listed = [
        (key, entry)
        for key in workflow.titles
        for entries in history["outputs"].get(key, {}).values()
        if isinstance(entries, list)
        for entry in entries
        if isinstance(entry, dict) and "filename" in entry
    ]
    saved = [(key, entry) for key, entry in listed if entry.get("type") == "output"]
    previews = [(key, entry) for key, entry in listed if key in workflow.outputs]
    return [(workflow.titles[key], entry) for key, entry in saved or previews]


def motion_scores(history: Json, workflow: Workflow) -> dict[str, dict[str, Any]]:
    """The figures of each score node, by its title, without their curves."""
    scores: dict[str, dict[str, Any]] = {}
    for key, title in workflow.titles.items():
        for index, figures in enumerate(history["outputs"].get(key, {}).get("motion_score", ())):
            label = f"{title} ({key}.{index})" if title in scores else title
            scores[label] = {name: value for name, value in figures.items() if name != "per_frame"}
    return scores
