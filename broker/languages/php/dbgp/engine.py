"""One connection from Xdebug: a script's whole run, or one request of a server."""

import itertools
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element

from broker.languages.php.dbgp.codec import Decoder, encode, text_of

_MAX_PACKET_BYTES = 64 << 20
_SOCKET_NAME_BYTES = 108


class EngineGone(Exception):
    """The connection has closed."""


class Refused(Exception):
    """A request cannot be served. The text is for the caller."""


@dataclass(frozen=True)
class Frame:
    # Xdebug's number for it, which counts the frames of built-in functions too.
    depth: int
    function: str
    path: str
    line: int


class Engine:
    """Xdebug reads commands only while it is stopped, and answers a resume only at the next stop."""

    def __init__(self, connection: socket.socket) -> None:
        self.on_notice: Callable[[Element], None] = lambda _: None
        self._connection = connection
        self._decoder = Decoder(_MAX_PACKET_BYTES)
        self._packets: deque[Element] = deque()
        self._transactions = itertools.count(1)
        self._control: socket.socket | None = None
        greeting = self.receive()
        self.pid = int(greeting.get("appid", ""))
        self.script = path_of(greeting.get("fileuri", ""))

    def send(self, command: str, data: str | None = None, **options: object) -> None:
        try:
            self._connection.sendall(encode(command, next(self._transactions), options, data))
        except OSError:
            raise EngineGone from None

    def receive(self) -> Element:
        while True:
            while not self._packets:
                try:
                    data = self._connection.recv(1 << 16)
                except OSError:
                    raise EngineGone from None
                if not data:
                    raise EngineGone
                self._packets.extend(self._decoder.feed(data))
            packet = self._packets.popleft()
            if packet.tag != "notify":
                return packet
            self.on_notice(packet)

    def ask(self, command: str, data: str | None = None, **options: object) -> Element:
        self.send(command, data, **options)
        answer = self.receive()
        if (error := answer.find("error")) is not None:
            raise Refused("".join(error.itertext()) or f"Xdebug refused {command}")
        return answer

    def stack(self) -> list[Frame]:
        return [
            Frame(
                depth,
                element.get("where", "?"),
                path_of(element.get("filename", "")),
                int(element.get("lineno", 0)),
            )
            for depth, element in enumerate(self.ask("stack_get"))
        ]

    def source(self, path: str) -> str:
        return text_of(self.ask("source", f=path))

    def interrupt(self) -> bool:
        """Asks for a stop at the next statement, through the control socket of Xdebug 3.3 and later."""
        name = f"\0xdebug-ctrl.{self.pid}"
        # Before 3.5 the name is padded to the full length of a socket's address.
        for address in (f"{name}y".ljust(_SOCKET_NAME_BYTES, "x"), name):
            control = socket.socket(socket.AF_UNIX)
            control.setblocking(False)
            try:
                control.connect(address)
                control.sendall(b"pause")
            except OSError:
                control.close()
                continue
            # Kept open: Xdebug's answer to a closed socket would raise SIGPIPE in the program.
            earlier, self._control = self._control, control
            if earlier:
                earlier.close()
            return True
        return False

    def close(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._connection.close()
        if self._control:
            self._control.close()


def path_of(uri: str) -> str:
    return unquote(uri.removeprefix("file://"))


def uri_of(path: str) -> str:
    return path if "://" in path else f"file://{quote(path)}"
