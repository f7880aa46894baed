"""Where a process's events go: numbered files, of which the first few and the last few are kept.

They are mapped into memory, so an event costs no system call and outlasts a crash or a kill. Each event is a
line of JSON, and zeros follow the last. `broker.recording.event_files` reads them.
"""

from __future__ import annotations

import mmap
from contextlib import suppress
from typing import Any

from ..private import os, time


class EventLog:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._name = f"{options['folder']}/{time.time_ns()}-{os.getpid()}"
        self._mapped: Any = None
        self._room = 0
        # Of the segment that is being written.
        self.number = -1

    def write(self, text: str) -> bool:
        """False if it does not fit. The text is ASCII."""
        if len(text) > self._room:
            return False
        self._room -= self._mapped.write(text.encode())
        return True

    def turn(self) -> None:
        """Begin the next segment, and drop the oldest that is not among the first."""
        size, head, tail = (self._options[key] for key in ("segment_bytes", "head", "tail"))
        self._room = 0
        os.makedirs(self._options["folder"], exist_ok=True)
        file = os.open(f"{self._name}.{self.number + 1}", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            # Written out, since a hole that a full disk could not fill would kill the program.
            self._room = os.write(file, bytes(size))
            self._mapped = _map(file, self._room)
        finally:
            os.close(file)
        self.number += 1
        if self.number - tail >= head:
            with suppress(OSError):
                os.unlink(f"{self._name}.{self.number - tail}")


_map = mmap.mmap
