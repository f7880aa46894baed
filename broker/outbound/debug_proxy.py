"""Holds a connection to a debug server, in a process that outlives the broker by long enough to detach.

Started as `python -I -S <this file> <broker's fd> <server's fd> <seconds>`. It relays between the two. Each
line on stdin is a heartbeat, and may carry a new detach message. When the broker closes stdin or its socket,
dies or falls silent, the proxy sends that message, and prints `confirmed` or `unconfirmed`.
"""

import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_CHUNK_BYTES = 256 * 1024


class _Proxy:
    def __init__(
        self, broker: socket.socket, server: socket.socket, timeout: float, on_sent: Callable[[bytes], None]
    ) -> None:
        self._on_sent = on_sent
        self._broker = broker
        self._server = server
        self._timeout = timeout
        self._unread = b""
        self.detach_message: dict[str, Any] = {"steps": [], "keeps_connection": False, "is_for_a_stub": False}
        self.is_reply_pending = False
        for end in (broker, server):
            end.settimeout(timeout)

    def relay(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda _, __: None)
        poller, deadline = select.poll(), time.monotonic() + self._timeout
        for fd in (0, woken, self._broker.fileno(), self._server.fileno()):
            poller.register(fd, select.POLLIN)
        with suppress(OSError, EOFError):
            while (left := deadline - time.monotonic()) > 0:
                ready = {fd for fd, _ in poller.poll(left * 1000)}
                # Read stdin first: the detach message must cover a breakpoint before the server gets it.
                if 0 in ready:
                    self._read_stdin()
                    deadline = time.monotonic() + self._timeout
                elif woken in ready:
                    return
                elif self._server.fileno() in ready:
                    self.is_reply_pending &= not _forward(self._server, self._broker)
                elif ready:
                    sent = _forward(self._broker, self._server)
                    self.is_reply_pending |= bool(sent)
                    if self.detach_message["is_for_a_stub"]:
                        self._on_sent(sent)

    def _read_stdin(self) -> None:
        if not (data := os.read(0, _CHUNK_BYTES)):
            raise EOFError
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in filter(None, lines):
            self.detach_message = json.loads(line)


def _forward(source: socket.socket, sink: socket.socket) -> bytes:
    """Relays one read, and returns it without the bare acknowledgements of gdb's remote protocol."""
    if not (data := source.recv(_CHUNK_BYTES)):
        raise EOFError
    if source.family != socket.AF_UNIX and hasattr(socket, "TCP_QUICKACK"):
        # Debug servers write a header and its body apart, and each answer would wait for a delayed ACK.
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    sink.sendall(data)
    return data.strip(b"+")


def main() -> None:
    sys.path.append(str(Path(__file__).resolve().parents[2]))
    from broker.outbound.stub_breakpoints import StubBreakpoints
    from broker.supervisor.detach import DetachStep, send_steps

    broker, server = (socket.socket(fileno=int(word)) for word in sys.argv[1:3])
    breakpoints = StubBreakpoints()
    proxy = _Proxy(broker, server, float(sys.argv[3]), breakpoints.note)
    proxy.relay()
    broker.close()
    steps = [DetachStep(*step) for step in proxy.detach_message["steps"]]
    steps[-1:-1] = breakpoints.removals()
    is_confirmed = send_steps(
        server.fileno(), server.fileno(), steps, is_reply_pending=proxy.is_reply_pending
    )
    with suppress(OSError):
        os.write(1, b"confirmed\n" if is_confirmed else b"unconfirmed\n")
    if proxy.detach_message["keeps_connection"]:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        server.settimeout(None)
        with suppress(OSError):
            while server.recv(_CHUNK_BYTES):
                pass


if __name__ == "__main__":
    main()
