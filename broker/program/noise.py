"""Drops the lines that a debugger or a runtime writes into the program's output."""

import re

_MOST_HELD_BYTES = 64 * 1024


class NoiseFilter:
    """Filters one source of output. The JVM writes a line and its newline apart, so a line may span reads."""

    def __init__(self, pattern: bytes | None) -> None:
        noise = b"(?:%b)" % pattern if pattern else None
        self._line = noise and re.compile(noise + rb"\r?\n")
        self._unended_line = noise and re.compile(noise + rb"\r?\Z")
        self._held = b""

    def strip(self, data: bytes) -> bytes:
        if not self._line or not self._unended_line:
            return data
        data = self._line.sub(b"", self._held + data)
        last_line = max(data.rfind(b"\n") + 1, len(data) - _MOST_HELD_BYTES)
        unended = self._unended_line.search(data, last_line)
        cut = unended.start() if unended else len(data)
        self._held = data[cut:]
        return data[:cut]
