"""Running the debugger's own work where neither it nor the program takes notice."""

from __future__ import annotations

import ctypes
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .private import signal, thread

# The ids of the debugger's threads.
own_threads: set[int] = set()

if sys.version_info >= (3, 12):
    _thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
    _with_state = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
    _enter_tracing = _with_state(("PyThreadState_EnterTracing", ctypes.pythonapi))
    _leave_tracing = _with_state(("PyThreadState_LeaveTracing", ctypes.pythonapi))
_settrace, _gettrace = sys.settrace, sys.gettrace


class Untraced:
    """The block causes no events on this thread, so it cannot be paused while it holds a lock."""

    def __enter__(self) -> None:
        if sys.version_info >= (3, 12):  # whose events have no other switch for one thread
            _enter_tracing(_thread_state())
        else:
            self._trace = _gettrace()
            _settrace(None)

    def __exit__(self, *_: object) -> None:
        if sys.version_info >= (3, 12):
            _leave_tracing(_thread_state())
        else:
            _settrace(self._trace)


def start_thread(work: Callable[[], object]) -> None:
    """`threading` does not list it, and the program's signals do not go to it."""
    has_begun = thread.allocate_lock()
    has_begun.acquire()

    def run() -> None:
        with Untraced():
            own_threads.add(thread.get_ident())
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            has_begun.release()
            try:
                work()
            finally:
                own_threads.discard(thread.get_ident())

    thread.start_new_thread(run, ())
    has_begun.acquire()


@contextmanager
def ignoring_warnings(*, message: str = "", module: str = "") -> Iterator[None]:
    """`catch_warnings` would affect other threads, and have warnings that were shown once be shown again."""
    rule = ("ignore", re.compile(message), Warning, re.compile(module), 0)
    filters: Any = warnings.filters
    filters.insert(0, rule)
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(rule)
