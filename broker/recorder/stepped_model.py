"""What stepping has seen so far: a forest of calls, each a list of the statements that it ran.

Every value is its one-line preview. `order` is one clock for all that happened.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from broker.recording.rows import Named, Outcome


@dataclass(slots=True, eq=False)
class Function:
    name: str
    file: str
    line: int
    calls: int = 0


class Change(NamedTuple):
    order: int
    # A variable, or a part of one such as `order.items[3]`.
    path: str
    text: str


@dataclass(slots=True, eq=False)
class Step:
    order: int
    line: int
    # Whether statements were cut just before this one.
    follows_cut: bool = False
    error: str | None = None
    changes: list[Change] = field(default_factory=list)
    callees: list["Call"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Call:
    function: Function
    number: int
    order: int
    arguments: list[Named]
    # This is set only for a root call outside the first thread of the first process.
    thread: str | None = None
    parent: "Call | None" = field(default=None, repr=False)
    steps: list[Step] = field(default_factory=list, repr=False)
    outcome: Outcome = "unfinished"
    # The value, if it is known, or the error.
    result: str | None = None
    ended: int = 0


@dataclass(eq=False)
class Recording:
    functions: list[Function] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    # The innermost calls in which an error was not handled, a test failed, or the run broke off.
    failures: list[Call] = field(default_factory=list)
    # The number of lines run, including cut ones where they could be counted.
    lines: int = 0
    # What is missing from the recording, and why.
    notes: list[str] = field(default_factory=list)

    def document(self) -> dict[str, Any]:
        """As `broker.recording.store.format1` reads it."""
        functions = {function: index for index, function in enumerate(self.functions)}
        calls = {call: index for index, call in enumerate(self.calls)}

        def step(one: Step) -> list[Any]:
            callees = [calls[callee] for callee in one.callees]
            return [one.order, one.line, one.follows_cut, one.error, [*one.changes], callees]

        def call(one: Call) -> list[Any]:
            head = [functions[one.function], one.number, one.order, one.arguments, one.thread]
            return [*head, one.outcome, one.result, one.ended, list(map(step, one.steps))]

        return {
            "lines": self.lines,
            "functions": [[one.name, one.file, one.line, one.calls] for one in self.functions],
            "calls": list(map(call, self.calls)),
            "failures": [calls[failure] for failure in self.failures],
        }


class Builder:
    """Builds a recording from events, which must be given in the order that they happened."""

    def __init__(self) -> None:
        self.recording = Recording()
        # The total length of the values given so far.
        self.size = 0
        self._clock = itertools.count(1)
        self._functions: dict[tuple[str, str, int], Function] = {}

    def function(self, name: str, file: str, line: int) -> Function:
        if (key := (name, file, line)) not in self._functions:
            self._functions[key] = Function(name, file, line)
            self.recording.functions.append(self._functions[key])
        return self._functions[key]

    def call(self, function: Function, arguments: list[Named]) -> Call:
        function.calls += 1
        call = Call(function, function.calls, next(self._clock), arguments)
        self.recording.calls.append(call)
        self.size += sum(len(text) for _, text in arguments)
        return call

    def attach(self, call: Call, parent: Call) -> None:
        call.parent = parent
        self._current(parent).callees.append(call)

    def line(self, call: Call, line: int, *, follows_cut: bool = False) -> None:
        call.steps.append(Step(next(self._clock), line, follows_cut))
        call.outcome = "unfinished"

    def changed(self, call: Call, changes: Iterable[Named]) -> None:
        for path, text in changes:
            self._current(call).changes.append(Change(next(self._clock), path, text))
            self.size += len(text)

    def raised(self, call: Call, error: str) -> None:
        self._current(call).error = error

    def ended(self, call: Call, outcome: Outcome, result: str | None) -> None:
        call.outcome, call.result, call.ended = outcome, result, next(self._clock)

    def _current(self, call: Call) -> Step:
        if not call.steps:
            self.line(call, call.function.line)
        return call.steps[-1]
