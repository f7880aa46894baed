"""Where a process's sites and events go. docs/recorders.md has the format."""

from __future__ import annotations

import itertools
import mmap
import struct
from _thread import allocate_lock
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..private import open, os, time, to_json

# Takes a site, a call, a holder, an identity and a text.
Write = Callable[[int, int, int, int, bytes], None]

SITES_A_BLOCK = 256
_LONGEST_TEXT = 2000
_EVENT = struct.Struct("<IIIIQ")
_map, _FLAGS = mmap.mmap, mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0)


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")[:_LONGEST_TEXT]


class EventLog:
    def __init__(self, options: dict[str, Any]) -> None:
        self.is_open = True
        self._options = options
        self._blocks = itertools.count(1)
        self._described: list[str] = []
        self._resets: list[Callable[[], None]] = []
        self._clock = itertools.count(1 << 16, 1 << 16)
        self.calls, self.lines = self._stream("calls"), self._stream("lines")
        self.begin()

    def begin(self) -> None:
        """A forked child has files of its own."""
        self._name = f"{self._options['folder']}/{time.time_ns()}-{os.getpid()}"
        self._has_sites = False
        for reset in self._resets:
            reset()

    def reserve(self) -> int:
        """The number of a new block's first site."""
        return next(self._blocks) * SITES_A_BLOCK

    def describe(self, first: int, function: int, sites: list[dict[str, Any]]) -> None:
        self._described.append(line := to_json({"first": first, "function": function, "sites": sites}) + "\n")
        if self._has_sites:
            self._append(line)

    def _append(self, lines: str) -> None:
        try:
            with open(f"{self._name}.sites", "ab", buffering=0) as file:
                file.write(lines.encode())
        except OSError:
            self.is_open = False

    def _stream(self, name: str) -> Write:
        """It is a closure, since attributes would cost a fifth of an event's time."""
        clock, pack, lock = self._clock, _EVENT.pack_into, allocate_lock()
        mapped: Any = None
        front = back = number = 0

        def reset() -> None:
            nonlocal lock, front, back, number
            lock, front, back, number = allocate_lock(), 0, 0, 0

        def write(site: int, call: int, holder: int, identity: int, text: bytes) -> None:
            nonlocal mapped, front, back, number
            size = len(text)
            with lock:
                if front + 24 + size > back:
                    if (mapped := self._map_segment(name, number)) is None:
                        front = back = 0
                        return
                    front, back, number = 0, len(mapped), number + 1
                if size:
                    mapped[back - size : back] = text
                pack(mapped, front, site, call, holder, identity, next(clock) + size)
                front, back = front + 24, back - size

        self._resets.append(reset)
        return write

    def _map_segment(self, stream: str, number: int) -> Any:
        size, head, tail = (self._options[key] for key in ("segment_bytes", "head", "tail"))
        if not self._has_sites:
            self._has_sites = True
            self._append("".join(self._described))
        if number - tail >= head:
            with suppress(OSError):
                os.unlink(f"{self._name}.{stream}.{number - tail}")
        try:
            with open(f"{self._name}.{stream}.{number}", "x+b", buffering=0) as file:
                # Written out, since a hole that a full disk could not fill would kill the program.
                file.write(bytes(size))
                return _map(file.fileno(), size, flags=_FLAGS)
        except (OSError, ValueError):
            self.is_open = False
            return None
