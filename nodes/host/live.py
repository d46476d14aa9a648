"""Answers for a node's JavaScript between runs, so that what it shows comes from the code that will run."""

import asyncio
from collections.abc import Callable
from typing import Any

from aiohttp import web
from server import PromptServer

from dynavid_core.errors import DynaVidError


def answer_live(route: str, answer: Callable[..., dict[str, Any]]) -> None:
    """Serve POST `route`, whose JSON object holds the arguments. `answer` must change nothing."""

    async def handle(request: web.Request) -> web.Response:
        try:
            # In a thread, since reading a large file must not stall the server.
            return web.json_response(await asyncio.to_thread(answer, **await request.json()))
        except DynaVidError as error:
            # A half-typed move is no failure of the request.
            return web.json_response({"error": str(error)})
        except (TypeError, ValueError, AttributeError, OSError):
            return web.json_response({"error": "The request does not hold this node's inputs."}, status=400)

    # There is no server when the pack is merely imported.
    if hasattr(PromptServer, "instance"):
        PromptServer.instance.routes.post(route)(handle)
