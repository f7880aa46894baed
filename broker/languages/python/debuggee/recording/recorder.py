"""Turns the interpreter's events into those of the event log.

    ["s", lines so far]                                    begins a segment
    ["f", function, name, path, line, [words of `record` that chose it]]
    ["c", call, parent, function, number, thread, line, name, value, …]   `line` is 0 unless said again
    ["l", call, line, path, value, …]                      a statement begins; the changes are the last one's
    ["x", call, error]                                     raised in the statement
    ["y" | "r" | "u", call, value or error, path, value, …]   yields or waits, returns, or unwinds
    ["o"]                                                  an event was lost at the limit of recursion

Any segment may be lost, so each describes its functions and calls again before it speaks of them.
"""

from __future__ import annotations

import gc
import itertools
import threading
from _thread import allocate_lock, get_ident
from json.encoder import encode_basestring_ascii as quoted
from types import FrameType
from typing import Any

from .. import values
from .calls import Call
from .event_log import EventLog
from .selection import Function, Selection
from .snapshots import NOTHING, Change, error_text, snapshot, text_of

_CALLERS_SEARCHED = 200
_LONGEST_RESTATEMENT = 16 * 1024
_MOST_SUSPENDED = 20_000
_LINE = '["l"'
# They print the program's objects to explain a failed assertion, which is no part of the run.
_EXPLAINERS = {"_pytest._io.pprint", "_pytest._io.saferepr", "_pytest.assertion.util", "unittest.util"}
_NOT_FAILURES = (StopIteration, StopAsyncIteration, GeneratorExit)


class Recorder:
    def __init__(self, options: dict[str, Any]) -> None:
        self.is_on = True
        self.selection = Selection(options)
        # By the frame's id: to hold a frame would keep its variables alive.
        self.live: dict[int, Call] = {}
        self._inherited: dict[int, Call] = {}
        self._options = options
        self._event_log = EventLog(options)
        self._lock = allocate_lock()
        self._serials = itertools.count(1)
        self._lines = 0
        self._has_overflowed = False

    def after_fork(self) -> None:
        """The child has an event log of its own. A call of the parent's is on it only if it goes on there."""
        self._event_log, self._lock, self._lines = EventLog(self._options), allocate_lock(), 0
        self._inherited.update(self.live)
        self.live.clear()
        self.selection.count_afresh()

    def start(self, function: Function, frame: FrameType) -> bool:
        """Whether this call is recorded."""
        self.live.pop(id(frame), None)
        if not function.is_chosen and function.home not in self.selection.reached:
            return False
        parent, is_import, is_explaining = self._caller(frame)
        is_brought = parent is not None and function.home in parent.brings
        # What a package does as it is imported would fill the event log before the program began.
        if not (function.is_chosen or is_brought) or (is_import and function.home) or is_explaining:
            return False
        thread: Any = None if parent else threading._active.get(get_ident())  # type: ignore[attr-defined]
        if "pydevd" in type(thread).__module__:
            return False
        call = self.live[id(frame)] = Call(next(self._serials), function, parent, frame)
        if parent:
            parent.was_away = True
        elif thread is not None and thread is not threading.main_thread():
            call.thread = thread._name
        self._write(call, "")
        return True

    def line(self, call: Call, frame: FrameType, line: int) -> None:
        statement = call.function.statements.get(line) or call.function.statement(line)
        # A long statement goes to and fro among its lines. Only a loop comes to the very same one again.
        is_again = line == call.line and not (statement.loops or call.is_suspended)
        call.line, call.is_suspended = line, False
        if statement is not call.statement or is_again:
            self._lines += 1
            self._write(call, f'["l",{call.serial},{statement.line}{_listed(call.changes(frame))}]\n')
            call.begin(statement, frame)

    def adopt(self, frame: FrameType) -> Call | None:
        """A call that began before a fork."""
        inherited = self._inherited.pop(id(frame), None)
        if inherited and inherited.function.code is frame.f_code:
            self.start(inherited.function, frame)
        return self.live.get(id(frame))

    def raised(self, call: Call, error: BaseException) -> None:
        call.error = error_text(error)
        if not values.is_a(error, *_NOT_FAILURES):
            self._write(call, f'["x",{call.serial},{quoted(call.error)}]\n')

    def suspended(self, call: Call, frame: FrameType, value: Any) -> None:
        if call.function.is_async_generator:  # it also passes on what it awaits
            is_wrapped = values.type_name(value) == "async_generator_wrapped_value"
            value = gc.get_referents(value)[0] if is_wrapped else NOTHING
        text = quoted(text_of(snapshot(value))) if call.function.yields and value is not NOTHING else "null"
        self._write(call, f'["y",{call.serial},{text}{_listed(call.changes(frame))}]\n')
        call.is_suspended = call.was_away = True
        if len(self.live) > _MOST_SUSPENDED:  # those that are dropped unfinished never say so
            for key in [key for key, call in list(self.live.items()) if call.is_suspended][
                : _MOST_SUSPENDED // 4
            ]:
                self.live.pop(key, None)

    def returned(self, call: Call, frame: FrameType, value: Any) -> None:
        self._end(call, frame, "r", text_of(snapshot(value)))

    def unwound(self, call: Call, frame: FrameType, error: str) -> None:
        self._end(call, frame, *(("r", "None") if error == "GeneratorExit" else ("u", error)))

    def overflowed(self) -> None:
        with self._lock:
            self._has_overflowed = self._has_overflowed or self._event_log.write('["o"]\n')

    def _end(self, call: Call, frame: FrameType, how: str, text: str) -> None:
        self.live.pop(id(frame), None)
        self._write(call, f'["{how}",{call.serial},{quoted(text)}{_listed(call.changes(frame))}]\n')
        call.known, call.shared = {}, {}

    def _caller(self, frame: FrameType) -> tuple[Call | None, bool, bool]:
        """The nearest recorded call beneath; and whether an import, or an explainer, lies between."""
        is_import, outer = False, frame.f_back
        for _ in range(_CALLERS_SEARCHED):
            if outer is None:
                break
            call = self.live.get(id(outer))
            if call and call.function.code is outer.f_code:
                return call, is_import, False
            module = dict.get(outer.f_globals, "__name__")
            if type(module) is str and module in _EXPLAINERS:
                return None, is_import, True
            is_import |= outer.f_code.co_name == "<module>" and module != "__main__"
            outer = outer.f_back
        return None, is_import, False

    def _write(self, call: Call, event: str) -> None:
        with self._lock:
            event_log = self._event_log
            if event_log.write(event if call.segment == event_log.number else self._described(call) + event):
                return
            try:
                event_log.turn()
            except OSError:
                self.is_on = False
                return
            event_log.write(f'["s",{self._lines - event.startswith(_LINE)}]\n')
            event_log.write(self._described(call))
            event_log.write(event)

    def _described(self, innermost: Call) -> str:
        """With as many of its callers as this segment has not heard of."""
        events: list[str] = []
        call: Call | None = innermost
        segment, size = self._event_log.number, 0
        functions = ""
        while call and call.segment != segment and size < _LONGEST_RESTATEMENT:
            function, parent = call.function, call.parent
            if function.segment != segment:
                functions, function.segment = functions + function.event(), segment
            thread = quoted(str(call.thread)) if call.thread else "null"
            events.append(
                f'["c",{call.serial},{parent.serial if parent else 0},{function.number},{call.number},'
                f"{thread},{call.statement.line}{_listed(call.arguments)}]\n"
            )
            size += len(events[-1])
            call.segment, call = segment, parent
        return functions + "".join(reversed(events))


def _listed(changes: list[Change]) -> str:
    return "".join([f",{quoted(path)},{quoted(text)}" for path, text in changes]) if changes else ""
