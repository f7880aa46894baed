"""Ports on a sandbox's loopback whose connections the broker carries outward: a web proxy, and services."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from broker.audit.chain import Outcome
from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.errors import BrokerError, Forbidden
from broker.link.client import Link
from broker.link.duplex import Duplex
from broker.link.frames import Header
from broker.outbound.dialling import Dialler
from broker.outbound.upstream import Proxy, Remote
from broker.tasks import Tasks, within

_LONGEST_HEAD = 64 * 1024
_CONNECT_SECONDS = 20
_MOST_CONNECTIONS = 128
_MOST_PROBLEMS = 5
_HOP_HEADERS = re.compile(rb"\r\n(?:proxy-[\w-]+|connection|keep-alive):[^\r]*", re.IGNORECASE)


class Tunnel:
    def __init__(self, link: Link, dialler: Dialler, trail: Trail, caller: Caller) -> None:
        self._link = link
        self._dialler = dialler
        self._trail = trail
        self._caller = caller
        self._tasks = Tasks()
        self.listeners: list[str] = []
        self._connections: set[Duplex] = set()
        # Tools seldom report why a proxy refused them, so the reasons are kept here for the caller.
        self.problems: list[str] = []

    async def open_proxy(self, port: int = 0) -> dict[str, str]:
        """Opens the web proxy, and returns the environment variables that point tools at it."""
        url = f"http://127.0.0.1:{await self.listen(port, self._serve_proxy)}"
        return dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), url)

    async def open_service(self, host: str, port: int, inside_port: int | None = None) -> int:
        """The operator named this address, so no policy applies. Returns the port inside the sandbox."""
        return await self.open_to(
            f"{host}:{port}", lambda: asyncio.open_connection(host, port), inside_port or port
        )

    async def open_ssh(self, host: str, port: int) -> int:
        """Opens a port that leads to this one server, if the policy allows it. Returns that port."""

        async def dial() -> Remote:
            return await self._dialler.connect(await self._dialler.route("ssh", host, port))

        return await self.open_to(f"{host}:{port}", dial)

    async def open_to(self, name: str, dial: Callable[[], Awaitable[Remote]], inside_port: int = 0) -> int:
        return await self.listen(inside_port, lambda inside: self._relay(inside, name, dial))

    async def close(self) -> None:
        for listener in self.listeners:
            self._link.close_stream(listener)
        await self._tasks.cancel()

    async def listen(
        self, port: int, serve: Callable[[Duplex], Awaitable[None]], host: str = "127.0.0.1"
    ) -> int:
        """Serves each connection to a port in the sandbox. Returns that port, or another if it is taken."""

        async def handle_connection(inside: Duplex) -> None:
            try:
                with suppress(OSError, BrokerError):
                    await serve(inside)
            finally:
                self._connections.discard(inside)
                inside.close()

        def on_connection(event: Header) -> None:
            if "connection" in event:
                inside = Duplex(self._link, str(event["connection"]))
                if len(self._connections) >= _MOST_CONNECTIONS:
                    inside.close()
                    return
                self._connections.add(inside)
                self._tasks.spawn(handle_connection(inside))

        self.listeners.append(listener := self._link.new_stream())
        self._link.receive(listener, lambda _: None, on_connection)
        return int((await self._link.request("listen", stream=listener, host=host, port=port)).header["port"])

    async def _serve_proxy(self, inside: Duplex) -> None:
        received = b""
        while b"\r\n\r\n" not in received and len(received) < _LONGEST_HEAD and (more := await inside.read()):
            received += more
        try:
            request = _Request.parse(received)
        except ValueError:
            await inside.write(_response("400 Bad Request", "Not a proxy request."))
            return
        greeting = b"HTTP/1.1 200 OK\r\n\r\n" if request.is_tunnel else b""
        try:
            await self._relay(inside, f"{request.host}:{request.port}", lambda: self._dial(request), greeting)
        except Forbidden as refusal:
            await inside.write(_response("403 Forbidden", f"debug-broker refused: {refusal}."))
        except OSError:
            await inside.write(_response("502 Bad Gateway", f"debug-broker could not reach {request.host}."))

    async def _dial(self, request: "_Request") -> Remote:
        route = await self._dialler.route(
            "https" if request.is_tunnel else "http", request.host, request.port
        )
        reader, writer = await self._dialler.connect(route, is_request=not request.is_tunnel)
        writer.write(request.first_bytes(route.proxy))
        return reader, writer

    async def _relay(
        self,
        inside: Duplex,
        destination: str,
        dial: Callable[[], Awaitable[Remote]],
        greeting: bytes = b"",
    ) -> None:
        record = await self._trail.announce(self._caller, "connect", None, to=destination)
        outcome: Outcome = "error"
        try:
            reader, writer = await within(_CONNECT_SECONDS, dial())
        except Forbidden as refusal:
            outcome = "refused"
            self._remember(f"{destination} was refused: {refusal}")
            raise
        except OSError as error:
            self._remember(f"{destination} was unreachable: {error}")
            raise
        else:
            outcome = "ok"
            with closing(writer), suppress(OSError):
                await inside.write(greeting)
                await self._pump(inside, reader, writer)
        finally:
            self._trail.conclude(
                self._caller, record, outcome, sent=inside.bytes_read, received=inside.bytes_written
            )

    async def _pump(self, inside: Duplex, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def outward() -> None:
            with suppress(OSError):
                while data := await inside.read():
                    writer.write(data)
                    await writer.drain()
                if writer.can_write_eof():  # it cannot through a proxy that is reached by TLS
                    writer.write_eof()

        sending = self._tasks.spawn(outward())
        try:
            while data := await reader.read(256 * 1024):
                await inside.write(data)
            await inside.end_writing()
            await sending
        finally:
            sending.cancel()

    def _remember(self, problem: str) -> None:
        if problem not in self.problems and len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)


@dataclass(frozen=True)
class _Request:
    method: str
    host: str
    port: int
    path: str
    version: str
    headers: bytes
    body: bytes

    @classmethod
    def parse(cls, received: bytes) -> "_Request":
        head, body = received.split(b"\r\n\r\n", 1)
        line, _, _ = head.partition(b"\r\n")
        method, target, version = line.decode("ascii").split()
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if not url.hostname or len(url.hostname.encode("idna")) > 255 or url.scheme not in ("", "http"):
            raise ValueError
        port = url.port or (443 if method == "CONNECT" else 80)
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        headers = _HOP_HEADERS.sub(b"", head[len(line) :])
        return cls(method, url.hostname.rstrip("."), port, path, version, headers, body)

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"

    def first_bytes(self, proxy: Proxy | None) -> bytes:
        if self.is_tunnel:
            return self.body
        host = f"[{self.host}]" if ":" in self.host else self.host
        target = f"http://{host}:{self.port}{self.path}" if proxy else self.path
        login = b"\r\nProxy-Authorization: " + proxy.authorization if proxy and proxy.authorization else b""
        # Each connection serves one request, since the client's next may be for another host.
        head = f"{self.method} {target} {self.version}".encode() + login + self.headers
        return head + b"\r\nConnection: close\r\n\r\n" + self.body


def _response(status: str, text: str) -> bytes:
    body = text.encode() + b"\n"
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body
