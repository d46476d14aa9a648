"""Blender as an oracle. `bpy` needs Python 3.11 and is GPL, so it lives in an environment of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = Path(__file__).resolve().parents[2] / ".venv" / "blender"
_PYTHON, _STAMP = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "installed"


def has_blender():
    return _STAMP.exists()


def install_blender():
    if has_blender():
        return
    python = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
    if python is None:
        raise SystemExit("Blender's bpy module needs Python 3.11. Put python3.11 on PATH.")
    subprocess.run([python, "-m", "venv", ENVIRONMENT], check=True)
    subprocess.run([_PYTHON, "-m", "pip", "install", "--quiet", "bpy==5.0.*"], check=True)
    _STAMP.touch()


def run_blender(script, *arguments):
    """Run a script of blender_scripts/."""
    command = [_PYTHON, Path(__file__).with_name("blender_scripts") / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


def cycles_passes(path):
    """(forward flow, backward flow, depth) of a multilayer EXR, y down. The sky's depth is 1e10."""
    import numpy as np
    import OpenEXR

    parts = OpenEXR.File(str(path), separate_channels=True).parts
    found = {name.partition(".")[2]: c.pixels for part in parts for name, c in part.channels.items()}
    x, y, z, w = (found[f"Vector.{axis}"] for axis in "XYZW")
    return np.dstack([-z, w]), np.dstack([x, -y]), found["Depth.Z"]
