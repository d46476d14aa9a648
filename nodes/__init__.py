"""The node pack. Every module here that defines `NODES` adds them."""

import importlib
import pkgutil

from comfy_api.latest import ComfyExtension, io

from .host.links import with_links_checked

__version__ = "0.1.0"


class DynaVidExtension(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        families = (importlib.import_module(f".{m.name}", __name__) for m in pkgutil.iter_modules(__path__))
        return [with_links_checked(node) for family in families for node in getattr(family, "NODES", ())]
