"""The debugger's file descriptors, which the program may close and then reuse for its own files."""

from __future__ import annotations

from contextlib import suppress
from fcntl import F_DUPFD_CLOEXEC, fcntl

from .private import os

# Far above the program's own, which are then numbered as in a plain run.
_LOWEST = min(os.sysconf("SC_OPEN_MAX"), 1024) * 9 // 10


class Descriptor:
    def __init__(self, original: int) -> None:
        """A duplicate of the original. It is never open if that is closed."""
        self.number = -1
        with suppress(OSError, ValueError):
            self.number = fcntl(original, F_DUPFD_CLOEXEC, _LOWEST)
        self._file = self._identity()

    @property
    def is_open(self) -> bool:
        return self._file is not None and self._identity() == self._file

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            while data and self.is_open:
                data = data[os.write(self.number, data) :]

    def close(self) -> None:
        if self.is_open:
            os.close(self.number)
        self._file = None

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = os.fstat(self.number)
        except OSError:
            return None
        return status.st_dev, status.st_ino
