"""Reads the events that Python's recorder writes. They come from a sandbox, so they are untrusted."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from broker.recording.model import YIELD, Builder, Call, Function, Named, Recording

_LONGEST_TEXT = 1000
_LONGEST_NAME = 200
_LARGEST_NUMBER = 10**15
_OVERFLOWED = (
    "the recording was cut at Python's limit of recursion: the deepest calls are missing, and before Python "
    "3.12 so is all that the thread did after a RecursionError"
)
_MALFORMED = (ValueError, TypeError, LookupError, RecursionError, OverflowError)

# One process's segments, by number.
EventLog = Mapping[int, bytes]


def read_event_files(
    event_files: Sequence[tuple[str, EventLog]], name_of: Callable[[str], str]
) -> tuple[Recording, set[str]]:
    """Take (pid, log) pairs in start order. Return the recording, and the `record` words that matched."""
    builder, matched = Builder(), set[str]()
    for index, (process, event_log) in enumerate(event_files):
        reader = _Reader(builder, name_of, f"process {process}" if index else None)
        reader.read(event_log)
        matched |= reader.matched
    return builder.recording, matched


class _Reader:
    def __init__(self, builder: Builder, name_of: Callable[[str], str], process: str | None) -> None:
        self.matched: set[str] = set()
        self._builder = builder
        self._name_of = name_of
        self._process = process
        # Call numbers continue from those of earlier processes.
        self._earlier = {function: function.calls for function in builder.recording.functions}
        self._functions: dict[int, Function] = {}
        self._calls: dict[int, Call] = {}
        self._orphans: dict[int, list[Call]] = {}
        # The calls that were in progress at a gap in the log, and have not appeared since.
        self._interrupted: set[Call] = set()
        self._lines = 0

    def read(self, event_log: EventLog) -> None:
        for number in sorted(event_log):
            if number - 1 not in event_log:
                self._interrupted = {call for call in self._calls.values() if not call.ended}
            for event in _events(event_log[number].partition(b"\0")[0]):
                try:
                    self._take(*event)
                except _MALFORMED:
                    continue
        recording = self._builder.recording
        for call in self._interrupted:  # its end was in the dropped part of the log
            self._builder.ended(call, "cut", None)
        recording.lines += self._lines

    def _take(self, kind: str, *fields: Any) -> None:
        builder = self._builder
        if kind == "l":
            call = self._calls[fields[0]]
            builder.changed(call, _pairs(fields[2:]))
            builder.line(call, _number(fields[1]))
            self._lines += 1
        elif kind == "c":
            self._take_call(*fields)
        elif kind == "x":
            builder.raised(self._calls[fields[0]], _text(fields[1]))
        elif kind == "y":
            call = self._calls[fields[0]]
            builder.changed(
                call, _pairs(fields[2:]) + ([(YIELD, _text(fields[1]))] if fields[1] is not None else [])
            )
            call.outcome = "suspended"
        elif kind in ("r", "u"):
            call = self._calls[fields[0]]
            builder.changed(call, _pairs(fields[2:]))
            builder.ended(call, "returned" if kind == "r" else "raised", _text(fields[1]))
        elif kind == "f":
            number, name, path, line, words = fields
            file = self._name_of(_text(path))
            self._functions[number] = builder.function(_text(name)[:_LONGEST_NAME], file, _number(line))
            self.matched.update(map(_text, words))
        elif kind == "s":
            self._lines = _number(fields[0])
        elif kind == "o" and _OVERFLOWED not in builder.recording.notes:
            builder.recording.notes.append(_OVERFLOWED)

    def _take_call(
        self, serial: int, parent: int, function: int, number: int, thread: str | None, line: int, *named: str
    ) -> None:
        builder, call = self._builder, self._calls.get(serial)
        if call and call not in self._interrupted:
            return
        if call is None:
            called = self._functions[function]
            # A caller's serial must be lower than its callee's, so that no log can form a cycle.
            if not 0 <= _number(parent) < _number(serial):
                return
            number = self._earlier.get(called, 0) + _number(number)
            call = self._calls[serial] = builder.call(called, _pairs(named), number)
            if parent in self._calls:
                builder.attach(call, self._calls[parent])
            else:
                names = (thread and f"thread {_text(thread)[:_LONGEST_NAME]}", self._process)
                call.thread = " of ".join(filter(None, names)) or None
                self._orphans.setdefault(parent, []).append(call)
        self._interrupted.discard(call)
        if line:
            builder.line(call, _number(line), follows_cut=True)
        for orphan in self._orphans.pop(serial, ()):
            builder.attach(orphan, call)


def _events(segment: bytes) -> list[Any]:
    """Parse the segment in one go, or line by line if a line is torn or malformed."""
    with suppress(*_MALFORMED):
        return list(json.loads(b"[%b]" % segment.strip().replace(b"\n", b",")))
    events = []
    for line in segment.split(b"\n"):
        with suppress(*_MALFORMED):
            events.append(json.loads(line))
    return events


def _text(value: object) -> str:
    return str(value)[:_LONGEST_TEXT]


def _number(value: Any) -> int:
    return min(max(int(value), 0), _LARGEST_NUMBER)


def _pairs(flat: tuple[Any, ...]) -> list[Named]:
    if not flat:
        return []
    return [(_text(flat[at])[:_LONGEST_NAME], _text(flat[at + 1])) for at in range(0, len(flat) - 1, 2)]
