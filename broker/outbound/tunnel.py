"""Ports on a sandbox's loopback whose connections the broker carries outward: a web proxy, and services."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from urllib.parse import urlsplit

from broker.audit.chain import Outcome
from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.errors import BrokerError, Forbidden
from broker.link.client import Link
from broker.link.duplex import Duplex
from broker.link.frames import Header
from broker.outbound.policy import Policy, resolve
from broker.tasks import Tasks, within

_LONGEST_HEAD = 64 * 1024
_CONNECT_SECONDS = 20
_MOST_CONNECTIONS = 128
_MOST_PROBLEMS = 5
_HOP_HEADERS = re.compile(rb"\r\n(?:proxy-[\w-]+|connection|keep-alive):[^\r]*", re.IGNORECASE)

_Remote = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Tunnel:
    def __init__(self, link: Link, policy: Policy, trail: Trail, caller: Caller) -> None:
        self._link = link
        self._policy = policy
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

    async def open_to(self, name: str, dial: Callable[[], Awaitable[_Remote]], inside_port: int = 0) -> int:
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
            host, port, forward, greeting = _parse_request(received)
        except ValueError:
            await inside.write(_response("400 Bad Request", "Not a proxy request."))
            return
        try:
            await self._relay(inside, f"{host}:{port}", lambda: self._dial(host, port), forward, greeting)
        except Forbidden as refusal:
            await inside.write(_response("403 Forbidden", f"debug-broker refused: {refusal}."))
        except OSError:
            await inside.write(_response("502 Bad Gateway", f"debug-broker could not reach {host}."))

    async def _dial(self, host: str, port: int) -> _Remote:
        self._policy.check_destination(host, port)
        *first, last = addresses = await resolve(host, port)
        for address in addresses:
            self._policy.check_address(host, port, address)
        for address in first:
            with suppress(OSError):
                return await within(_CONNECT_SECONDS / 4, asyncio.open_connection(str(address), port))
        return await asyncio.open_connection(str(last), port)

    async def _relay(
        self,
        inside: Duplex,
        destination: str,
        dial: Callable[[], Awaitable[_Remote]],
        forward: bytes = b"",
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
                writer.write(forward)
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


def _parse_request(received: bytes) -> tuple[str, int, bytes, bytes]:
    """Returns the host, the port, the first bytes to forward, and the reply to send once connected."""
    head, body = received.split(b"\r\n\r\n", 1)
    line, _, _ = head.partition(b"\r\n")
    method, target, version = line.decode("ascii").split()
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    if not url.hostname or len(url.hostname.encode("idna")) > 255 or url.scheme not in ("", "http"):
        raise ValueError
    host = url.hostname.rstrip(".")
    if method == "CONNECT":
        return host, url.port or 443, body, b"HTTP/1.1 200 OK\r\n\r\n"
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    # Each connection serves one request, since the client's next may be for another host.
    headers = _HOP_HEADERS.sub(b"", head[len(line) :]) + b"\r\nConnection: close\r\n\r\n"
    return host, url.port or 80, f"{method} {path} {version}".encode() + headers + body, b""


def _response(status: str, text: str) -> bytes:
    body = text.encode() + b"\n"
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body
