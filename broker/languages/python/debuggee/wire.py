"""The connection to the broker: DAP messages over a Unix socket."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .descriptors import Descriptor
from .private import from_json, os, select, socket, thread, to_json

Message = dict[str, Any]

# How soon the reader notices that the program has closed the connection.
_CHECK_MILLISECONDS = 250


class Refusal(Exception):
    """A request failed; the text goes to the caller."""


class Wire:
    """Sends at once and whole, so that nothing is left queued when the process ends."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = thread.allocate_lock()
        self._numbers = itertools.count(1)
        self.descriptor = Descriptor(-1)

    def connect(self) -> None:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(None)
            connection.connect(self._path)
            self.descriptor = Descriptor(connection.fileno())
        finally:
            connection.close()

    def event(self, name: str, /, **body: Any) -> None:
        self._send({"type": "event", "event": name, "body": body})

    def respond(self, request: Message, body: Message | None = None, error: str | None = None) -> None:
        outcome = {"success": True, "body": body or {}} if error is None else {"message": error}
        reference = {"request_seq": request["seq"], "command": request["command"]}
        self._send({"type": "response", "success": False, **reference, **outcome})

    def _send(self, message: Message) -> None:
        body = to_json({**message, "seq": next(self._numbers)}).encode()
        with self._lock:
            self.descriptor.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


def requests(descriptor: Descriptor) -> Iterator[Message]:
    """Until either side closes the connection."""
    pending = b""
    for chunk in _chunks(descriptor):
        pending += chunk
        while True:
            header, is_whole, rest = pending.partition(b"\r\n\r\n")
            if not is_whole or len(rest) < (length := int(header.rpartition(b":")[2])):
                break
            pending = rest[length:]
            yield from_json(rest[:length].decode())


def _chunks(descriptor: Descriptor) -> Iterator[bytes]:
    poller = select.poll()
    poller.register(descriptor.number, select.POLLIN)
    with suppress(OSError):
        while True:
            is_ready = poller.poll(_CHECK_MILLISECONDS)
            if not descriptor.is_open:
                return
            if is_ready:
                if not (chunk := os.read(descriptor.number, 1 << 16)):
                    return
                yield chunk
