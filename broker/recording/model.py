"""A recorded run: a forest of calls, each a list of the statements that it ran.

Every value is its one-line preview. `order` is one clock for all that happened in a process.
"""

import itertools
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# `cut` means that the call's end is missing from the recording.
Outcome = Literal["returned", "raised", "suspended", "unfinished", "cut"]
Named = tuple[str, str]

MODULE = "<module>"
RECEIVERS = ("self", "this", "$this")
# A generator's yield is recorded as a change with this path.
YIELD = "yield"


@dataclass(slots=True, eq=False)
class Function:
    name: str
    file: str
    line: int
    # This includes calls that were cut from the recording.
    calls: int = 0
    # Its name, made unique in the recording.
    label: str = ""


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
    # The number of calls that it made, directly or indirectly.
    beneath: int = 0

    @property
    def callees(self) -> list["Call"]:
        return [callee for step in self.steps for callee in step.callees]

    def lineage(self) -> list["Call"]:
        """Return the chain of calls from the outermost caller down to this one."""
        chain = [self]
        while chain[-1].parent:
            chain.append(chain[-1].parent)
        return chain[::-1]


@dataclass(eq=False)
class Recording:
    functions: list[Function] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    # The innermost calls in which an error was not handled, a test failed, or the run broke off.
    failures: list[Call] = field(default_factory=list)
    # The text of each statement that ran, by file and line.
    source: dict[str, dict[int, str]] = field(default_factory=dict)
    # The number of lines run, including cut ones where they could be counted.
    lines: int = 0
    # What is missing from the recording, and why.
    notes: list[str] = field(default_factory=list)

    @property
    def roots(self) -> list[Call]:
        return [call for call in self.calls if call.parent is None]

    def code(self, call: Call, line: int) -> str:
        return self.source.get(call.function.file, {}).get(line, "")

    def index(self) -> None:
        """Compute the derived fields, `Call.beneath` and `Function.label`."""
        for call in reversed(list(walk(self.roots))):
            call.beneath = sum(callee.beneath + 1 for callee in call.callees)
        for function in self.functions:
            function.label = function.file if function.name == MODULE else function.name
        for qualify in (_with_basename, _with_path):
            uses = Counter(function.label for function in self.functions)
            for function in self.functions:
                function.label = qualify(function) if uses[function.label] > 1 else function.label


def _with_basename(function: Function) -> str:
    return f"{function.name}@{posixpath.basename(function.file)}:{function.line}"


def _with_path(function: Function) -> str:
    return f"{function.name}@{function.file}:{function.line}"


def walk(roots: Iterable[Call]) -> Iterator[Call]:
    """Yield each call before its callees. This is iterative, since call trees may be deep."""
    pending = list(roots)[::-1]
    while pending:
        yield (call := pending.pop())
        pending += call.callees[::-1]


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

    def call(self, function: Function, arguments: list[Named], number: int | None = None) -> Call:
        call = Call(function, number or function.calls + 1, next(self._clock), arguments)
        function.calls = max(function.calls, call.number)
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
