"""The recorder's events on Python 3.12 and later, where code that is not recorded runs at full speed."""

from __future__ import annotations

import sys
from types import CodeType
from typing import Any

from .previews import error_text
from .recorder import Recorder

# Beside the tracer's 5. The program may ask for the others.
_TOOL = 4


def install(recorder: Recorder) -> None:
    """Near the limit of recursion, an event is lost sooner than the program be given an error of ours."""
    monitoring: Any = sys.monitoring  # type: ignore[attr-defined]
    events, disable, current_frame = monitoring.events, monitoring.DISABLE, sys._getframe
    live, selection, log = recorder.live, recorder.selection, recorder.log
    watched: set[int] = set()

    def on_start(code: CodeType, _: int) -> object:
        try:
            frame = current_frame(1)
            function = selection.functions.get(id(code)) or selection.judge(frame)
            if function is None or not log.is_open:
                return disable
            if recorder.start(function, frame) and id(code) not in watched:
                watched.add(id(code))
                monitoring.set_local_events(_TOOL, code, events.LINE | events.PY_RETURN | events.PY_YIELD)
        except RecursionError:
            try:  # noqa: SIM105  # `suppress` would need a frame of its own
                recorder.overflowed()
            except RecursionError:
                pass
        return None

    def on_line(_: CodeType, line: int) -> object:
        if not log.is_open:
            return disable
        try:
            frame = current_frame(1)
            if call := live.get(id(frame)) or recorder.adopt(frame):
                recorder.line(call, frame, line)
        except RecursionError:
            pass
        return None

    def on(event: int, handle: Any) -> None:
        def callback(code: CodeType, _: int, value: Any) -> None:
            if id(code) in watched and log.is_open:
                try:
                    frame = current_frame(1)
                    if call := live.get(id(frame)):
                        handle(call, frame, value)
                except RecursionError:
                    pass

        monitoring.register_callback(_TOOL, event, callback)

    monitoring.use_tool_id(_TOOL, "debug-broker")
    monitoring.register_callback(_TOOL, events.PY_START, on_start)
    monitoring.register_callback(_TOOL, events.LINE, on_line)
    on(events.PY_RETURN, recorder.returned)
    on(events.PY_YIELD, recorder.suspended)
    on(events.RAISE, recorder.raised)
    on(events.PY_UNWIND, lambda call, frame, error: recorder.unwound(call, frame, error_text(error)))
    monitoring.set_events(_TOOL, events.PY_START | events.RAISE | events.PY_UNWIND)
