"""The tracer's events on Python 3.12 and later. A place of no interest is off until the next change."""

from __future__ import annotations

import sys
import weakref
from types import CodeType
from typing import Any

from . import places
from .tracer import Tracer

_monitoring: Any = vars(sys)["monitoring"]
_EVENTS, _DISABLE = _monitoring.events, _monitoring.DISABLE
# The program may ask for the others: 0 for pdb, 1 for coverage, 2 for cProfile and 3 for Hypothesis.
_TOOL = 5
_ALWAYS = _EVENTS.PY_START | _EVENTS.RAISE
_LINES = _EVENTS.LINE | _EVENTS.JUMP
_STEPS = _LINES | _EVENTS.PY_RETURN | _EVENTS.PY_YIELD | _EVENTS.PY_UNWIND
_current_frame = sys._getframe


class Events:
    tracer: Tracer

    def __init__(self) -> None:
        # By file and then by id, since code objects of two files can be equal.
        self._started: dict[str, weakref.WeakValueDictionary[int, CodeType]] = {}
        self._same_line_jumps: dict[tuple[int, int], CodeType] = {}
        # A callback that overlaps a change must not switch its place off.
        self._changes = 0

    @property
    def files_run(self) -> list[str]:
        return list(self._started)

    def start(self) -> None:
        _monitoring.use_tool_id(_TOOL, "debug-broker")
        for event, callback in (
            (_EVENTS.PY_START, self._on_start),
            (_EVENTS.LINE, self._on_line),
            (_EVENTS.JUMP, self._on_jump),
            (_EVENTS.PY_RETURN, lambda _, __, value: self._on_leave("return", value)),
            (_EVENTS.PY_YIELD, lambda _, __, value: self._on_leave("yield", value)),
            (_EVENTS.PY_UNWIND, lambda _, __, error: self._on_leave("unwind", error) and None),
            (_EVENTS.RAISE, self._on_raise),
        ):
            _monitoring.register_callback(_TOOL, event, callback)
        self.refresh()

    def stop(self) -> None:
        _monitoring.set_events(_TOOL, 0)
        for event in (_EVENTS.LINE, _EVENTS.JUMP):
            _monitoring.register_callback(_TOOL, event, None)

    def resume(self) -> bool:
        """These events never stop."""
        return False

    def refresh(self, *, breakpoints_changed: bool = False) -> None:
        if _monitoring.get_tool(_TOOL) is None:
            return
        self._changes += 1
        if breakpoints_changed:
            self._same_line_jumps.clear()
            for filename, codes in list(self._started.items()):
                for reference in codes.valuerefs() if self.tracer.breakpoints.may_be_in(filename) else ():
                    if code := reference():
                        self._watch(code)
        needs_every_line = self.tracer.needs_every_line
        _monitoring.set_events(_TOOL, _ALWAYS | (_STEPS if needs_every_line else 0))
        if breakpoints_changed or needs_every_line:
            _monitoring.restart_events()
        self._changes += 1

    def _watch(self, code: CodeType) -> bool:
        """Returns whether each call of it must be seen."""
        sites = self.tracer.breakpoints.sites(code)
        if sites:
            _monitoring.set_local_events(_TOOL, code, _LINES)
        return bool(sites and sites.on_call)

    def _on_start(self, code: CodeType, _: int) -> object:
        changes = self._changes
        try:
            if (codes := self._started.get(code.co_filename)) is None:
                codes = self._started.setdefault(code.co_filename, weakref.WeakValueDictionary())
            codes[id(code)] = code
            if self._watch(code):
                self.tracer.on_call(_current_frame(1))
                return None
        except RecursionError:  # the program is about to meet its own
            return None
        return _DISABLE if changes == self._changes else None

    def _on_line(self, _: CodeType, __: int) -> object:
        changes, frame = self._changes, _current_frame(1)
        try:
            is_wanted = self.tracer.on_line(frame, frame.f_lasti)
        except RecursionError:
            return None
        return None if is_wanted or changes != self._changes else _DISABLE

    def _on_jump(self, code: CodeType, origin: int, target: int) -> object:
        """A loop that is all on one line causes no line events."""
        changes, frame = self._changes, _current_frame(1)
        if (id(code), origin) not in self._same_line_jumps:
            if target > origin or _line_at(code, target) != _line_at(code, origin):
                return _DISABLE
            self._same_line_jumps[id(code), origin] = code
        is_wanted = self.tracer.on_line(frame, target, is_same_line=True)
        return None if is_wanted or changes != self._changes else _DISABLE

    def _on_leave(self, how: str, value: object) -> object:
        changes = self._changes
        try:
            is_wanted = self.tracer.on_leave(_current_frame(2), how, value)
        except RecursionError:
            return None
        return None if is_wanted or changes != self._changes else _DISABLE

    def _on_raise(self, code: CodeType, _: int, error: BaseException) -> None:
        try:
            if places.is_users(code.co_filename):
                frame, trace = _current_frame(1), error.__traceback__
                if trace and trace.tb_frame is frame:
                    self.tracer.on_raise(frame, error, trace)
        except RecursionError:
            pass


def _line_at(code: CodeType, offset: int) -> int | None:
    return next((line for start, end, line in code.co_lines() if start <= offset < end), None)
