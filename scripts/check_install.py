"""Install the last commit as a user would, each way in a clean environment outside the checkout, and use it.

    wheel    build the wheel, install it, and run `dynavid demo`
    git      `pip install git+file://...`, and run `dynavid demo`
    comfyui  install ComfyUI, clone into custom_nodes, check that requirements.txt changes none of
             ComfyUI's packages, and run the mini workflow through that server

Each way downloads PyTorch and needs about 8 GB of disk, which it frees at the end. Run it from `.venv`.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from serve_comfyui import PACK, comfyui_folder

from dynavid_core.video import read_video


class Environment:
    def __init__(self, python: str, folder: Path) -> None:
        self.folder = folder
        self.programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
        self.python = self.programs / "python"
        self.run(python, "-m", "venv", "env")

    def run(self, *command: str | Path) -> str:
        return subprocess.check_output(command, cwd=self.folder, encoding="utf-8", errors="replace")

    def install(self, *what: str | Path) -> None:
        self.run(self.python, "-m", "pip", "install", "--no-compile", *what)

    def versions(self) -> dict[str, str]:
        listed = json.loads(self.run(self.python, "-m", "pip", "list", "--format=json"))
        return {package["name"]: package["version"] for package in listed}

    def clone(self, name: str) -> Path:
        self.run("git", "clone", "--quiet", PACK, name)
        return self.folder / name

    def demo(self) -> Path:
        self.run(self.programs / "dynavid-train", "--help")
        self.run(self.programs / "dynavid", "demo", "-o", "démo.mp4")
        return self.folder / "démo.mp4"


def wheel(environment: Environment) -> Path:
    # `build` makes the wheel from the source archive, so this checks both.
    environment.run(sys.executable, "-m", "build", "--outdir", "dist", environment.clone("source"))
    environment.install(*(environment.folder / "dist").glob("*.whl"))
    return environment.demo()


def git(environment: Environment) -> Path:
    environment.install(f"git+{PACK.as_uri()}")
    return environment.demo()


def comfyui(environment: Environment) -> Path:
    folder = environment.folder
    environment.install("-r", comfyui_folder() / "requirements.txt")
    before = environment.versions()
    pack = environment.clone("custom_nodes/my copy-v1.2 (été)")
    environment.install("-r", pack / "requirements.txt")
    after = environment.versions()
    if changed := [
        f"{name} {old} to {after.get(name)}" for name, old in before.items() if after.get(name) != old
    ]:
        raise SystemExit(f"requirements.txt changed {', '.join(changed)}.")
    print(
        f"requirements.txt kept {len(before)} packages, and added {', '.join(sorted(after.keys() - before))}."
    )

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--cpu", "--port", str(port), "--base-directory", str(folder), "--disable-api-nodes"]
    command = [
        environment.python,
        comfyui_folder() / "main.py",
        *options,
        "--database-url",
        "sqlite:///:memory:",
    ]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(1)
            (folder / "shots.csv").write_text("shot,move\norbit,orbit:30\n", encoding="utf-8")
            workflow = pack / "workflows" / "api" / "mini_camera.json"
            batch = ["batch", str(workflow), "shots.csv", "--server", f"127.0.0.1:{port}", "-o", "shots"]
            environment.run(Path(sys.executable).with_name("dynavid"), *batch)
        finally:
            server.kill()
    return folder / "shots" / "orbit.mp4"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    ways = {way.__name__: way for way in (wheel, git, comfyui)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("way", choices=ways)
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    options = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory(prefix="dynavid-install-") as folder:
        environment = Environment(options.python, Path(folder))
        frames, fps = read_video(ways[options.way](environment))
        if (frames == frames[0]).all():
            raise SystemExit("The video does not move.")
        python, torch = environment.run(environment.python, "-V").strip(), environment.versions()["torch"]
        print(f"{options.way}, {python}, torch {torch}: made {len(frames)} frames at {fps:g} fps.")


if __name__ == "__main__":
    main()
