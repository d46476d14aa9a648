"""A real ComfyUI in a subprocess: the `comfy` fixture. `graph.py` shows how to run nodes on it.

Put files in with `comfy.upload(path)`, or write under `comfy.input`, `comfy.models("loras")` and so
on. Every module in `comfy_nodes/` is loaded as a custom node, for tests only.
"""

import json
import runpy
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from .graph import Graph, Refused, Result

REPOSITORY = Path(__file__).resolve().parents[2]
# Generous, because a loaded machine is no reason to fail.
PATIENCE_S = 600


class Comfy:
    def __init__(self, base, port, process):
        self.base, self.process = base, process
        self.url = f"http://127.0.0.1:{port}"
        self.input, self.output, self.temp = (base / name for name in ("input", "output", "temp"))
        self.patience_s = PATIENCE_S
        self.http = requests.Session()
        self.http.trust_env = False

    @property
    def log(self):
        return (self.base / "server.log").read_text(encoding="utf-8", errors="replace")

    def models(self, kind):
        folder = self.base / "models" / kind
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def get(self, route):
        response = self.http.get(self.url + route, timeout=PATIENCE_S)
        response.raise_for_status()
        return response.json()

    def post(self, route, body=None):
        return self.http.post(self.url + route, json=body or {}, timeout=PATIENCE_S)

    def schema(self, node_type):
        found = self.get(f"/object_info/{node_type}")
        assert node_type in found, f"{node_type} is not registered. The server said:\n{self.log[-3000:]}"
        return found[node_type]

    def upload(self, path, subfolder=""):
        """Send a file to the input folder as the frontend does. Returns its name for a widget."""
        form = {"subfolder": subfolder, "overwrite": "true"}
        files = {"image": (path.name, path.read_bytes())}
        name = self.http.post(f"{self.url}/upload/image", data=form, files=files).json()["name"]
        return f"{subfolder}/{name}" if subfolder else name

    def graph(self, workflow=None):
        """An empty graph, or a shipped one from workflows/api/ by name."""
        if workflow is None:
            return Graph(self, {})
        return Graph(self, json.loads((REPOSITORY / f"workflows/api/{workflow}.json").read_text("utf-8")))

    def queue(self, prompt, client_id="tests"):
        """POST /prompt. Returns the prompt's id."""
        reply = self.post("/prompt", {"prompt": prompt, "client_id": client_id}).json()
        faults = [fault for node in reply.get("node_errors", {}).values() for fault in node["errors"]]
        if faults or "error" in reply:
            raise Refused("; ".join(f"{f['message']}: {f['details']}" for f in faults or [reply["error"]]))
        return reply["prompt_id"]

    def wait(self, prompt_id):
        """The result of a queued prompt. Raises `Refused` for a DynaVidError or a cancel."""
        history = self._poll(lambda: self.get(f"/history/{prompt_id}"))[prompt_id]
        events = dict(history["status"]["messages"])
        if "execution_interrupted" in events:
            raise Refused("Cancelled")
        if error := events.get("execution_error"):
            message = error["exception_message"].strip()
            if error["exception_type"].endswith("DynaVidError"):
                raise Refused(message)
            raise AssertionError(f"{error['node_type']} crashed: {message}\n{''.join(error['traceback'])}")
        return Result(self, history["outputs"], set(events["execution_cached"]["nodes"]))

    def _poll(self, ask):
        deadline = time.monotonic() + self.patience_s
        pause = 0.01
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(requests.ConnectionError):
                if answer := ask():
                    return answer
            time.sleep(pause := min(pause * 1.3, 0.25))
        raise AssertionError(f"ComfyUI stopped or did not answer:\n{self.log[-3000:]}")


@contextmanager
def running_comfy(base, *options):
    """Serve `base` until the block ends. `options` go to ComfyUI's main.py."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    prepare_server = runpy.run_path(str(REPOSITORY / "scripts" / "serve_comfyui.py"))["prepare_server"]
    command = [*prepare_server(base, port, cpu=True), *options]
    for module in (Path(__file__).parent / "comfy_nodes").glob("*.py"):
        (base / "custom_nodes" / module.name).symlink_to(module)
    with (base / "server.log").open("wb") as log:
        process = subprocess.Popen(command, cwd=base, stdout=log, stderr=subprocess.STDOUT)
    try:
        comfy = Comfy(base, port, process)
        comfy._poll(lambda: comfy.get("/system_stats"))
        yield comfy
    finally:
        process.kill()
        process.wait()
