"""The recorder's events before Python 3.12, where a thread has one trace function and pydevd wants it too."""

from __future__ import annotations

import opcode
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from .recorder import Recorder

Trace = Callable[[FrameType, str, Any], Any]

_RETURN, _YIELD = opcode.opmap["RETURN_VALUE"], opcode.opmap["YIELD_VALUE"]
_RESUME, _YIELD_FROM = opcode.opmap.get("RESUME"), opcode.opmap.get("YIELD_FROM")


def install(recorder: Recorder, settrace: Callable[[Trace], None], debugger: Trace) -> None:
    """`debugger` gets the events once the recording has ended."""
    live, selection = recorder.live, recorder.selection

    def on_call(frame: FrameType, event: str, arg: Any) -> Any:
        if not recorder.is_on:
            return debugger(frame, event, arg)
        try:
            function = selection.functions.get(id(frame.f_code)) or selection.judge(frame)
            if function and (recorder.start(function, frame) if _is_new(frame) else id(frame) in live):
                frame.f_locals  # noqa: B018
                return on_event
        except RecursionError:
            try:  # noqa: SIM105  # `suppress` would need a frame of its own
                recorder.overflowed()
            except RecursionError:
                pass
        return None

    def on_event(frame: FrameType, event: str, arg: Any) -> Any:
        if not recorder.is_on:
            return debugger(frame, event, arg)
        try:
            if (call := live.get(id(frame)) or recorder.adopt(frame)) is None:
                return None
            if event == "line":
                recorder.line(call, frame, frame.f_lineno)
            elif event == "exception":
                recorder.raised(call, arg[1])
            elif frame.f_code.co_code[frame.f_lasti] == _RETURN:
                recorder.returned(call, frame, arg)
            elif _is_at_yield(frame) and not call.is_failing:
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
    settrace(on_call)
    # In a forked child, pydevd has just claimed the frames that are under way.
    frame: FrameType | None = sys._getframe()
    while frame:
        frame.f_trace = on_event if id(frame.f_code) in selection.functions else None
        frame = frame.f_back


def _is_new(frame: FrameType) -> bool:
    """Or else a generator is going on."""
    code, at = frame.f_code.co_code, frame.f_lasti
    return at < 0 or (code[at] == _RESUME and code[at + 1] == 0)


def _is_at_yield(frame: FrameType) -> bool:
    code, at = frame.f_code.co_code, frame.f_lasti
    return code[at] == _YIELD or (at + 2 < len(code) and code[at + 2] == _YIELD_FROM)
