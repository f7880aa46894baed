"""Stops the program's clocks and timers while it is paused, so that a pause uses up no time limit.

The time of day runs on: files, databases and other processes go by it too.
"""

from __future__ import annotations

import ctypes
import faulthandler
import functools
import sys
import threading
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .private import signal, thread, time

_POLL_SECONDS = 0.02


def real_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


class _State:
    # What the program's clock is behind the real one.
    lag = real_ns() - time.monotonic_ns()
    # The program's time when it was paused.
    stopped_at: int | None = None
    # During an evaluation, the threads that take no part in it.
    bystanders: frozenset[int] | None = None
    alarm = (0.0, 0.0)
    # The interpreter points at these for good.
    redirections: list[object] = []  # noqa: RUF012


def now_ns() -> int:
    stopped_at = _State.stopped_at
    return real_ns() - _State.lag if stopped_at is None or is_evaluating() else stopped_at


def now() -> float:
    return now_ns() / 1e9


def is_evaluating() -> bool:
    """Whether this thread runs an evaluation, or was started by the one under way."""
    bystanders = _State.bystanders
    return bystanders is not None and thread.get_ident() not in bystanders


def stop() -> None:
    if _State.stopped_at is not None:
        return
    _State.stopped_at = now_ns()
    _State.alarm = signal.setitimer(signal.ITIMER_REAL, 0)
    faulthandler.cancel_dump_traceback_later()
    if not _State.redirections:
        for name in ("monotonic", "perf_counter"):
            _redirect(getattr(time, name), now)
            _redirect(getattr(time, f"{name}_ns"), now_ns)


def start() -> None:
    if _State.stopped_at is None:
        return
    _State.lag, _State.stopped_at = real_ns() - _State.stopped_at, None
    if _State.alarm[0]:
        signal.setitimer(signal.ITIMER_REAL, *_State.alarm)


def start_in_child() -> None:
    """A fork inherits no alarm."""
    _State.alarm, _State.bystanders = (0.0, 0.0), None
    start()


@contextmanager
def evaluating() -> Iterator[None]:
    """Time passes for the block, or a wait in it would never end. The program gets that time back."""
    if _State.stopped_at is not None:
        _State.lag = real_ns() - _State.stopped_at
    _State.bystanders = frozenset(sys._current_frames()) - {thread.get_ident()}
    try:
        yield
    finally:
        _State.bystanders = None


def extend_waits() -> None:
    """The kernel times these waits. They go on for as long as the program's own clock has time left."""
    join = threading.Thread.join

    @functools.wraps(join)
    def join_in_time(self: threading.Thread, timeout: float | None = None) -> None:
        def has_ended(seconds: float) -> bool:
            join(self, seconds)
            return not self.is_alive()

        if timeout is None:
            join(self)
        else:
            _wait(has_ended, timeout)

    threading.Thread.join = join_in_time  # type: ignore[method-assign]
    # What a Condition waits on, and so an Event, a Queue, a Timer and a Future.
    vars(threading)["_allocate_lock"] = _Lock


class _Lock:
    def __init__(self) -> None:
        self._lock = thread.allocate_lock()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if timeout <= 0 or not blocking:
            return self._lock.acquire(blocking, timeout)
        return _wait(functools.partial(self._lock.acquire, True), timeout)

    __enter__ = acquire

    def release(self, *_: object) -> None:
        self._lock.release()

    __exit__ = release

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lock, name)


def _wait(attempt: Callable[[float], bool], seconds: float) -> bool:
    deadline = now() + seconds
    while not attempt(seconds):
        seconds = deadline - now()
        if seconds <= 0:
            return False
        if _State.stopped_at is not None:
            seconds = max(seconds, _POLL_SECONDS)
    return True


class _Definition(ctypes.Structure):
    """C's PyMethodDef."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _redirect(builtin: object, replacement: Callable[[], object]) -> None:
    """Changes the built-in function itself, since the program holds it under names that we cannot find.

    It becomes `PyObject_CallObject(owner, NULL)`. The owner is a module, as the original's is, which keeps
    the function's name, its repr and its pickle.
    """
    owner = type("module", (types.ModuleType,), {"__call__": staticmethod(replacement)})("time")
    definition_and_owner = (ctypes.c_void_p * 2).from_address(id(builtin) + object.__basicsize__)
    definition = _Definition.from_buffer_copy(_Definition.from_address(definition_and_owner[0] or 0))
    definition.function = ctypes.cast(ctypes.pythonapi.PyObject_CallObject, ctypes.c_void_p)
    _State.redirections.append(kept := (owner, definition))
    for holder in (kept, owner):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(holder))
    definition_and_owner[:] = [ctypes.addressof(definition), id(owner)]
