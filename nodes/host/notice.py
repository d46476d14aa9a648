"""A message for the user from where no node's preview can carry it."""

import logging

from server import PromptServer


def notify(message: str) -> None:
    """Log it, and show it as a toast in the browser that queued the prompt."""
    logging.warning(message)
    server = PromptServer.instance
    server.send_sync("dynavid.notice", {"message": message}, server.client_id)
