"""Starts the debugger in this process, and again in each fork of it."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, NoReturn

from . import children, clocks, places
from .debugger import Debugger
from .private import to_json
from .untraced import Untraced, ignoring_warnings, own_threads

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from .monitoring import Events
else:
    from .tracing import Events
if TYPE_CHECKING:
    from .recording.recorder import Recorder

_events = Events()
# The last is this process's: a fork makes a new one.
_debuggers: list[Debugger] = []


def current() -> Debugger:
    return _debuggers[-1]


def start(options: dict[str, Any], title: str) -> None:
    """Connect to the broker, and wait until it has set its breakpoints."""

    def connect() -> None:
        _debuggers.append(Debugger(_events, options["socket"], title))
        current().connect()

    places.workspace = options["workspace"]
    connect()
    _follow_forks(connect)
    children.follow(
        to_json(options), lambda: current().send_tally(), lambda why: current().report_unwatched(why)
    )
    clocks.extend_waits()
    _report_exit()
    sys.breakpointhook = _on_breakpoint_call
    _events.start()
    if current().recording_options:
        Debugger.recorder = _begin_recording(current().recording_options)


def pause_at_failure(error: BaseException, description: str) -> None:
    with Untraced():
        current().tracer.on_failure(sys._getframe(), error, description)


def _on_breakpoint_call(*_: object, **__: object) -> None:
    with Untraced():
        if os.environ.get("PYTHONBREAKPOINT") != "0":
            current().tracer.on_breakpoint_call(sys._getframe(1))


def _begin_recording(options: dict[str, Any]) -> Recorder:
    from .recording import monitoring, tracing
    from .recording.recorder import Recorder

    recorder = Recorder(options)
    os.register_at_fork(after_in_child=recorder.after_fork)
    if sys.version_info >= (3, 12):
        monitoring.install(recorder)
    else:
        tracing.install(recorder, vars(_events)["trace"])
    return recorder


def _follow_forks(connect: Callable[[], None]) -> None:
    def patch(name: str) -> None:
        original = getattr(os, name)

        @functools.wraps(original)
        def fork() -> Any:
            with Untraced():
                # Python warns of a fork beside other threads, and would count ours.
                is_alone = len(current().threads.all()) == 1
                with ignoring_warnings(message=".* is multi-threaded") if is_alone else nullcontext():
                    result = original()
                if (result[0] if name == "forkpty" else result) == 0:
                    connect()
                    _events.refresh(breakpoints_changed=True)
                return result

        setattr(os, name, fork)

    def forsake() -> None:
        """Also before a subprocess's `preexec_fn`, which is not debugged."""
        own_threads.clear()
        clocks.start_in_child()
        current().forsake()

    patch("fork")
    patch("forkpty")
    os.register_at_fork(after_in_child=forsake)


def _report_exit() -> None:
    exit_now = os._exit

    def say_goodbye() -> None:
        current().check_events()
        _events.stop()
        current().send_tally()
        current().detach()

    @functools.wraps(exit_now)
    def _exit(status: int) -> NoReturn:
        say_goodbye()
        exit_now(status)

    os._exit = _exit
    atexit.register(say_goodbye)
