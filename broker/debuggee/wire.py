"""Writes DAP messages to the broker, in place of pydevd's writer thread."""

from __future__ import annotations

import itertools
import socket
import threading
from contextlib import suppress
from typing import Any

from .private import to_json

Message = dict[str, Any]

# pydevd's other events describe state that this package reports itself.
_FORWARDED_EVENTS = {"initialized"}


class Refusal(Exception):
    """A request failed; the text goes to the caller."""


class Wire:
    """Sends at once and whole, so that nothing is left queued when the process ends."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lock = threading.RLock()
        self._numbers = itertools.count(1)

    def event(self, name: str, /, **body: Any) -> None:
        self._send({"type": "event", "event": name, "body": body})

    def respond(self, request: Message, body: Message | None = None, error: str | None = None) -> None:
        outcome = {"success": True, "body": body or {}} if error is None else {"message": error}
        reference = {"request_seq": request["seq"], "command": request["command"]}
        self._send({"type": "response", "success": False, **reference, **outcome})

    def add_command(self, command: Any) -> None:
        message = command.as_dict
        if message and (message["type"] == "response" or message.get("event") in _FORWARDED_EVENTS):
            self._send(message)

    def empty(self) -> bool:
        return True

    def _send(self, message: Message) -> None:
        with self._lock, suppress(OSError):
            body = to_json({**message, "seq": next(self._numbers)}).encode()
            self._connection.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
