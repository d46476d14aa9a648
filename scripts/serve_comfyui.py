"""Start ComfyUI on 127.0.0.1 with this pack loaded. Other options are passed on to ComfyUI."""

import argparse
import os
import sys
from pathlib import Path

PACK = Path(__file__).resolve().parents[1]
PACK_NAME = "DynaVid"


def comfyui_folder() -> Path:
    folder = Path(os.environ.get("COMFYUI_DIR") or PACK / ".venv" / "ComfyUI").resolve()
    if not (folder / "main.py").is_file():
        raise SystemExit(f"{folder} holds no ComfyUI. Run `make setup`, or set COMFYUI_DIR to a checkout.")
    return folder


def prepare_server(base_directory: Path, port: int, cpu: bool) -> list[str]:
    """Link the pack into a base directory, and return the command that serves it."""
    link = base_directory / "custom_nodes" / PACK_NAME
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.resolve() != PACK:
        link.unlink(missing_ok=True)
        link.symlink_to(PACK, target_is_directory=True)
    return [
        *(sys.executable, str(comfyui_folder() / "main.py")),
        *("--listen", "127.0.0.1", "--port", str(port)),
        *("--base-directory", str(base_directory.resolve()), "--database-url", "sqlite:///:memory:"),
        *("--disable-api-nodes", "--disable-auto-launch", "--preview-method", "auto"),
        # On a CPU, ComfyUI would pick a slower attention than the one that it uses on a GPU.
        *(["--cpu", "--use-pytorch-cross-attention"] if cpu else []),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8188)
    parser.add_argument("--base-directory", type=Path, default=PACK / "out" / "comfy")
    options, passed_on = parser.parse_known_args()

    import torch

    cpu = not torch.accelerator.is_available()
    os.execv(sys.executable, [*prepare_server(options.base_directory, options.port, cpu), *passed_on])


if __name__ == "__main__":
    main()
