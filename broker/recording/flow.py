"""Data flow: which earlier event a value was taken from, and what it was computed from.

A site's source says where to look, and the events say what was there. Each step back is checked against the
value, so a change by unrecorded code ends a chain, and does not send it the wrong way.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from broker.recording.call_sites import CallSites
from broker.recording.model import Call, Event, Recording, Step
from broker.recording.objects import Objects
from broker.recording.previews import holds, is_same_text
from broker.recording.sites import ANY_KEY, CONSTANT, Kind, Site, Source, leaves, parts_of

_LONGEST_CHAIN = 200
_WRITES_SEARCHED = 200
_CHANGES_SEARCHED = 3
_AWAITED = -1


class Expected(NamedTuple):
    text: str
    identity: int = 0


class Part(NamedTuple):
    """One step into a value."""

    # None for some item.
    key: int | None
    # The event at which it was taken out.
    row: int
    expected: Expected | None
    holder: int = 0
    # Whether it may have had another key earlier.
    has_moved: bool = False


class Value(NamedTuple):
    """An event's value, or a part of it."""

    event: Event
    parts: tuple[Part, ...] = ()


class Use(NamedTuple):
    """Where a source is evaluated: in a statement, and before an event."""

    step: Step
    row: int


class Flow:
    def __init__(self, recording: Recording) -> None:
        self.objects, self.call_sites = Objects(recording), CallSites(recording)
        self._recording = recording
        self._setting = cache(self._sites_setting)

    def chain(self, value: Value) -> list[Value]:
        """From where the value was made to `value`."""
        found = [value]
        while len(found) < _LONGEST_CHAIN and (earlier := self._previous(found[-1])) and earlier not in found:
            found.append(earlier)
        return found[::-1]

    def use_of(self, event: Event) -> Use | None:
        """Where an event's value was evaluated. For an argument, that is in the caller."""
        call, row = event.call, event.row
        if event.site.kind == Kind.ARGUMENT:
            step = call.parent.step_at(call.first) if call.parent else None
            row = call.first
        else:
            step = event.step
            row = min(row, step.end) if step else row
        return Use(step, row) if step and not self._recording.is_cut_between(step.row, row) else None

    def source_of(self, value: Value) -> Source:
        """What the value was computed from. Of a literal, only the wanted part counts."""
        event, site = value.event, value.event.site
        if site.kind == Kind.READ:
            return site.of or CONSTANT
        source = self.call_sites.passed(event) if site.kind == Kind.ARGUMENT else site.source
        for part in value.parts:
            if source[0] != "new" or part.has_moved or str(part.key) not in source[1]:
                break
            source = source[1][str(part.key)]
        return source

    def inputs(self, source: Source, use: Use) -> Iterator[Event | str]:
        """Yields the events that a source used, and for each thing that varies by itself, what it is."""
        for leaf in leaves(source):
            if leaf[0] == "varying":
                yield leaf[1]
            elif leaf[0] == "call":
                results, is_direct = self.call_sites.results(leaf[1], use.step, use.row)
                if not is_direct:
                    yield from self.inputs(self._recording.sites[leaf[1]].source, use)
                yield from results[-1:]
            elif found := self._named(leaf, use):
                yield found
            elif leaf[0] == "read":
                yield from self.inputs(self._recording.sites[leaf[1]].of or CONSTANT, use)

    def variable(self, call: Call, name: str, row: int) -> Event | None:
        """The event that last set a call's variable."""
        sites = self._setting(name)
        found = self._recording.last(
            lambda columns: (columns["call"] == call.index) & sites.take(columns["site"]), call.first, row
        )
        return None if found and self._recording.is_cut_between(found.row, row) else found

    def decided_by(self, step: Step) -> Step | None:
        """The branch or the loop that let a statement run."""
        return step.call.step_at(step.row - 1, step.site.within) if step.site.within else None

    def _previous(self, value: Value) -> Value | None:
        event, parts = value
        if parts and event.identity and parts[0].key != _AWAITED:
            if written := self._written(event.identity, parts[0], parts[1:]):
                return written
            parts = (self._loosened(event.identity, parts[0]), *parts[1:])
        if (use := self.use_of(event)) is None:
            return None
        expected = Expected(event.text, event.identity)
        if event.site.place == "whole":
            seen = self.objects.last_seen(event.identity, event.row)
            return Value(seen, parts) if seen else None
        if event.site.kind == Kind.READ:
            return self._before_read(event, parts, use)
        source = self.source_of(Value(event))
        if event.site.is_copy:  # what happened to the original afterwards is no matter
            parts = tuple(part._replace(row=min(part.row, event.row), holder=0) for part in parts)
        found = self._choose(self._copies(source, use, parts, None if event.site.is_copy else expected))
        return found or self._same_object(parts, use)

    def _before_read(self, read: Event, parts: tuple[Part, ...], use: Use) -> Value | None:
        expected = Expected(read.text, read.identity)
        part = Part(read.key or None, read.row, expected, read.holder)
        if written := self._written(read.holder, part, parts):
            return written
        # A getter, or an operator that the program defines.
        for result in self.call_sites.implicit_results(use.step, read.row)[-1:]:
            if _is(result, expected):
                return Value(result, parts)
        part = self._loosened(read.holder, part)
        if not part.has_moved and len(self.objects.writes(read.holder, read.row, part.key)):
            return None  # unrecorded code has changed it since
        return self._choose(self._copies(read.site.of or CONSTANT, use, (part, *parts), None))

    def _written(self, holder: int, part: Part, rest: tuple[Part, ...]) -> Value | None:
        """The write that put this part in its holder."""
        events = self._recording.events
        for last in events(self.objects.writes(holder, part.row, part.key)[-1:] if part.key else np.empty(0)):
            if _is(last, part.expected):
                return Value(last, rest)
        if not (holder and part.expected) or (part.key and not self._loosened(holder, part).has_moved):
            return None
        for write in events(self.objects.writes(holder, part.row)[: -_WRITES_SEARCHED - 1 : -1]):
            if write.key and _is(write, part.expected):
                return Value(write, rest)
        # Such as `extend` or `insert`, whose argument may have the part or be it.
        for change in events(self.objects.writes(holder, part.row, 0)[: -_CHANGES_SEARCHED - 1 : -1]):
            use = self.use_of(change)
            for given in self.inputs(change.site.source, use) if use else ():
                if isinstance(given, Event) and given.identity != holder:
                    if _is(given, part.expected):
                        return Value(given, rest)
                    if _shows(given, part.expected):
                        return Value(given, (part._replace(row=change.row, has_moved=True), *rest))
        return None

    def _loosened(self, holder: int, part: Part) -> Part:
        is_changed = holder and len(self.objects.writes(holder, part.row, 0))
        return part._replace(has_moved=True) if is_changed else part

    def _copies(
        self, source: Source, use: Use, parts: tuple[Part, ...], expected: Expected | None
    ) -> Iterator[Value]:
        """Yields what the source may have taken its value from, unchanged."""
        match source:
            case ["variable" | "read", number]:
                if found := self._named(source, use):
                    yield from [Value(found, parts)] if _is(found, expected) else ()
                elif source[0] == "read":
                    yield from self._unlogged(self._recording.sites[number], use, parts, expected)
            case ["call", number]:
                yield from self._results(number, use, parts, expected)
            case ["either", *choices]:
                for choice in choices:
                    yield from self._copies(choice, use, parts, expected)
            case ["awaited", promise]:
                yield from self._copies(promise, use, parts, expected)
                yield from self._copies(promise, use, (Part(_AWAITED, use.row, expected), *parts), None)
            case ["part", key, whole]:
                yield from self._copies(whole, use, (Part(key, use.row, expected), *parts), None)
                if key is None and expected:
                    yielded = self._recording.last(
                        lambda columns: columns["kind"] == Kind.YIELD, use.step.row, use.row
                    )
                    yield from [Value(yielded, parts)] if yielded and _is(yielded, expected) else ()
            case ["items", whole] if parts:
                moved = parts[0]._replace(row=use.row, holder=0, has_moved=True)
                yield from self._copies(whole, use, (moved, *parts[1:]), None)
            case ["new", known, *others] if parts:
                yield from self._parts_of_new(known, others, use, parts)

    def _parts_of_new(
        self, known: dict[str, Source], others: list[Source], use: Use, parts: tuple[Part, ...]
    ) -> Iterator[Value]:
        part, rest = parts[0], parts[1:]
        if str(part.key) in known and not part.has_moved:
            yield from self._copies(known[str(part.key)], use, rest, part.expected)
            return
        for key, source in known.items() if part.expected else ():
            if part.key is None or part.has_moved or key.startswith(ANY_KEY):
                yield from self._copies(source, use, rest, part.expected)
        for other in others:
            if other[0] == "items":
                yield from self._copies(other, use, parts, None)
            elif other[0] == "call" and part.expected:  # as in a comprehension
                yield from self._results(other[1], use, rest, part.expected)

    def _results(
        self, site: int, use: Use, parts: tuple[Part, ...], expected: Expected | None
    ) -> Iterator[Value]:
        if parts and parts[0].key == _AWAITED:
            results, _ = self.call_sites.results(site, use.step, use.row, returned_by=parts[0].row)
            yield from (Value(result, parts[1:]) for result in results if _is(result, parts[0].expected))
            return
        results, is_direct = self.call_sites.results(site, use.step, use.row)
        if is_direct or expected:
            yield from (Value(result, parts) for result in results if _is(result, expected))
        if is_direct:
            return
        # Unrecorded code may gather what a callback returned, or give back an object that it was given.
        for result in results if parts and parts[0].expected else ():
            yield from [Value(result, parts[1:])] if _is(result, parts[0].expected) else ()
        if expected and expected.identity:
            for given in parts_of(self._recording.sites[site].source):
                copies = self._copies(given, use, parts, expected)
                yield from (copy for copy in copies if copy.event.identity == expected.identity)

    def _unlogged(
        self, read: Site, use: Use, parts: tuple[Part, ...], expected: Expected | None
    ) -> Iterator[Value]:
        """A read has no event if it was skipped, or if only running the program's code gives its value."""
        name = read.path.rpartition(".")[2] if read.place == "field" else None
        results = self.call_sites.implicit_results(use.step, use.row, name)
        if expected and not results:
            results = self.call_sites.implicit_results(use.step, use.row)
        yield from (Value(result, parts) for result in results if _is(result, expected))

    def _named(self, leaf: Source, use: Use) -> Event | None:
        if leaf[0] == "variable":
            # Most statements write only after they have read.
            call = use.step.call
            return self.variable(call, leaf[1], use.step.row) or self.variable(call, leaf[1], use.row)
        index = use.step.call.index
        return self._recording.last(
            lambda columns: (columns["site"] == leaf[1]) & (columns["call"] == index), use.step.row, use.row
        )

    def _choose(self, copies: Iterator[Value]) -> Value | None:
        """Of several, one that is known to be right wins, and then the one that was evaluated last."""
        return max(reversed(list(copies)), key=_rank, default=None)

    def _same_object(self, parts: tuple[Part, ...], use: Use) -> Value | None:
        """An object that came out of unrecorded code may have been seen going in."""
        wanted = parts[0].expected if parts else None
        seen = wanted and wanted.identity and self.objects.last_seen(wanted.identity, use.step.row)
        return Value(seen, parts[1:]) if seen and wanted and is_same_text(seen.text, wanted.text) else None

    def _sites_setting(self, name: str) -> np.ndarray:
        kinds = (Kind.WRITE, Kind.ARGUMENT)
        return self._recording.sites_that(
            lambda site: site.path == name and site.kind in kinds and site.place == "variable"
        )


def _is(event: Event, expected: Expected | None) -> bool:
    if expected is None:
        return True
    if event.identity and expected.identity:
        return event.identity == expected.identity
    return is_same_text(event.text, expected.text)


def _shows(event: Event, part: Expected) -> bool:
    return holds(event.text, lambda text: is_same_text(text, part.text), 1)


def _rank(copy: Value) -> int:
    if not copy.parts:
        return 3
    part, event = copy.parts[0], copy.event
    if part.holder and event.identity == part.holder:
        return 3
    return 2 if part.expected and _shows(event, part.expected) else 1
