"""The recorder's events before Python 3.12, where it shares the one trace function with the debugger."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..tracing import is_at_return, is_at_yield, is_new
from .recorder import Recorder

Trace = Callable[[FrameType, str, Any], Any]


def install(recorder: Recorder, debugger: Trace) -> None:
    """`debugger` gets each exception, and every event once the recording has ended."""
    live, selection, log = recorder.live, recorder.selection, recorder.log

    def on_call(frame: FrameType, event: str, arg: Any) -> Any:
        if not log.is_open:
            return debugger(frame, event, arg)
        try:
            function = selection.functions.get(id(frame.f_code)) or selection.judge(frame)
            if function and (recorder.start(function, frame) if is_new(frame) else id(frame) in live):
                frame.f_locals  # noqa: B018
                return on_event
        except RecursionError:
            try:  # noqa: SIM105  # `suppress` would need a frame of its own
                recorder.overflowed()
            except RecursionError:
                pass
            return None
        return debugger(frame, event, arg)

    def on_event(frame: FrameType, event: str, arg: Any) -> Any:
        if not log.is_open:
            return debugger(frame, event, arg)
        try:
            if (call := live.get(id(frame)) or recorder.adopt(frame)) is None:
                return None
            if event == "line":
                recorder.line(call, frame, frame.f_lineno)
            elif event == "exception":
                recorder.raised(call, frame, arg[1])
                debugger(frame, event, arg)
            elif is_at_return(frame):
                recorder.returned(call, frame, arg)
            elif is_at_yield(frame) and not call.is_failing:
                recorder.suspended(call, frame, arg)
            else:
                recorder.unwound(call, frame, call.error or "an exception")
            # The end of an `await` or a `yield from` is reported as a StopIteration.
            call.is_failing = event == "exception" and arg[0] is not StopIteration
            # Python is about to write these back, which must not undo another thread's change to a cell.
            frame.f_locals  # noqa: B018
        except RecursionError:
            pass
        return on_event

    threading.settrace(on_call)
    sys.settrace(on_call)
