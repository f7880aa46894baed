"""A minimal event loop. asyncio would double the supervisor's memory and start-up time."""

import fcntl
import os
import selectors
import socket
import termios
from collections.abc import Callable
from contextlib import suppress

Callback = Callable[[], None]


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.PollSelector()
        self._callbacks: dict[int, dict[int, Callback]] = {}

    def on_readable(self, fd: int, callback: Callback | None) -> None:
        self._watch(fd, selectors.EVENT_READ, callback)

    def on_writable(self, fd: int, callback: Callback | None) -> None:
        self._watch(fd, selectors.EVENT_WRITE, callback)

    def close(self, fd: int) -> None:
        self.on_readable(fd, None)
        self.on_writable(fd, None)
        with suppress(OSError):
            os.close(fd)

    def run_once(self, timeout: float) -> None:
        for key, ready in self._selector.select(timeout):
            for event in (selectors.EVENT_WRITE, selectors.EVENT_READ):
                # Looked up late: an earlier callback may have closed this descriptor.
                if ready & event and (callback := self._callbacks.get(key.fd, {}).get(event)):
                    callback()

    def _watch(self, fd: int, event: int, callback: Callback | None) -> None:
        callbacks = self._callbacks.pop(fd, {})
        if callbacks:
            self._selector.unregister(fd)
        callbacks.pop(event, None)
        if callback:
            callbacks[event] = callback
        if callbacks:
            self._callbacks[fd] = callbacks
            self._selector.register(fd, sum(callbacks))


class Sink:
    """Writes to a descriptor without blocking, and owns it."""

    def __init__(self, loop: Loop, fd: int) -> None:
        os.set_blocking(fd, False)
        self._loop = loop
        self._fd = fd
        self._closing = False
        self.unsent = bytearray()
        self.closed = False

    def write(self, data: bytes) -> None:
        if not self.closed:
            self.unsent += data
            self._flush()

    def is_empty(self) -> bool:
        """Whether the pipe is open, and its reader has taken all that was written."""
        if self.closed or self.unsent:
            return False
        return not any(fcntl.ioctl(self._fd, termios.FIONREAD, bytes(4)))

    def fileno(self) -> int:
        return self._fd

    def inode(self) -> int:
        return os.fstat(self._fd).st_ino

    def close(self, *, after_writing: bool = False) -> None:
        self._closing = True
        if not self.closed and not (after_writing and self.unsent):
            self.closed = True
            self.unsent.clear()
            # The socket's reading descriptor stays open, so only a shutdown gives the peer an EOF.
            with suppress(OSError), socket.socket(fileno=self._fd) as connection:
                try:
                    connection.shutdown(socket.SHUT_WR)
                finally:
                    connection.detach()
            self._loop.close(self._fd)

    def _flush(self) -> None:
        try:
            del self.unsent[: os.write(self._fd, self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.close()
            return
        self._loop.on_writable(self._fd, self._flush if self.unsent else None)
        if self._closing:
            self.close(after_writing=True)
