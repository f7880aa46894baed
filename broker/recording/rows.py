"""An answer about a recording is a list of rows, of a few kinds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from broker.recording.model import RECEIVERS, Call, Named, Outcome, Recording

# A tree omits a longer `self` or `this`, which would fill most of every line.
_SHORT = 30


@dataclass(frozen=True)
class Binding:
    name: str
    # None under strict inspection.
    value: str | None


@dataclass(frozen=True)
class Row:
    # `call`: with its arguments. `line`: a statement of the call above, and what it changed.
    # `event`: something that happened in a call, at a line. `note`: only the note.
    kind: Literal["call", "line", "event", "note"]
    depth: int = 0
    function: str | None = None
    call: int | None = None
    file: str | None = None
    line: int | None = None
    code: str | None = None
    values: tuple[Binding, ...] = ()
    outcome: Outcome | None = None
    result: str | None = None
    error: str | None = None
    note: str | None = None

    @property
    def size(self) -> int:
        """An upper bound on the size of the row's text, in bytes."""
        texts = (self.function, self.file, self.code, self.result, self.error, self.note)
        named = (f"{value.name} = {value.value}, " for value in self.values)
        return len("".join([*filter(None, texts), *named]).encode(errors="replace")) + 2 * self.depth + 28


def size_of(rows: Iterable[Row]) -> int:
    return sum(row.size for row in rows)


def note(text: str, depth: int = 0) -> Row:
    return Row("note", depth, note=text)


def clipped(text: str, room: int) -> str:
    return text if len(text) <= room else text[:room] + "…"


def bindings(named: Iterable[Named], each: int = 240, in_all: int = 600) -> tuple[Binding, ...]:
    shown: list[Binding] = []
    for name, text in named:
        if in_all <= 0:
            return (*shown, Binding("…", None))
        shown.append(Binding(name, clipped(text, each)))
        in_all -= len(name) + min(len(text), each) + 4
    return tuple(shown)


def call_row(call: Call, depth: int = 0, *, is_brief: bool = True, remark: str | None = None) -> Row:
    arguments = call.arguments
    if is_brief:
        arguments = [(name, text) for name, text in arguments if name not in RECEIVERS or len(text) <= _SHORT]
    result = call.result and clipped(call.result, 100 if is_brief and call.outcome == "returned" else 240)
    return Row(
        "call",
        depth,
        call.function.label,
        call.number,
        values=bindings(arguments, 60, 140) if is_brief else bindings(arguments),
        outcome=call.outcome,
        result=result if call.outcome == "returned" else None,
        error=result if call.outcome == "raised" else None,
        note=", ".join(filter(None, (call.thread, remark))) or None,
    )


def event_row(
    recording: Recording, call: Call, line: int, named: Iterable[Named], what: str | None = None
) -> Row:
    function, code = call.function, recording.code(call, line)
    return Row("event", 0, function.label, call.number, function.file, line, code, bindings(named), note=what)


def name_of(call: Call) -> str:
    return f"{call.function.label}#{call.number}"


def fitting(rows: Iterable[Row], room: int) -> list[Row]:
    """Return the leading rows that fit in `room`, and at least one."""
    shown: list[Row] = []
    for row in rows:
        room -= row.size
        if room < 0 and shown:
            break
        shown.append(row)
    return shown


def paged(total: int, row_at: Callable[[int], Row], start: int | None, room: int, what: str) -> list[Row]:
    """Return the rows from `start`, or the first and last rows if `start` is None."""
    first = fitting(map(row_at, range(start or 0, total)), room)
    last: Sequence[Row] = ()
    if start is None and len(first) < total:
        first = fitting(first, room // 2)
        last = fitting(map(row_at, range(total - 1, len(first) - 1, -1)), room // 2)[::-1]
    following = (start or 0) + len(first)
    left_out = total - following - len(last)
    if not first:
        return [note(f"there are {total} {what}, and `start` counts from 0")]
    return [*first, *([note(f"{left_out} more {what}: start={following}")] if left_out > 0 else []), *last]


def without_values(rows: Iterable[Row]) -> list[Row]:
    return [
        replace(row, values=tuple(Binding(value.name, None) for value in row.values), result=None)
        for row in rows
    ]
