"""What the server tells a client while a prompt runs.

events = watch(comfy, graph.prompt)      # [(type, data)]; a "preview" is a PIL image
watch(comfy, graph.prompt, cancel=node)  # presses Cancel once that node has shown progress
"""

import asyncio
import io
import uuid
from concurrent.futures import ThreadPoolExecutor

import aiohttp
from PIL import Image

from .server import PATIENCE_S

_PREVIEW_HEADER_BYTES = 8


def progress_of(node):
    return lambda kind, data: kind == "progress" and data["node"] == node.id


def watch(comfy, prompt, cancel=None):
    if cancel:
        prompt = prompt | {"brake": {"class_type": "TestAwaitCancel", "inputs": {"node_id": cancel.id}}}
    # In a thread, because playwright keeps an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, _watch(comfy, prompt, cancel)).result()


async def _watch(comfy, prompt, cancel):
    client, events = uuid.uuid4().hex, []
    async with aiohttp.ClientSession() as http, http.ws_connect(f"{comfy.url}/ws?clientId={client}") as feed:
        prompt_id = comfy.queue(prompt, client)
        while True:
            message = await feed.receive(PATIENCE_S)
            if message.type == aiohttp.WSMsgType.BINARY:
                event = "preview", Image.open(io.BytesIO(message.data[_PREVIEW_HEADER_BYTES:]))
            else:
                event = message.json()["type"], message.json()["data"]
            if event == ("executing", {"node": None, "prompt_id": prompt_id}):
                return events
            events.append(event)
            if cancel and progress_of(cancel)(*event):
                comfy.post("/interrupt", {"prompt_id": prompt_id})
