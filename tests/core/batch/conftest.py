import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from support.command_line import dynavid
from support.server import PATIENCE_S


class Job:
    """A workflow, a shot list and an output folder. The workflow saves one picture of a given colour."""

    def __init__(self, comfy, folder):
        self.comfy, self.folder, self.out = comfy, folder, folder / "résultats 出力"
        self.list, self.url = folder / "shots.csv", comfy.url
        self.graph = comfy.graph()
        picture = self.add("Picture", "EmptyImage", width=8, height=8)
        gate = self.add("Prompt", "TestGate", value=picture, folder=str(folder), text="default")
        self.add("Save", "SaveImage", images=gate, filename_prefix=f"batch/{folder.name}")

    def add(self, title, node_type, **inputs):
        node = self.graph.add(node_type, **inputs)
        self.graph.prompt[node.id]["_meta"] = {"title": title}
        return node

    def arguments(self, shots=None):
        workflow = self.folder / "workflow.json"
        workflow.write_text(json.dumps(self.graph.prompt), encoding="utf-8")
        if shots is not None:
            self.list.write_bytes(shots.encode())
        return ["batch", workflow, self.list, "--server", self.url, "-o", self.out]

    def run(self, shots=None, *options):
        return self.command(*self.arguments(shots), *options)

    def command(self, *arguments):
        # Once the browser is open, this thread's event loop belongs to playwright.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(dynavid, *arguments).result()

    def settings(self, shots):
        """What each shot would set, by name."""
        outcome = self.run(shots, "--check")
        assert outcome.code == 0, outcome.err
        lines = (line.partition(": ") for line in outcome.out.splitlines())
        return {name: json.loads(values) for name, _, values in lines}

    def start(self, shots, held, *options):
        """The command in a process of its own, once the shot with the text `held` is running."""
        (self.folder / f"{held}.hold").touch()
        # A shell's background job ignores Ctrl+C, and so would its children.
        heed_ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
        main = [sys.executable, "-c", f"{heed_ctrl_c}; from dynavid_core.cli import main; main()"]
        process = subprocess.Popen(
            [*main, *self.arguments(shots), *options], stderr=subprocess.PIPE, text=True
        )
        self.until(lambda: held in self.runs or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        return process

    def release(self):
        for file in self.folder.glob("*.hold"):
            file.unlink()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.03)

    @property
    def runs(self):
        log = self.folder / "runs"
        return log.read_text(encoding="utf-8").splitlines() if log.exists() else []

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_bytes())

    @property
    def colours(self):
        """The blue value of each result."""
        return {file.stem: Image.open(file).getpixel((0, 0))[2] for file in self.out.glob("*.png")}


@pytest.fixture
def job(comfy, tmp_path):
    job = Job(comfy, tmp_path)
    yield job
    job.release()
