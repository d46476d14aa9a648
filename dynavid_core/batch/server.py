"""The calls that a batch makes to ComfyUI. docs/api.md shows them as plain HTTP."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from ..errors import DynaVidError

Json = dict[str, Any]

# A server that is loading a model can be slow to answer.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=600)
_ASK_EVERY_S = 2
_GATEWAY_STATUSES = (502, 503, 504)


class ServerGone(DynaVidError):
    """No answer came. Unlike a refusal, this says nothing about the request."""


class Server:
    def __init__(self, url: URL, http: aiohttp.ClientSession) -> None:
        self._url, self._http = url, http

    def __str__(self) -> str:
        return str(self._url.with_user(None).with_query(None))

    async def get(self, route: str) -> Json:
        async with self._request("GET", route) as reply:
            return await reply.json()

    async def node_schema(self, node_type: str) -> Json | None:
        return (await self.get(f"object_info/{quote(node_type, safe='')}")).get(node_type)

    async def input_size(self, name: str) -> int | None:
        """The bytes in a file of the input folder, or None if it is not there."""
        subfolder, _, filename = name.rpartition("/")
        place = {"filename": filename, "subfolder": subfolder, "type": "input"}
        async with self._request("HEAD", "view", params=place, allow=(400, 403, 404)) as reply:
            return reply.content_length if reply.ok else None

    async def upload(self, file: Path, name: str) -> None:
        subfolder, _, filename = name.rpartition("/")
        form = aiohttp.FormData({"subfolder": subfolder, "overwrite": "true"}, quote_fields=False)
        with file.open("rb") as stream:
            form.add_field("image", stream, filename=filename)
            async with self._request("POST", "upload/image", data=form):
                pass

    async def download(self, entry: Json, path: Path) -> None:
        """Fetch a file that the history lists."""
        place = {key: entry.get(key, "") for key in ("filename", "subfolder", "type")}
        async with self._request("GET", "view", params=place) as reply:
            with path.open("wb") as stream:
                async for chunk in reply.content.iter_any():
                    stream.write(chunk)

    async def queue(self, prompt_id: str, graph: Json) -> Json:
        """The reply, which holds "error" or "node_errors" if the graph is at fault."""
        body = {"prompt": graph, "prompt_id": prompt_id, "client_id": prompt_id}
        async with self._request("POST", "prompt", json=body, allow=(400,)) as reply:
            return await reply.json()

    async def cancel(self, prompt_id: str) -> None:
        async with self._request("POST", f"api/jobs/{prompt_id}/cancel"):
            pass

    async def outcome(self, prompt_id: str, on_event: Callable[[str, Json], None]) -> Json | None:
        """Wait for a prompt to end. Returns its history, or None if the server does not know it."""
        changed = asyncio.Event()
        listener = asyncio.create_task(self._listen(prompt_id, on_event, changed))
        try:
            # The queue is asked first, because a prompt moves from there to the history.
            while await self._is_queued(prompt_id):
                # Before Python 3.12, wait_for can swallow a Ctrl-C that comes with an event.
                timer = asyncio.get_running_loop().call_later(_ASK_EVERY_S, changed.set)
                await changed.wait()
                timer.cancel()
                changed.clear()
        finally:
            listener.cancel()
        return (await self.get(f"history/{prompt_id}")).get(prompt_id)

    async def _is_queued(self, prompt_id: str) -> bool:
        queue = await self.get("queue")
        return any(item[1] == prompt_id for item in queue["queue_running"] + queue["queue_pending"])

    async def _listen(
        self, prompt_id: str, on_event: Callable[[str, Json], None], changed: asyncio.Event
    ) -> None:
        """Events only show progress and say when to ask again, so a proxy that blocks them does no harm."""
        address = self._address("ws").update_query(clientId=prompt_id)
        with suppress(DynaVidError):
            async with self._answering(), self._http.ws_connect(address, max_msg_size=0) as messages:
                async for message in messages:
                    if message.type == aiohttp.WSMsgType.TEXT:
                        event = message.json()
                        on_event(event["type"], event["data"])
                        if event["type"] == "status":
                            changed.set()
        changed.set()

    def _address(self, route: str) -> URL:
        return self._url.joinpath(route, encoded=True).with_query(self._url.query)

    @asynccontextmanager
    async def _request(
        self, method: str, route: str, allow: tuple[int, ...] = (), **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        async with self._answering(), self._http.request(method, self._address(route), **options) as reply:
            if reply.status not in allow:
                reply.raise_for_status()
            yield reply

    @asynccontextmanager
    async def _answering(self) -> AsyncIterator[None]:
        try:
            yield
        except aiohttp.ClientResponseError as error:
            kind = ServerGone if error.status in _GATEWAY_STATUSES else DynaVidError
            raise kind(
                f"{self} gave an unusable answer to {error.request_info.url.path} (HTTP {error.status}). "
                "Check that --server is ComfyUI's address, and read its log."
            ) from None
        except (aiohttp.ClientError, ConnectionError, asyncio.TimeoutError) as error:
            raise ServerGone(
                f"ComfyUI does not answer at {self} ({type(error).__name__}). Start it, or change --server."
            ) from None


@asynccontextmanager
async def connect(address: str) -> AsyncIterator[Server]:
    try:
        url = URL(address if "://" in address else f"http://{address}").with_fragment(None)
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError
    except ValueError:
        raise DynaVidError("--server is not a web address. Give one like http://127.0.0.1:8188.") from None
    async with aiohttp.ClientSession(timeout=_TIMEOUT) as http:
        yield Server(url, http)
