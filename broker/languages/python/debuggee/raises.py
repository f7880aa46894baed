"""The program's values at a raise, to show if the exception turns out to be a failure.

Only then is that known, and by then `finally` and `with` blocks have run. So the values are copied at the
raise, put back for as long as the program is paused at the failure, and taken out again before it goes on.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FrameType, SimpleNamespace, TracebackType
from typing import Any

from . import clocks, places, source
from .copies import Copies
from .frames import outwards, read_locals

_MOST_OBJECTS = 1500
_MOST_FRAMES = 30
_MOST_ERRORS = 32
# Past this many copies for one line and this much time in all, they may take only a share of the run's time.
_FREE_COPIES, _FREE_NANOSECONDS = 20, 300_000_000
_SHARE_OF_TIME = 0.1
_NOT_FAILURES = (StopIteration, StopAsyncIteration, GeneratorExit, SystemExit)

_RESTORED = (
    "clean-up has run since the raise: variables are shown as they were at the raise, but files, "
    "connections, other native objects and very large data as they are now"
)
_NOT_RESTORED = "clean-up has run since the raise, so values may differ from those at the raise"


def entries(trace: TracebackType | None) -> Iterator[TracebackType]:
    while trace:
        yield trace
        trace = trace.tb_next


class Past:
    """The program as it was at a raise, until `close`."""

    def __init__(self) -> None:
        # In place of frames that have ended, by their ids.
        self.frames: dict[int, Any] = {}
        self.note: str | None = None
        self.undo: list[Callable[[], object]] = []

    def close(self) -> None:
        while self.undo:
            with suppress(Exception):
                self.undo.pop()()


class _Moment:
    def __init__(self, trace: TracebackType, frames: list[FrameType]) -> None:
        self._mark = _mark(trace)
        # For each frame, the names of its locals and of the globals that it uses.
        self.names: dict[tuple[int, CodeType], tuple[list[str], list[str]]] = {}
        roots: list[object] = []
        for frame in frames:
            own, used = _variables(frame)
            self.names[id(frame), frame.f_code] = list(own), list(used)
            roots += [*own.values(), *used.values()]
        self._copies = Copies(roots, _MOST_OBJECTS)

    def is_in(self, trace: TracebackType | None) -> bool:
        """An address that was one exception's is soon another's."""
        return any(_mark(entry) == self._mark for entry in entries(trace))

    def rewind(self, frames: list[FrameType], past: Past) -> bool:
        """Returns whether any variable of those frames has changed."""
        by_key = {(id(frame), frame.f_code): frame for frame in frames}
        living = [value for frame in frames for part in _variables(frame) for value in part.values()]
        old = iter(self._copies.rewind(living, past.undo))
        has_changed = False
        for key, (own_names, used_names) in self.names.items():
            own, used = dict(zip(own_names, old)), dict(zip(used_names, old))
            if (frame := by_key.get(key)) is None:
                continue
            shared = frame.f_globals
            for name, value in used.items():
                if name not in shared or shared[name] is not value:
                    restore = partial(shared.update, {name: shared[name]}) if name in shared else None
                    past.undo.append(restore or partial(shared.pop, name))
                    shared[name] = value
            present = read_locals(frame)
            if present is not shared:
                has_changed |= any(name not in present or present[name] is not own[name] for name in own)
                past.frames[id(frame)] = SimpleNamespace(f_code=frame.f_code, f_globals=shared, f_locals=own)
        return has_changed


class Raises:
    def __init__(self) -> None:
        self._moments: collections.OrderedDict[int, list[_Moment]] = collections.OrderedDict()
        self._copies_at: collections.Counter[tuple[str, int]] = collections.Counter()
        self._began, self._spent = clocks.now_ns(), 0

    def notice(self, frame: FrameType, error: BaseException, trace: TracebackType) -> None:
        """The exception has reached a frame of the user's, and none of that frame's handlers has run."""
        if issubclass(type(error), _NOT_FAILURES):
            return
        moments = [moment for moment in self._moments.pop(id(error), ()) if moment.is_in(trace.tb_next)]
        is_leaving = not frame.f_back or not places.is_users(frame.f_back.f_code.co_filename)
        if (
            not _is_covered(frame, moments)
            and (is_leaving or _is_guarded(trace))
            and _are_in_time(moments, trace.tb_next)
            and self._can_afford(trace, error)
        ):
            began = clocks.real_ns()
            stack = [*reversed([entry.tb_frame for entry in entries(trace.tb_next)]), *outwards(frame)]
            # The frame that raised is shown first, whoever's it is.
            own = [frame for frame in stack if frame is stack[0] or places.is_users(frame.f_code.co_filename)]
            moments.append(_Moment(trace, own[:_MOST_FRAMES]))
            self._spent += clocks.real_ns() - began
        if moments:
            self._moments[id(error)] = moments
            if len(self._moments) > _MOST_ERRORS:
                self._moments.popitem(last=False)

    def rewind(self, error: BaseException) -> Past:
        past, trace = Past(), error.__traceback__
        moments = [moment for moment in self._moments.get(id(error), ()) if moment.is_in(trace)]
        frames = [entry.tb_frame for entry in entries(trace)]
        has_cleaned_up = any(map(_is_guarded, entries(trace)))
        try:
            for moment in reversed(moments):  # the earliest has the last word
                has_cleaned_up |= moment.rewind(frames, past) or bool(past.undo)
        except Exception:  # a key's own `__hash__` failed
            past.close()
            past, moments, has_cleaned_up = Past(), [], True
        if has_cleaned_up:
            past.note = _RESTORED if moments and _are_in_time(moments, trace) else _NOT_RESTORED
        return past

    def _can_afford(self, trace: TracebackType, error: BaseException) -> bool:
        place = trace.tb_frame.f_code.co_filename, trace.tb_lineno
        self._copies_at[place] += 1
        return (
            self._copies_at[place] <= _FREE_COPIES
            or type(error) is AssertionError
            or self._spent - _FREE_NANOSECONDS < (clocks.now_ns() - self._began) * _SHARE_OF_TIME
        )


def _mark(trace: TracebackType) -> tuple[int, int, int, int]:
    return id(trace), id(trace.tb_frame), id(trace.tb_frame.f_code), trace.tb_lasti


def _is_covered(frame: FrameType, moments: list[_Moment]) -> bool:
    return any((id(frame), frame.f_code) in moment.names for moment in moments)


def _are_in_time(moments: list[_Moment], trace: TracebackType | None) -> bool:
    """Whether no clean-up in those frames has run without a copy before it."""
    return all(_is_covered(entry.tb_frame, moments) for entry in entries(trace) if _is_guarded(entry))


def _is_guarded(trace: TracebackType) -> bool:
    filename = trace.tb_frame.f_code.co_filename
    found = source.find(places.real_path(filename)) if places.is_users(filename) else None
    return found is not None and trace.tb_lineno in found.guarded_lines


def _variables(frame: FrameType) -> tuple[dict[str, object], dict[str, object]]:
    own, shared = read_locals(frame), frame.f_globals
    used = {name: shared[name] for name in frame.f_code.co_names if name in shared}
    return ({} if own is shared else dict(own)), used
