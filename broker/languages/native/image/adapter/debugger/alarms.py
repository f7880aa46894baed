"""Stops the timer of `alarm` and `setitimer` while the program is paused, so that it does not expire."""

import struct
from contextlib import suppress

import gdb

from debugger import expressions
from debugger.shapes import read_bytes

_TIMER = struct.Struct("4q")  # struct itimerval
# Where the two structs go: below the stack's red zone, and all that the call itself pushes.
_BELOW_STACK = 8192

_STOPPABLE = ("alarm", "setitimer")
_UNSTOPPABLE = ("timer_create", "timerfd_create")

_called: set[str] = set()
_remaining: bytes | None = None


class _Setting(gdb.Breakpoint):  # type: ignore[misc]
    def stop(self) -> bool:
        _called.add(self.function)
        return False


def watch() -> None:
    """A program that never sets the timer is spared the calls."""
    for name in (*_STOPPABLE, *_UNSTOPPABLE):
        _Setting(function=name, qualified=True, internal=True).function = name


def caveat() -> str:
    name = next((function for function in _UNSTOPPABLE if function in _called), None)
    return f"the program has called {name}, and such a timer runs on during a pause" if name else ""


def suspend() -> None:
    global _remaining
    if _called.intersection(_STOPPABLE) and _remaining is None:
        with suppress(gdb.error):  # its stack has overflowed, for one
            remaining = _exchange(bytes(_TIMER.size))
            _remaining = remaining if any(_TIMER.unpack(remaining)[2:]) else None


def restore() -> None:
    global _remaining
    remaining, _remaining = _remaining, None
    if remaining:
        with suppress(gdb.error):  # it has been killed meanwhile
            _exchange(remaining)


def _exchange(timer: bytes) -> bytes:
    """Sets ITIMER_REAL, and returns what it was."""
    new = int(gdb.newest_frame().read_register("sp")) - _BELOW_STACK
    old = new + _TIMER.size
    gdb.selected_inferior().write_memory(new, timer)
    with gdb.with_parameter("language", "c"), expressions.other_threads_still():
        expressions.evaluate(f"((int (*)(int, long, long)) setitimer)(0, {new}, {old})")
    return read_bytes(old, _TIMER.size)
