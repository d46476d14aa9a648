"""ComfyUI's entry point.

ComfyUI names a pack after its folder and leaves it off `sys.path`, so the two packages are
loaded by location, under the names that they import each other by.
"""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

WEB_DIRECTORY = "nodes/web"

_ROOT = Path(__file__).resolve().parent


def _load(name: str, folder: str) -> ModuleType:
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, _ROOT / folder / "__init__.py")
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


async def comfy_entrypoint() -> object:
    core = _load("dynavid_core", "dynavid_core")
    pack = _load("dynavid_nodes", "nodes")
    if core.__version__ != pack.__version__:
        raise RuntimeError(
            f"DynaVid's nodes are version {pack.__version__}, but dynavid_core {core.__version__} was "
            f"already imported from {core.__file__}. Remove that copy, or update it."
        )
    return pack.DynaVidExtension()
