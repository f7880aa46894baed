"""A session's connections to a debug server. A proxy process holds each, and detaches when it ends."""

import asyncio
import json
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from broker.errors import Unavailable
from broker.outbound.allowlist import Server
from broker.supervisor.detach import DetachStep, send_steps
from broker.tasks import Tasks, within

_PROXY = (sys.executable, "-I", "-S", str(Path(__file__).with_name("debug_proxy.py")))
_CONNECT_SECONDS = 5
_MOST_CONNECTIONS = 32
_DETACH_SECONDS = 30


@dataclass(frozen=True)
class DetachMessage:
    steps: tuple[DetachStep, ...] = ()
    # The steps that open a new connection, for a server that keeps breakpoints after losing one.
    greeting: tuple[DetachStep, ...] | None = None
    # Keeps the connection open after detaching, for a server that would otherwise kill its program.
    keeps_connection: bool = False
    # For gdb's remote protocol. The stub's breakpoints are removed before the last step.
    is_for_a_stub: bool = False


class DebugServer:
    def __init__(self, server: Server, silence_seconds: float, on_failure: Callable[[str], None]) -> None:
        self.server = server
        self.detach_message = DetachMessage()
        self.has_connected = False
        self._silence_seconds = silence_seconds
        self._on_failure = on_failure
        self._proxies: list[asyncio.subprocess.Process] = []
        self._tasks = Tasks()
        self._is_detached = False

    async def dial(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        try:
            return await asyncio.open_connection(sock=await self._tasks.finish(self._connect_through_proxy()))
        except Unavailable as error:
            if not self.has_connected:
                self._on_failure(str(error))
            raise ConnectionError(str(error)) from None

    def set_detach_message(self, detach_message: DetachMessage) -> None:
        self.detach_message = detach_message
        self._write_to_proxies(json.dumps(vars(detach_message)))

    def beat(self) -> None:
        self._write_to_proxies("")

    async def detach(self) -> bool:
        """Detaches every connection. Returns whether the server confirmed every detach message."""
        self._is_detached = True
        await self._tasks.drain()
        return all(await asyncio.gather(*map(_detach, self._proxies)))

    def _write_to_proxies(self, line: str) -> None:
        for proxy in self._proxies:
            if proxy.returncode is None and proxy.stdin and not proxy.stdin.is_closing():
                proxy.stdin.write(line.encode() + b"\n")

    async def _connect_through_proxy(self) -> socket.socket:
        if self._is_detached or sum(proxy.returncode is None for proxy in self._proxies) >= _MOST_CONNECTIONS:
            raise Unavailable(f"No more connections are made to {self.server.name}.")
        with await asyncio.to_thread(connect, self.server) as far:
            ours, theirs = socket.socketpair()
            with theirs:
                fds = theirs.fileno(), far.fileno()
                proxy = await asyncio.create_subprocess_exec(
                    *_PROXY,
                    *map(str, (*fds, self._silence_seconds)),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.DEVNULL,
                    env={},
                    pass_fds=fds,
                    start_new_session=True,
                )
        self._proxies.append(proxy)
        self.has_connected = True
        self.set_detach_message(self.detach_message)
        return ours


async def _detach(proxy: asyncio.subprocess.Process) -> bool:
    assert proxy.stdin and proxy.stdout
    proxy.stdin.close()
    with suppress(TimeoutError):
        return await within(_DETACH_SECONDS, proxy.stdout.readline()) == b"confirmed\n"
    return False


def connect(server: Server) -> socket.socket:
    """Does blocking I/O."""
    problem: OSError | None = None
    for address in server.addresses:
        try:
            connection = socket.create_connection((address, server.port), _CONNECT_SECONDS)
        except OSError as error:
            problem = error
        else:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
    raise Unavailable(
        f"nothing answers the broker at {server.name} ({problem}). Check that the program's debug server "
        "listens there, and has no other client"
    )


def resend_detach_message(server: Server, steps: Sequence[DetachStep]) -> bool:
    """Sends the detach steps on a new connection, in case the proxies died with their broker. Blocks."""
    with suppress(Unavailable), connect(server) as connection:
        return send_steps(connection.fileno(), connection.fileno(), steps)
    return False
