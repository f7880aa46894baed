"""The backward slice: every event that a value depends on, through data and control, and its distance."""

import bisect
import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from broker.recording.sites import CONSTANT, Kind, Site, Source, leaves
from broker.recording.suspects.trace import Trace

# What each kind of dependence adds to the distance. A copy adds nothing.
_COMPUTED, _CONTROL, _EARLIER_BRANCH, _ADDRESS, _LEFT_ALONE = 1, 2, 3, 3, 6
_DEEPEST = 20
# The nearest are kept.
_MOST_EVENTS = 30_000
# A statement with more reads or calls than this is followed whole only so often, and then only near an event.
_MANY, _TIMES_WHOLE, _NEARBY = 100, 5, 8


class Edge(NamedTuple):
    cost: int
    row: int
    # If the value is an object that is used whole, its changes before this row count too.
    until: int = 0


class Slice(NamedTuple):
    # By row: the distance, and the next event on the shortest way to the failure.
    distances: dict[int, int]
    following: dict[int, int]
    # By row: the events whose values are made from its own.
    users: dict[int, list[int]]

    def made_from(self, rows: Iterable[int]) -> set[int]:
        found = set(waiting := list(rows))
        while waiting:
            new = [user for user in self.users.get(waiting.pop(), ()) if user not in found]
            found.update(new)
            waiting += new
        return found

    def way_from(self, row: int) -> list[int]:
        way = [row]
        while way[-1] in self.following:
            way.append(self.following[way[-1]])
        return way


class Slicer:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._recording = trace, trace.recording
        self._ends = trace.recording.calls("end")
        self._function_of = trace.recording.calls("function")
        self._names = [_last_word(function.name) for function in trace.recording.functions]
        self._call_sites = cache(self._find_call_sites)
        self._visits: Counter[int] = Counter()

    def slice(self, seeds: Iterable[Edge], *, with_control: bool) -> Slice:
        found = Slice({}, {}, {})
        self._visits.clear()
        waiting = [(cost, -row, until, -1) for cost, row, until in seeds]
        heapq.heapify(waiting)
        opened: set[int] = set()
        followed: dict[tuple[int, int], int] = {}
        while waiting and len(found.distances) < _MOST_EVENTS:
            distance, row, until, user = heapq.heappop(waiting)
            row = -row
            if not self._trace.has(row):
                continue
            is_new, is_opened = row not in found.distances, until and row not in opened
            if not (is_new or (is_opened and self._trace.identity(row))):
                continue
            # An object's changes are followed once, though many events have it.
            identity = self._trace.identity(row) if until else 0
            object_ = identity, self._trace.birth(identity, row)
            since, followed[object_] = followed.get(object_, 0), max(until, followed.get(object_, 0))
            changes = self._changes(row, since, until, with_control) if identity and since < until else ()
            if is_new:
                found.distances[row] = distance
                found.following.update({row: user} if user >= 0 else {})
            opened.update([row] if until else [])
            for edge in chain(changes, self._edges(row, until, with_control)):
                if edge.cost <= _COMPUTED:
                    found.users.setdefault(edge.row, []).append(row)
                if edge.row not in (opened if edge.until else found.distances):
                    heapq.heappush(waiting, (distance + edge.cost, -edge.row, edge.until, row))
        return found

    def uses(self, step: int) -> Iterator[Edge]:
        """All that a statement used."""
        trace = self._trace
        end = max(trace.reads.get(step, [step])[-1], step) + 1
        yield from self._inputs(trace.site(step).source, step, trace.end, 0, end)

    def _changes(self, seen: int, since: int, until: int, with_control: bool) -> Iterator[Edge]:
        trace, span = self._trace, range(since, until)
        identity = trace.identity(seen)
        yield from (Edge(_COMPUTED, change, until) for change in trace.changes(identity, seen, span))
        yield from (Edge(_COMPUTED, effect) for effect in trace.effects_on(identity, seen, span))
        for last in trace.receivers(identity, seen, span) if with_control else ():
            yield Edge(_LEFT_ALONE, last)

    def _edges(self, row: int, until: int, with_control: bool) -> Iterator[Edge]:
        trace, site = self._trace, self._trace.site(row)
        step = trace.steps.get(row)
        if site.kind == Kind.LINE:
            yield from (edge._replace(cost=_COMPUTED) for edge in self.uses(row))
            yield from self._deciders(row) if with_control else ()
        elif site.kind == Kind.ARGUMENT:
            yield from self._passed(row, site, until)
        elif site.kind == Kind.READ and step is not None:
            written = trace.written(row)
            if written is not None:
                yield Edge(0, written, until)
            if written is None or with_control:
                cost, whole = (0, row) if written is None else (_ADDRESS, 0)
                yield from self._inputs(site.of or CONSTANT, step, row, cost, whole)
        elif step is not None:
            is_copy = site.source[0] in ("variable", "read", "call", "either", "awaited")
            kept = max(until, row) if trace.identity(row) or not is_copy else 0
            yield from self._inputs(site.source, step, row, 0 if is_copy else _COMPUTED, kept)
            if with_control:
                yield from self._deciders(step)
                yield Edge(_ADDRESS, step)

    def _deciders(self, step: int) -> Iterator[Edge]:
        """An earlier branch counts too, since the way that it did not go may have been the right one."""
        trace = self._trace
        branch = trace.branch_before.get(step)
        if branch is not None:
            is_around = trace.site(branch).line == trace.site(step).within
            yield Edge(_CONTROL if is_around else _EARLIER_BRANCH, branch)
        elif (caller := trace.callers.get(trace.call(step))) is not None:
            yield Edge(_CONTROL, caller)

    def _passed(self, row: int, wanted: Site, until: int) -> Iterator[Edge]:
        call = self._trace.call(row)
        step = self._trace.callers.get(call)
        if step is None:
            return
        name, sources = self._names[self._function_of[call]], []
        for site in self._call_sites(self._trace.site_number(step)).get(name, ()):
            given = site.arguments or {}
            exact = site.of if wanted.position == "receiver" else given.get(wanted.path)
            sources.append(exact or (not wanted.is_rest and given.get(str(wanted.position))) or site.source)
        for source in sources or [self._trace.site(step).source]:
            yield from self._inputs(source, step, row, 0, until or (0 if self._trace.identity(row) else row))

    def _inputs(
        self, source: Source, step: int, before: int, cost: int, until: int, depth: int = 0
    ) -> Iterator[Edge]:
        trace, sites = self._trace, self._recording.sites
        self._visits[step] += not depth
        for kind, which in leaves(source) if depth < _DEEPEST else ():
            inner: Source | None = None
            if kind == "variable":
                call = trace.call(step)
                found = trace.variable(call, which, step) or trace.variable(call, which, before)
                rows = [found] if found else []
            elif kind == "read":
                reads = self._among(trace.reads.get(step, ()), step, before)
                rows = [row for row in reads if row < before and trace.site_number(row) == which]
                inner = None if rows else sites[which].of
            elif kind == "call":
                rows = self._results(step, before, {_last_word(sites[which].path)}, are_named=True)
                inner = None if rows else sites[which].source
            else:
                continue
            yield from (Edge(cost, row, until) for row in rows)
            if inner:
                yield from self._inputs(inner, step, before, _COMPUTED, until or before, depth + 1)
        if not depth:  # callbacks, getters, operators and generators
            named = self._call_sites(trace.site_number(step))
            others = [
                *self._results(step, before, named.keys(), are_named=False),
                *self._among(trace.yields.get(step, ()), step, before),
            ]
            yield from (Edge(cost, row, until) for row in others)

    def _results(self, step: int, before: int, names: Iterable[str], *, are_named: bool) -> list[int]:
        firsts = self._recording.calls("first")
        return [
            int(self._ends[call])
            for call in self._among(self._trace.callees.get(step, ()), step, before, firsts.item)
            if (self._names[self._function_of[call]] in names) == are_named
            and self._ends[call] >= 0
            and self._recording.calls("last")[call] != before
            and not firsts[call] <= before <= self._ends[call]
        ]

    def _among(
        self, parts: Sequence[int], step: int, before: int, row_of: Callable[[int], int] = int
    ) -> Sequence[int]:
        """Otherwise each of a statement's many callbacks would lead to all the others."""
        if len(parts) <= _MANY or self._visits[step] <= _TIMES_WHOLE:
            return parts
        end = bisect.bisect_left(parts, before, key=row_of)
        return parts[max(end - _NEARBY, 0) : end]

    def _find_call_sites(self, line_site: int) -> dict[str, list[Site]]:
        """A statement's calls, by the names of what they call."""
        sites, found = self._recording.sites, dict[str, list[Site]]()
        waiting, seen = [sites[line_site].source], set[int]()
        while waiting:
            for kind, number in leaves(waiting.pop()):
                if kind in ("call", "read") and number not in seen:
                    seen.add(number)
                    site = sites[number]
                    waiting.append(site.source if kind == "call" else site.of or CONSTANT)
                    if kind == "call":
                        found.setdefault(_last_word(site.path), []).append(site)
        return found


@cache
def _last_word(name: str) -> str:
    return "".join(re.findall(r"[\w$]+[?!]?", name)[-1:])
