"""One call, statement by statement. A long loop keeps its first and last rounds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from broker.recording.flow import Flow
from broker.recording.model import Call
from broker.recording.rows import Row, bindings, fitting, note, size_of
from broker.recording.store.table import Array
from broker.recording.views.describing import call_row, changes, name_of
from broker.recording.views.tree import fold

# How many rounds are kept at each end of a loop: the most that fit.
_ROUNDS_KEPT = (5, 3, 2, 1)
_DEEPEST_LOOP = 20
_MOST_CALLEES = 6
_LONGEST_OUTLINE = 20_000


def call_lines(call: Call, start: int | None, room: int) -> list[Row]:
    top, lines = heading(call), _Lines(call)
    room -= size_of(top)
    if not len(call.step_rows) and (
        len(call.callees) or call.recording.is_cut_between(0, call.recording.size)
    ):
        return [*top, note("its lines are not in the recording"), *_callee_rows(call, call.callees)]
    if start is not None:
        return top + lines.page(range(start, len(call.step_rows)), room)
    for kept in _ROUNDS_KEPT:
        outline = lines.folded(0, len(call.step_rows), kept, 0)
        rows = fitting((row for entry in outline for row in lines.rows(entry)), 2 * room)
        # Aim for half of the room while more folding is still possible.
        if size_of(rows) <= (room if kept == _ROUNDS_KEPT[-1] else room // 2):
            return top + rows
    whole = list(islice(lines.folded(0, len(call.step_rows), 1, 0), _LONGEST_OUTLINE))
    ending = whole[::-1] if len(whole) < _LONGEST_OUTLINE else range(len(call.step_rows))[::-1]
    return top + lines.page(whole, room // 2) + lines.page(ending, room // 2, is_backwards=True)


def heading(call: Call) -> list[Row]:
    function, caller = call.function, None
    if parent := call.parent:
        step = parent.step_at(call.first)
        is_known = step and not call.recording.is_cut_between(step.row, call.first)
        place = f" at {parent.function.file}:{step.line}" if step and is_known else ""
        caller = f"called from {name_of(parent)}{place}"
    row = call_row(call, is_brief=False, remark=caller)
    return [replace(row, file=function.file, line=function.line)]


class _Lines:
    def __init__(self, call: Call) -> None:
        recording = call.recording
        self.rows = cache(self._rows)
        self._call, self._flow = call, Flow(recording)
        sites = recording.take("site", call.step_rows)
        self._lines = recording.site_lines[sites]
        self._follow_cuts = recording.sites_that(lambda site: site.follows_cut)[sites]

    def page(self, outline: Sequence[int | str], room: int, *, is_backwards: bool = False) -> list[Row]:
        groups: list[list[Row]] = []
        count = len(self._lines)
        for entry in outline:
            rows = self.rows(entry)
            room -= size_of(rows)
            if room < 0 and groups and isinstance(entry, int):
                groups += [] if is_backwards else [[note(f"more of its {count} lines: start={entry}")]]
                break
            groups.append(rows)
        if not groups:
            return [note(f"it has {count} lines, and `start` counts from 0")]
        return [row for group in (groups[::-1] if is_backwards else groups) for row in group]

    def folded(self, first: int, end: int, kept: int, depth: int) -> Iterator[int | str]:
        """Yields the indexes of the steps to show. The first line that repeats is taken as a loop's head."""
        at, done = first, set()
        while at < end:
            line = self._lines[at]
            is_open = depth < _DEEPEST_LOOP and line not in done
            heads = np.flatnonzero(self._lines[at:end] == line) + at if is_open else np.empty(0)
            done.add(line)
            if (rounds := len(heads) - 1) < 1:
                yield at
                at += 1
                continue
            is_long = rounds > 2 * kept + 1
            for index in [*range(kept), *range(rounds - kept, rounds)] if is_long else range(rounds):
                if is_long and index == rounds - kept:
                    yield self._hidden(rounds - 2 * kept, int(heads[kept]), int(heads[index]))
                yield int(heads[index])
                yield from self.folded(int(heads[index]) + 1, int(heads[index + 1]), kept, depth + 1)
            at = int(heads[-1])

    def _hidden(self, rounds: int, begin: int, end: int) -> str:
        rows = self._call.step_rows
        has_cut = self._follow_cuts[begin:end].any() or self._call.recording.is_cut_between(
            rows[begin], rows[end]
        )
        more = ", and others that were cut from the recording" if has_cut else ""
        return f"{rounds} more rounds from line {self._lines[begin]}{more}: start={begin}"

    def _rows(self, entry: int | str) -> list[Row]:
        if isinstance(entry, str):
            return [note(entry)]
        step = self._call.step(entry)
        error = step.error.text[:240] if step.error else None
        line = Row(
            "line", line=step.line, code=step.code, values=bindings(changes(self._flow, step)), error=error
        )
        cut = [note("lines were cut from the recording here")] if step.follows_cut else []
        return [*cut, line, *_callee_rows(self._call, step.callees)]


def _callee_rows(call: Call, indexes: Array) -> list[Row]:
    callees = fold(call.recording, indexes)
    if len(callees) > _MOST_CALLEES:
        callees = [*callees[:3], "more calls: the view `calls`, with this function and call", *callees[-2:]]
    return [note(callee, 1) if isinstance(callee, str) else call_row(callee, 1) for callee in callees]
