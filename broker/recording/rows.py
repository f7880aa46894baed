"""An answer about a recording is a list of rows, of a few kinds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

# `cut` means that the call's end is missing from the recording. Stored recordings hold their indexes.
Outcome = Literal["returned", "raised", "suspended", "unfinished", "cut"]
# A path and a preview.
Named = tuple[str, str]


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
    # The moment of the recording that it is about, which the console opens.
    at: int | None = None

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


def is_cut(notes: Iterable[str]) -> bool:
    """Whether a recording's notes say that a part of the run is missing."""
    return any(note.startswith("the recording ") or note.endswith(" so far") for note in notes)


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
