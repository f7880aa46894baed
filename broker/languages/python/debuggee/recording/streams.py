"""Packs events into segments."""

from __future__ import annotations

import itertools
import struct
from _thread import allocate_lock
from collections.abc import Callable
from typing import Any

from .compiled import compiled

# Takes a site, a call, a holder, an identity and a text.
Write = Callable[[int, int, int, int, bytes], None]
# Takes a call, a holder, a value, and what follows the value's text.
Log = Callable[[int, int, Any, str], None]

_EVENT = struct.Struct("<IIIIQ")
# The count of events, shifted to where an event has it.
_clock = itertools.count(1 << 16, 1 << 16)


@compiled
def new_stream(next_segment: Callable[[], Any], /) -> tuple[Write, Callable[[], None]]:
    """Returns its writer, and what makes it begin anew after a fork. With no segment, events are dropped."""
    pack, lock = _EVENT.pack_into, allocate_lock()
    mapped: Any = None
    front = back = 0

    def reset() -> None:
        nonlocal lock, front, back
        lock, front, back = allocate_lock(), 0, 0

    def write(site: int, call: int, holder: int, identity: int, text: bytes) -> None:
        nonlocal mapped, front, back
        size = len(text)
        with lock:
            if front + 24 + size > back:
                front = back = 0
                if (mapped := next_segment()) is None:
                    return
                back = len(mapped)
            if size:
                mapped[back - size : back] = text
            pack(mapped, front, site, call, holder, identity, next(_clock) + size)
            front, back = front + 24, back - size

    return write, reset
