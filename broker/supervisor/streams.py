"""Relays bytes between the broker and a pipe or socket, with flow control."""

import os

from broker.link.frames import WINDOW_BYTES, Header
from broker.supervisor.detach import DetachStep, send_steps
from broker.supervisor.listener import Listener
from broker.supervisor.loop import Callback, Loop, Sink

_CHUNK_BYTES = 64 * 1024
_FLUSH_SECONDS = 1
_MOST_UNREAD_INPUT = 16 * 1024 * 1024


class Stream:
    """Keeps what the broker has not acknowledged, so that a new link can be given it again."""

    def __init__(
        self, loop: Loop, listener: Listener, name: str, read_fd: int, write_fd: int, before: Callback | None
    ) -> None:
        os.set_blocking(read_fd, False)
        self._loop = loop
        self._listener = listener
        self._name = name
        self._read_fd: int | None = read_fd
        self._sink = Sink(loop, write_fd)
        self._before_relay = before
        self._epoch = listener.epoch
        self._acknowledged = 0
        self._unacknowledged = bytearray()
        self._events: list[Header] = []
        self._watch()

    def write(self, data: bytes) -> int:
        """Returns how many bytes are still waiting for the reader."""
        if self._sink.closed:
            raise BrokenPipeError("its input is closed")
        if len(self._sink.unsent) + len(data) > _MOST_UNREAD_INPUT:
            raise BufferError(f"it has {len(self._sink.unsent)} bytes of earlier input still to read")
        self._sink.write(data)
        return len(self._sink.unsent)

    def empty_input(self) -> int | None:
        """Returns the inode of the input pipe, if that is open and empty."""
        return self._sink.inode() if self._sink.is_empty() else None

    def end_input(self) -> None:
        self._sink.close(after_writing=True)

    def acknowledge(self, offset: int) -> bytearray:
        """Drops the bytes before `offset` from the replay buffer, and returns them."""
        taken = self._unacknowledged[: max(offset - self._acknowledged, 0)]
        if taken:
            del self._unacknowledged[: len(taken)]
            self._acknowledged += len(taken)
            self._watch()
        return taken

    def announce(self, event: Header) -> None:
        self._events.append(event)
        self._send(event)

    def replay(self) -> None:
        """Resends unacknowledged bytes and all events. A new link gets nothing here until it asks."""
        self._epoch = self._listener.epoch
        self._send({"event": "data", "offset": self._acknowledged}, bytes(self._unacknowledged))
        for event in self._events:
            self._send(event)

    def drain(self) -> None:
        """Relay what is readable now, even past the window, so that it arrives before what comes next."""
        while len(self._unacknowledged) < 2 * WINDOW_BYTES and self._relay():
            pass

    def send_detach_message(self, steps: list[DetachStep]) -> bool:
        """Blocks, and does not relay what the peer sends meanwhile."""
        if self._read_fd is None or self._sink.closed:
            return True
        unsent = DetachStep(self._sink.unsent.decode("latin-1"), None, _FLUSH_SECONDS)
        steps = [unsent, *steps] if self._sink.unsent else steps
        self._sink.unsent.clear()
        return send_steps(self._read_fd, self._sink.fileno(), steps)

    def close(self) -> None:
        self._stop_reading()
        self._sink.close(after_writing=True)

    def _watch(self) -> None:
        if self._read_fd is not None:
            has_room = len(self._unacknowledged) < WINDOW_BYTES
            self._loop.on_readable(self._read_fd, self._on_readable if has_room else None)

    def _on_readable(self) -> None:
        self._relay()

    def _relay(self) -> bool:
        if self._read_fd is None:
            return False
        try:
            data = os.read(self._read_fd, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if self._before_relay:
            self._before_relay()
        if not data:
            self._stop_reading()
            self.announce({"event": "end"})
            return False
        self._send({"event": "data", "offset": self._acknowledged + len(self._unacknowledged)}, data)
        self._unacknowledged += data
        if len(self._unacknowledged) >= WINDOW_BYTES:
            self._watch()
        return True

    def _send(self, event: Header, data: bytes = b"") -> None:
        if self._epoch == self._listener.epoch:
            self._listener.send({**event, "stream": self._name}, data)

    def _stop_reading(self) -> None:
        if self._read_fd is not None:
            self._loop.close(self._read_fd)
            self._read_fd = None
