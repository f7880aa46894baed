"""One call, statement by statement. A long loop keeps its first and last rounds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from broker.recording.model import Call, Recording, Step
from broker.recording.rows import Row, bindings, call_row, fitting, name_of, note, size_of
from broker.recording.tree import fold

# How many rounds are kept at each end of a loop: the most that fit.
_ROUNDS_KEPT = (5, 3, 2, 1)
_DEEPEST_LOOP = 20
_MOST_CALLEES = 6


def call_lines(recording: Recording, call: Call, start: int | None, room: int) -> list[Row]:
    top = heading(call)
    room -= size_of(top)
    if start is not None:
        return top + _page(recording, call, range(start, len(call.steps)), room)
    for kept in _ROUNDS_KEPT:
        outline = list(_folded(call.steps, 0, len(call.steps), kept, 0))
        rows = fitting((row for entry in outline for row in _rows(recording, call, entry)), 2 * room)
        # Aim for half of the room while more folding is still possible.
        if size_of(rows) <= (room if kept == _ROUNDS_KEPT[-1] else room // 2):
            return top + rows
    last = _page(recording, call, outline[::-1], room // 2, is_backwards=True)
    return top + _page(recording, call, outline, room // 2) + last


def heading(call: Call) -> list[Row]:
    function, caller = call.function, None
    if call.parent:
        line = next(step.line for step in call.parent.steps if call in step.callees)
        caller = f"called from {name_of(call.parent)} at {call.parent.function.file}:{line}"
    row = call_row(call, is_brief=False, remark=caller)
    return [replace(row, file=function.file, line=function.line)]


def _page(
    recording: Recording, call: Call, outline: Sequence[int | str], room: int, *, is_backwards: bool = False
) -> list[Row]:
    groups: list[list[Row]] = []
    for entry in outline:
        rows = _rows(recording, call, entry)
        room -= size_of(rows)
        if room < 0 and groups and isinstance(entry, int):
            groups += [] if is_backwards else [[note(f"more of its {len(call.steps)} lines: start={entry}")]]
            break
        groups.append(rows)
    if not groups:
        return [note(f"it has {len(call.steps)} lines, and `start` counts from 0")]
    return [row for group in (groups[::-1] if is_backwards else groups) for row in group]


def _rows(recording: Recording, call: Call, entry: int | str) -> list[Row]:
    if isinstance(entry, str):
        return [note(entry)]
    step = call.steps[entry]
    changes = bindings((change.path, change.text) for change in step.changes)
    error = step.error and step.error[:240]
    line = Row("line", line=step.line, code=recording.code(call, step.line), values=changes, error=error)
    callees = fold(step.callees)
    if len(callees) > _MOST_CALLEES:
        callees = [*callees[:3], "more calls: the view `calls`, with this function and call", *callees[-2:]]
    rows = [note(callee, 1) if isinstance(callee, str) else call_row(callee, 1) for callee in callees]
    if step.follows_cut:
        return [note("lines were cut from the recording here"), line, *rows]
    return [line, *rows]


def _folded(steps: list[Step], first: int, end: int, kept: int, depth: int) -> Iterator[int | str]:
    """Yield the indexes of the steps to show. The first line that repeats is taken as a loop's head."""
    by_line: dict[int, list[int]] = defaultdict(list)
    for index in range(first, end):
        by_line[steps[index].line].append(index)
    at = first
    while at < end:
        heads = [number for number in by_line.pop(steps[at].line, ()) if number >= at]
        rounds = list(pairwise(heads)) if depth < _DEEPEST_LOOP else []
        if not rounds:
            yield at
            at += 1
            continue
        hidden = rounds[kept:-kept] if len(rounds) > 2 * kept + 1 else []
        for index, (begin, following) in enumerate(rounds):
            if not hidden or index < kept or index >= len(rounds) - kept:
                yield begin
                yield from _folded(steps, begin + 1, following, kept, depth + 1)
            elif index == kept:
                has_cut = any(step.follows_cut for step in steps[begin : hidden[-1][1]])
                more = ", and others that were cut from the recording" if has_cut else ""
                yield f"{len(hidden)} more rounds from line {steps[begin].line}{more}: start={begin}"
        at = heads[-1]
