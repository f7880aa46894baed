"""The call tree, expanded as far as a reply has room: the path to a failure first, then level by level."""

import heapq
import itertools
from functools import cache

import numpy as np

from broker.recording.model import Call, Function, Recording
from broker.recording.rows import Row, note, paged
from broker.recording.sites import MODULE
from broker.recording.store.calls import OUTCOMES, groups
from broker.recording.store.table import Array
from broker.recording.views.describing import call_row, name_of
from broker.recording.views.failures import failed_step, failures

# A call, or a placeholder text for omitted calls.
Entry = Call | str

_MOST_REPEATS = 3
_WIDEST = 20
_FAILURES_OPENED = 3
_OUTER_CALLS, _INNER_CALLS = 3, 4
_DEEPEST = 24
# A repeated function is expanded only after new functions up to this much deeper.
_REPEAT_PENALTY = 3


def list_calls(recording: Recording, calls: Array, start: int | None, room: int) -> list[Row]:
    def row_at(index: int) -> Row:
        call = recording.call(calls[index])
        caller = f"from {name_of(call.parent)}" if call.parent else None
        return call_row(call, is_brief=len(calls) > _MOST_REPEATS, remark=caller)

    return paged(len(calls), row_at, start, room, "calls")


def call_tree(recording: Recording, tops: Array | None, room: int) -> list[Row]:
    return _Tree(recording, tops, room).rows()


def fold(recording: Recording, calls: Array, kept: frozenset[Call] = frozenset()) -> list[Entry]:
    """Of many calls of one function, keep the first two, the last, and one that raised."""
    functions = recording.calls("function")[calls]
    is_shown = np.isin(calls, [call.index for call in kept])
    has_raised = recording.calls("outcome")[calls] == OUTCOMES.index("raised")
    folds: dict[int, str] = {}
    for group in groups(np.where(_are_modules(recording)[functions], -1, functions)):
        is_few = len(group) <= _MOST_REPEATS + 1
        is_shown[group if is_few else [*group[:2], group[-1], *group[has_raised[group]][:1]]] = True
        if len(hidden := group[~is_shown[group]]):
            function = recording.functions[functions[hidden[0]]]
            what = "imports" if function.name == MODULE else f"calls of {function.label}"
            folds[int(hidden[0])] = f"{len(hidden)} more {what}"
    entries: list[Entry] = [
        folds.get(at) or recording.call(calls[at])
        for at in sorted([*np.flatnonzero(is_shown).tolist(), *folds])
    ]
    if len(entries) <= _WIDEST:
        return entries
    middle = entries[_WIDEST // 2 : -_WIDEST // 2]
    vital = [call for call in middle if call in kept]
    return [*entries[: _WIDEST // 2], "more calls of other functions", *vital, *entries[-_WIDEST // 2 :]]


def _are_modules(recording: Recording) -> Array:
    return np.array([function.name == MODULE for function in recording.functions], bool)


class _Tree:
    def __init__(self, recording: Recording, tops: Array | None, room: int) -> None:
        self._recording, self._room = recording, room
        self._roots = recording.roots if tops is None else tops
        self._last_root = recording.call(self._roots[-1])
        self._failures = failures(recording)
        self._is_import = _are_modules(recording)[recording.calls("function")]
        self._callees, self._failure_at = cache(self._find_callees), cache(self._find_failure)
        # What is shown beneath each call that is open, and beneath None at the top.
        self._open: dict[Call | None, list[Entry]] = {}
        self._depths: dict[Call | None, int] = {None: -1}
        self._abridged: set[Call | None] = set()
        paths = []
        for path in map(Call.lineage, self._failures):
            if len(found := np.flatnonzero(np.isin([call.index for call in path], self._roots))):
                paths.append(path[found[0] :])
        self._failure_path = frozenset(part for path in paths[:_FAILURES_OPENED] for part in path)
        if not self._try_to_open(None):
            self._show(None, [paths[0][0]] if paths else self._folded(None)[-2:])
            self._open[None].append("other calls are left out: start=0 lists them")
        for path in paths[:_FAILURES_OPENED]:
            self._open_the_way(path, is_forced=path is paths[0])
        self._open_the_rest()

    def rows(self) -> list[Row]:
        rows, pending = [], [(child, 0) for child in reversed(self._open[None])]
        while pending:
            entry, depth = pending.pop()
            rows.append(self._row(entry, depth))
            if isinstance(entry, Call):
                pending += [(child, depth + 1) for child in reversed(self._open.get(entry, []))]
        return rows

    def _row(self, entry: Entry, depth: int) -> Row:
        if isinstance(entry, str):
            return note(entry, depth)
        is_closed = entry.beneath and entry not in self._open and len(self._callees(entry))
        remarks = [f"+{entry.beneath} call{'s' if entry.beneath > 1 else ''}"] if is_closed else []
        return call_row(entry, depth, remark=", ".join([*self._failure_at(entry), *remarks]))

    def _find_failure(self, call: Call) -> list[str]:
        if (found := failed_step(call) if call in self._failures else None) is None:
            return []
        _, line, message = found
        error = " ".join(message[:200].split())
        failed = f"failed with {error} " if error and call.outcome != "raised" else ""
        return [f"{failed}at {call.function.file}:{line}"]

    def _folded(self, call: Call | None) -> list[Entry]:
        return fold(self._recording, self._callees(call), self._failure_path)

    def _find_callees(self, call: Call | None) -> Array:
        calls = call.callees if call else self._roots
        imports = map(self._recording.call, calls[self._is_import[calls]])
        idle = [one.index for one in imports if self._is_idle(one)]
        return calls[~np.isin(calls, idle)] if idle else calls

    def _is_idle(self, module: Call) -> bool:
        """Whether an import did nothing but import."""
        beneath = self._is_import[module.index : module.index + module.beneath + 1]
        return module is not self._last_root and module not in self._failure_path and bool(beneath.all())

    def _cost(self, call: Call | None, entries: list[Entry]) -> int:
        depth = self._depths[call] + 1
        return sum(self._row(entry, depth).size for entry in entries) - sum(
            self._row(child, depth).size for child in self._open.get(call, [])
        )

    def _show(self, call: Call | None, entries: list[Entry]) -> None:
        self._room -= self._cost(call, entries)
        self._open[call] = entries
        self._depths.update((entry, self._depths[call] + 1) for entry in entries if isinstance(entry, Call))

    def _try_to_open(self, call: Call | None) -> bool:
        entries = self._folded(call)
        if has_room := self._cost(call, entries) <= self._room:
            self._show(call, entries)
        return has_room

    def _open_the_way(self, path: list[Call], *, is_forced: bool) -> None:
        """Show the calls on the path to a failure, then their siblings from the failure outwards."""
        skipped = path[_OUTER_CALLS:-_INNER_CALLS] if len(path) > _OUTER_CALLS + _INNER_CALLS + 1 else []
        way = [*path[:_OUTER_CALLS], *path[-_INNER_CALLS:]] if skipped else path
        for outer, inner in itertools.pairwise(way):
            if outer not in self._depths:
                return
            others = len(self._callees(outer)) - 1
            entries: list[Entry] = [inner]
            if others > 0:
                entries.insert(0, f"{others} other call{'s' if others > 1 else ''}")
            if inner.parent is not outer:
                entries = [f"{len(skipped)} calls deeper", inner]
                self._abridged.add(outer)
            if is_forced or self._cost(outer, entries) <= self._room:
                self._show(outer, entries)
        for call in reversed(way):
            if call in self._depths and call not in self._abridged:
                self._try_to_open(call)

    def _open_the_rest(self) -> None:
        seen: set[Function] = set()
        queue: list[tuple[int, int, Call]] = []
        numbers = itertools.count()

        def offer(entries: list[Entry], rank: int) -> None:
            # Later calls go first, since what a test checks or a program prints follows its set-up.
            for call in (entry for entry in reversed(entries) if isinstance(entry, Call) and entry.beneath):
                is_import = call.function.name == MODULE and call is not self._last_root
                penalty = _DEEPEST if is_import else _REPEAT_PENALTY if call.function in seen else 0
                seen.add(call.function)
                heapq.heappush(queue, (0 if call in self._open else rank + penalty, next(numbers), call))

        offer(self._open[None], 0)
        while queue:
            rank, _, call = heapq.heappop(queue)
            if call in self._open or (self._depths[call] < _DEEPEST and self._try_to_open(call)):
                offer(self._open[call], rank + 1)
