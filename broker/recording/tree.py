"""The call tree, expanded as far as a reply has room: the path to a failure first, then level by level."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Sequence

from broker.recording.model import MODULE, Call, Function, Recording, walk
from broker.recording.rows import Row, call_row, name_of, note, paged

# A call, or a placeholder text for omitted calls.
Entry = Call | str

_MOST_REPEATS = 3
_WIDEST = 20
_FAILURES_OPENED = 3
_OUTER_CALLS, _INNER_CALLS = 3, 4
_DEEPEST = 24
# A repeated function is expanded only after new functions up to this much deeper.
_REPEAT_PENALTY = 3


def list_calls(calls: Sequence[Call], start: int | None, room: int) -> list[Row]:
    def row_at(index: int) -> Row:
        call = calls[index]
        caller = f"from {name_of(call.parent)}" if call.parent else None
        return call_row(call, is_brief=len(calls) > _MOST_REPEATS, remark=caller)

    return paged(len(calls), row_at, start, room, "calls")


def call_tree(recording: Recording, top: Call | None, room: int) -> list[Row]:
    return _Tree(recording, top, room).rows()


def fold(calls: Sequence[Call], kept: frozenset[Call] = frozenset()) -> list[Entry]:
    """Of many calls of one function, keep the first two, the last, and one that raised."""
    groups: dict[Function | None, list[Call]] = defaultdict(list)
    for call in calls:
        groups[None if call.function.name == MODULE else call.function].append(call)
    shown, folds = set(kept), {}
    for function, group in groups.items():
        raising = [call for call in group if call.outcome == "raised"][:1]
        shown.update(group if len(group) <= _MOST_REPEATS + 1 else [*group[:2], group[-1], *raising])
        if hidden := [call for call in group if call not in shown]:
            folds[hidden[0]] = f"{len(hidden)} more " + (
                f"calls of {function.label}" if function else "imports"
            )
    entries: list[Entry] = [
        call if call in shown else folds[call] for call in calls if call in shown or call in folds
    ]
    if len(entries) <= _WIDEST:
        return entries
    middle = entries[_WIDEST // 2 : -_WIDEST // 2]
    vital = [call for call in middle if call in kept]
    return [*entries[: _WIDEST // 2], "more calls of other functions", *vital, *entries[-_WIDEST // 2 :]]


class _Tree:
    def __init__(self, recording: Recording, top: Call | None, room: int) -> None:
        self._room = room
        self._roots = [top] if top else recording.roots
        self._failures = set(recording.failures)
        # What is shown beneath each call that is open, and beneath None at the top.
        self._open: dict[Call | None, list[Entry]] = {}
        self._depths: dict[Call | None, int] = {None: -1}
        self._abridged: set[Call | None] = set()
        paths = [failure.lineage() for failure in recording.failures]
        paths = [path[path.index(top) :] if top else path for path in paths if not top or top in path]
        self._failure_path = frozenset(part for path in paths[:_FAILURES_OPENED] for part in path)
        if not self._try_to_open(None):
            self._show(
                None, fold(self._callees(None), self._failure_path)[-2:] if not paths else [paths[0][0]]
            )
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
        is_closed = entry.beneath and entry not in self._open and self._callees(entry)
        remarks = [f"+{entry.beneath} call{'s' if entry.beneath > 1 else ''}"] if is_closed else []
        if entry in self._failures and entry.steps:
            step = next((step for step in reversed(entry.steps) if step.error), None)
            step = step if step and entry.outcome != "unfinished" else entry.steps[-1]
            error = " ".join((step.error or "")[:200].split())
            failed = f"failed with {error} " if error and entry.outcome != "raised" else ""
            remarks.insert(0, f"{failed}at {entry.function.file}:{step.line}")
        return call_row(entry, depth, remark=", ".join(remarks))

    def _callees(self, call: Call | None) -> list[Call]:
        calls = call.callees if call else self._roots
        return [call for call in calls if not self._is_idle_import(call)]

    def _is_idle_import(self, call: Call) -> bool:
        is_import = (
            call.function.name == MODULE and call is not self._roots[-1] and call not in self._failure_path
        )
        return is_import and all(node.function.name == MODULE for node in walk([call]))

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
        entries = fold(self._callees(call), self._failure_path)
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
                is_import = call.function.name == MODULE and call is not self._roots[-1]
                penalty = _DEEPEST if is_import else _REPEAT_PENALTY if call.function in seen else 0
                seen.add(call.function)
                heapq.heappush(queue, (0 if call in self._open else rank + penalty, next(numbers), call))

        offer(self._open[None], 0)
        while queue:
            rank, _, call = heapq.heappop(queue)
            if call in self._open or (self._depths[call] < _DEEPEST and self._try_to_open(call)):
                offer(self._open[call], rank + 1)
