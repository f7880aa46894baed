"""The adapter's end of one DAP connection. Any thread may send."""

import itertools
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress

from broker.dap.codec import Decoder, Message, ProtocolError, encode

_MAX_REQUEST_BYTES = 16 << 20


class Wire:
    def __init__(self, address: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(address)
        self._sending = threading.Lock()
        self._numbers = itertools.count(1)

    def requests(self) -> Iterator[Message]:
        decoder = Decoder(_MAX_REQUEST_BYTES)
        with suppress(OSError, ProtocolError):
            while data := self._socket.recv(1 << 16):
                yield from decoder.feed(data)

    def answer(self, request: Message, body: Message) -> None:
        self._respond(request, success=True, body=body)

    def refuse(self, request: Message, reason: str) -> None:
        self._respond(request, success=False, message=reason)

    def announce(self, event: str, **body: object) -> None:
        self._send(type="event", event=event, body=body)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _respond(self, request: Message, **outcome: object) -> None:
        self._send(type="response", request_seq=request["seq"], command=request["command"], **outcome)

    def _send(self, **message: object) -> None:
        with self._sending, suppress(OSError):
            self._socket.sendall(encode({"seq": next(self._numbers), **message}))
