"""The tracer's events before Python 3.12, from a trace function."""

from __future__ import annotations

import _thread
import functools
import opcode
import sys
import threading
from types import FrameType
from typing import Any

from . import places, tasks
from .frames import outwards
from .tracer import Tracer
from .untraced import own_threads

_RETURN, _YIELD = opcode.opmap["RETURN_VALUE"], opcode.opmap["YIELD_VALUE"]
_RESUME, _YIELD_FROM = opcode.opmap.get("RESUME"), opcode.opmap.get("YIELD_FROM")
_WRITES_LOCALS_BACK = sys.version_info < (3, 11)


class _Restorer:
    """Python turns off a trace function that raises, and then drops the frame's own. This turns it on."""

    trace: Any = None

    def __del__(self) -> None:
        sys.settrace(self.trace)


class Events:
    tracer: Tracer

    def __init__(self) -> None:
        # For each file that has run, whether it is the user's.
        self._files: dict[str, bool] = {}
        self._needs_every_line = False
        # The frame and the instruction of the last exception, which tell an unwinding from a `yield`.
        self._raised_at = (0, 0)
        # One object, so that a frame can be seen to have it.
        self.trace = self._trace

    @property
    def files_run(self) -> list[str]:
        return list(self._files)

    def start(self) -> None:
        start_new_thread = _thread.start_new_thread

        @functools.wraps(start_new_thread)
        def start_traced(function: Any, *rest: Any) -> int:
            def run(*arguments: Any, **named: Any) -> None:
                sys.settrace(vars(threading)["_trace_hook"])
                function(*arguments, **named)

            return start_new_thread(run, *rest)

        vars(_thread)["start_new_thread"] = start_traced
        threading.settrace(self.trace)
        sys.settrace(self.trace)
        self.refresh()

    def stop(self) -> None:
        sys.settrace(None)

    def resume(self) -> bool:
        """Returns whether the program had put this thread's events to an end, with `sys.settrace`."""
        ours = vars(threading)["_trace_hook"] or self.trace
        if sys.gettrace() is ours:
            return False
        if sys.gettrace() is None:
            sys.settrace(ours)
        return True

    def refresh(self, *, breakpoints_changed: bool = False) -> None:
        """Calls that are already under way may need their lines traced now."""
        self._needs_every_line = self.tracer.needs_every_line
        tops = [frame for ident, frame in sys._current_frames().items() if ident not in own_threads]
        if breakpoints_changed:
            tops += [greenlet.gr_frame for greenlet in tasks.waiting_greenlets()]
        for frame in (frame for top in tops for frame in outwards(top)):
            if frame.f_trace in (None, self.trace) and not places.is_debuggers(frame.f_code.co_filename):
                sites = self.tracer.breakpoints.sites(frame.f_code)
                keeps_lines = _WRITES_LOCALS_BACK and frame.f_trace and frame.f_trace_lines  # see `frames`
                frame.f_trace = self.trace
                frame.f_trace_lines = bool(self._needs_every_line or sites or keeps_lines)

    def _trace(self, frame: FrameType, event: str, arg: Any) -> Any:
        try:
            if event == "call":
                return self._on_call(frame)
            if event == "line":
                self.tracer.on_line(frame, frame.f_lasti)
            elif event == "exception":
                self._on_exception(frame, arg)
            elif event == "return" and self._needs_every_line:
                self.tracer.on_leave(frame, self._how_left(frame), arg)
            if _WRITES_LOCALS_BACK and event != "return":
                frame.f_locals  # noqa: B018  # or a change to a closure's variable meanwhile would be undone
        except BaseException:  # the program's: it has recursed too deep, or a signal's handler raised
            frame.f_trace = restorer = _Restorer()  # type: ignore[assignment]
            restorer.trace = sys.gettrace()
            del restorer
            raise
        return None

    def _on_call(self, frame: FrameType) -> Any:
        code, tracer = frame.f_code, self.tracer
        is_users = self._files.get(code.co_filename)
        if is_users is None:
            is_users = self._files[code.co_filename] = places.is_users(code.co_filename)
        sites = tracer.breakpoints.sites(code)
        if sites and sites.on_call and is_new(frame):
            tracer.on_call(frame)
        step = tracer.threads.step
        needs_lines = bool(sites or tracer.threads.is_suspending or (step and step.may_end_in(code)))
        if needs_lines or is_users or (step and frame.f_back is step.frame):
            frame.f_trace_lines = needs_lines
            return self.trace
        return None

    def _on_exception(self, frame: FrameType, arg: Any) -> None:
        kind, error, trace = arg
        if kind is not StopIteration:  # which is how the end of an `await` is reported
            self._raised_at = id(frame), frame.f_lasti
        if trace and trace.tb_frame is frame and places.is_users(frame.f_code.co_filename):
            self.tracer.on_raise(frame, error, trace)

    def _how_left(self, frame: FrameType) -> str:
        raised_at, self._raised_at = self._raised_at, (0, 0)
        if is_at_return(frame):
            return "return"
        return "yield" if is_at_yield(frame) and raised_at != (id(frame), frame.f_lasti) else "unwind"


def is_new(frame: FrameType) -> bool:
    """Or else a generator is going on."""
    code, at = frame.f_code.co_code, frame.f_lasti
    return at < 0 or (code[at] == _RESUME and code[at + 1] == 0)


def is_at_return(frame: FrameType) -> bool:
    return frame.f_code.co_code[frame.f_lasti] == _RETURN


def is_at_yield(frame: FrameType) -> bool:
    code, at = frame.f_code.co_code, frame.f_lasti
    return code[at] == _YIELD or (at + 2 < len(code) and code[at + 2] == _YIELD_FROM)
