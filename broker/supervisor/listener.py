"""The supervisor's end of the link. It authenticates brokers, and obeys only the newest one."""

import hashlib
import hmac
import os
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from broker.link.frames import (
    OTHER_VERSION,
    TAKEN_OVER,
    VERSION,
    WINDOW_BYTES,
    Decoder,
    Header,
    LinkFrame,
    encode,
)
from broker.supervisor.loop import Loop, Sink

if TYPE_CHECKING:
    from broker.supervisor.tls import Cipher

_MOST_UNAUTHENTICATED = 8


class _Connection:
    def __init__(self, loop: Loop, read_fd: int, write_fd: int, cipher: "Cipher | None") -> None:
        os.set_blocking(read_fd, False)
        self.read_fd = read_fd
        self.sink = Sink(loop, write_fd)
        self.decoder = Decoder()
        self._cipher = cipher

    def read(self) -> tuple[bytes, bool]:
        """Returns the data that has arrived, and whether the connection has ended."""
        try:
            data = os.read(self.read_fd, WINDOW_BYTES)
        except BlockingIOError:
            return b"", False
        except OSError:
            return b"", True
        if self._cipher is None or not data:
            return data, not data
        plain = self._cipher.decrypt(data)
        if answer := self._cipher.unsent():
            self.sink.write(answer)
        return plain, self._cipher.has_ended

    def write(self, data: bytes) -> None:
        self.sink.write(self._cipher.encrypt(data) if self._cipher else data)


class Listener:
    def __init__(self, loop: Loop, verifier: str, on_request: Callable[[LinkFrame], None]) -> None:
        self._loop = loop
        self._verifier = verifier
        self._on_request = on_request
        self._connections: list[_Connection] = []
        self._broker: _Connection | None = None
        self.epoch = 0
        self.last_heard = time.monotonic()

    @property
    def has_broker(self) -> bool:
        return self._broker is not None

    def open_stdio(self) -> None:
        self._add(os.dup(0), os.dup(1))

    def open_socket(self, listener: socket.socket, ciphers: "Callable[[], Cipher] | None" = None) -> None:
        listener.setblocking(False)
        self._loop.on_readable(listener.fileno(), lambda: self._accept(listener, ciphers))

    def send(self, header: Header, payload: bytes = b"") -> None:
        if self._broker:
            self._broker.write(encode({**header, "epoch": self.epoch}, payload))

    def _accept(self, listener: socket.socket, ciphers: "Callable[[], Cipher] | None") -> None:
        try:
            peer, _ = listener.accept()
        except OSError:
            return
        if peer.family != socket.AF_UNIX:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        waiting = [connection for connection in self._connections if connection is not self._broker]
        if len(waiting) >= _MOST_UNAUTHENTICATED:
            self._drop(waiting[0])
        self._add(os.dup(peer.fileno()), peer.detach(), ciphers() if ciphers else None)

    def _add(self, read_fd: int, write_fd: int, cipher: "Cipher | None" = None) -> None:
        connection = _Connection(self._loop, read_fd, write_fd, cipher)
        self._connections.append(connection)
        self._loop.on_readable(read_fd, lambda: self._read(connection))

    def _drop(self, connection: _Connection) -> None:
        self._connections.remove(connection)
        self._loop.close(connection.read_fd)
        connection.sink.close()
        if connection is self._broker:
            self._broker = None

    def _read(self, connection: _Connection) -> None:
        data, has_ended = connection.read()
        for frame in connection.decoder.feed(data):
            if frame.header.get("op") == "hello" and not self._admit(connection, frame.header):
                continue
            if connection is self._broker and frame.header.get("epoch") == self.epoch:
                self.last_heard = time.monotonic()
                self._on_request(frame)
        if has_ended:
            self._drop(connection)

    def _admit(self, connection: _Connection, hello: Header) -> bool:
        epoch = hello.get("epoch")
        proof = hashlib.sha256(str(hello.get("secret")).encode(errors="replace")).hexdigest()
        if not hmac.compare_digest(proof, self._verifier):
            refusal = "The sandbox belongs to another broker."
        elif hello.get("version") != VERSION:
            refusal = OTHER_VERSION
        elif not isinstance(epoch, int) or epoch <= self.epoch:
            refusal = TAKEN_OVER
        else:
            self.send({"event": "superseded"})
            self._broker, self.epoch = connection, epoch
            return True
        if isinstance(epoch, int) and isinstance(number := hello.get("id"), int):
            connection.write(encode({"reply": number, "error": refusal, "epoch": epoch}))
        return False
