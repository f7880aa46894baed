"""Where a value was made, from what, and how it was then passed, stored and returned."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from broker.errors import InvalidRequest, NotFound
from broker.recording.flow import Expected, Flow, Part, Use, Value
from broker.recording.model import Event, Recording
from broker.recording.previews import parts, steps_of
from broker.recording.rows import Row, fitting, note, paged, size_of
from broker.recording.sites import Kind, key_of, leaves
from broker.recording.statements import is_loop_head
from broker.recording.store.table import Array
from broker.recording.views import occurrences
from broker.recording.views.describing import event_row, inputs_row, line_of, name_of
from broker.recording.views.failures import failed_step, failures
from broker.recording.views.history import last_value
from broker.recording.views.occurrences import IsWanted, Occurrences
from broker.recording.views.unwatched import partly_watched

_HOW = {Kind.WRITE: "set", Kind.READ: "read", Kind.RETURN: "returned", Kind.YIELD: "yielded"}
_SITES_FOLLOWED = 8
_MOST_OTHERS = 3
_MOST_OPERANDS = 3
_MOST_CHANGES = 6
_DEEPEST = 4
_LOST = "this is the first such value; the last came out of an iterator, and cannot be followed back to it"


def of_value(
    recording: Recording, calls: Array | None, value: str, start: int | None, room: int
) -> list[Row]:
    found = occurrences.find(recording, calls, value := value.strip())
    if not len(found.rows):
        but = f", but {unwatched}" if (unwatched := partly_watched(recording, calls)) else ""
        raise NotFound(
            f"No variable, argument or result was {value[:200]} in what was recorded{but}. "
            "Write it as a reply does. Only the start of a long value is searched. "
            "If a library made it, add that package to `record`."
        )
    origins = _Origins(recording)
    remarks = [note("no value was just that; these have it in their text")] if found.are_loose else []
    if not recording.has_flow or found.are_loose:
        return remarks + origins.by_text(found, start, room)
    chain = origins.flow.chain(_within(origins.nearest_failure(found, calls), found.is_wanted))
    if _is_lost(chain):
        first = origins.flow.chain(_within(recording.event(int(found.rows[0])), found.is_wanted))
        if not _is_lost(first):
            chain, remarks = first, [note(_LOST)]
    rows = origins.explain(chain, start, room * 2 // 3) + remarks
    return rows if start else rows + origins.others(found, chain, room - size_of(rows))


def of_variable(
    recording: Recording, calls: Array | None, variable: str, start: int | None, room: int
) -> list[Row]:
    origins = _Origins(recording)
    value = last_value(origins.flow, recording, calls, variable)
    if not recording.has_flow:
        return of_value(recording, None, _text_of(value), start, room)
    return origins.explain(origins.flow.chain(value), start, room)


def of_known(flow: Flow, value: Value, now: int, start: int | None, room: int) -> list[Row]:
    """For one value that a person chose, with an object's changes until `now`."""
    return _Origins(value.event.call.recording, flow).explain(flow.chain(value), start, room, now)


def of_failure(recording: Recording, room: int) -> list[Row]:
    """Follows each value that the failed statement used."""
    failed = next(filter(None, map(failed_step, failures(recording))), None)
    if failed is None:
        raise InvalidRequest(
            "Nothing failed in this recording, so the view `origin` needs `value` or `variable`."
        )
    (step, line, error), origins = failed, _Origins(recording)
    use = Use(step, step.end)
    what = f"failed with {' '.join(error[:200].split())}" if error else "ended here"
    rows = [event_row(step.call, line, [], what, step.row)]
    rows += inputs_row(origins.flow, step.site.source, use)
    operands = list(dict.fromkeys(origins.operands(use)))
    # A test that reports by calling a function fails because of the branch that led there.
    if (branch := origins.flow.decided_by(step)) and not is_loop_head(branch.code):
        rows += origins.branch(use)
        operands = list(dict.fromkeys([*origins.operands(Use(branch, branch.end)), *operands]))
    chains = [origins.flow.chain(Value(operand)) for operand in operands[: 2 * _MOST_OPERANDS]]
    # What the test only wrote down is what it expected.
    chains = sorted(chains, key=lambda chain: chain[0].event.call is step.call)[:_MOST_OPERANDS]
    for chain in chains:
        operand = chain[-1].event
        name = f"{name_of(operand.call)}'s result" if operand.site.kind == Kind.RETURN else operand.path
        rows += [note(f"origin of {name}"), *origins.explain(chain, None, (room - size_of(rows)) // 2)]
    return fitting(rows, room)


class _Origins:
    def __init__(self, recording: Recording, flow: Flow | None = None) -> None:
        self.flow, self._recording = flow or Flow(recording), recording

    def explain(self, chain: list[Value], start: int | None, room: int, now: int = 0) -> list[Row]:
        # What came before the value was made only led to its holder.
        later = (value.event for value in chain[1:] if value.event.row > chain[0].event.row)
        shown = [chain[0].event, *(event for event in later if event.site.kind != Kind.READ)]
        shown += [chain[-1].event] if chain[-1].event not in shown else []
        shown = list(dict.fromkeys(sorted([*shown, *self._changes(chain, now)], key=lambda event: event.row)))
        made = [] if start else self._making(chain[0])
        rows = paged(len(shown), lambda at: self._row(shown[at]), start, room - size_of(made), "places")
        at = 1 if start else min(shown.index(chain[0].event) + 1, len(rows))
        return [*rows[:at], *made, *rows[at:]]

    def nearest_failure(self, found: Occurrences, calls: Array | None) -> Event:
        """The one that the failed statement used, or else the last before it, or else the last."""
        rows = found.rows
        for step, _, _ in filter(None, map(failed_step, failures(self._recording)[:1])):
            for operand in self.operands(Use(step, step.end)) if calls is None else ():
                if found.is_wanted(operand.text):
                    return operand
            rows = rows[rows < step.end] if rows[0] < step.end else rows
        return self._recording.event(int(rows[-1]))

    def others(self, found: Occurrences, chain: list[Value], room: int) -> list[Row]:
        """Where equal values were made, if that was elsewhere."""
        recording, made = self._recording, {self._place(chain[0].event): chain[0]}
        _, firsts = np.unique(recording.take("site", found.rows), return_index=True)
        passed = {value.event for value in chain}
        events = (event for event in recording.events(found.rows[np.sort(firsts)]) if event not in passed)
        for _, event in zip(range(_SITES_FOLLOWED), events, strict=False):
            first = self.flow.chain(_within(event, found.is_wanted))[0]
            made.setdefault(self._place(first.event), first)
        rows = [row for value in list(made.values())[1 : _MOST_OTHERS + 1] for row in self._first_rows(value)]
        title = "equal values that were made elsewhere; `function` or `variable` picks one to follow"
        return fitting([note(title), *rows], room) if rows else []

    def by_text(self, found: Occurrences, start: int | None, room: int) -> list[Row]:
        """With no data flow, every place that has the value."""

        def row_at(index: int) -> Row:
            return self._row(self._recording.event(int(found.rows[index])))

        if start:
            return paged(len(found.rows), row_at, start, room, "places")
        # A common value is seen far more often than is worth reading.
        rows = paged(len(found.rows), row_at, None, room // 2, "places")
        # A first match inside another value may be chance, so the first exact match is explained too.
        events = list(self._recording.events(found.rows[: len(rows)]))
        alone = next((at for at, event in enumerate(events) if found.is_wanted(event.text)), 0)
        for at in sorted({0, alone}, reverse=True):
            if rows[at] == row_at(at) and (use := self.flow.use_of(events[at])):
                rows[at + 1 : at + 1] = inputs_row(self.flow, self.flow.source_of(Value(events[at])), use)
        is_mixed = len(found.rows) > 1 and not found.are_loose
        return [*rows, note("these are matched by text, so some may be unrelated")] if is_mixed else rows

    def operands(self, use: Use) -> Iterator[Event]:
        for given in self.flow.inputs(use.step.site.source, use):
            if isinstance(given, Event) and given.text and given.site.position != "receiver":
                yield given

    def branch(self, use: Use) -> list[Row]:
        branch = self.flow.decided_by(use.step)
        if branch is None or is_loop_head(branch.code):
            return []
        word = f"after line {branch.line} `{branch.code}`"
        rows = inputs_row(self.flow, branch.site.source, Use(branch, branch.end), word=f"{word}, with")
        return rows or [replace(note(word, 1), at=branch.row)]

    def _first_rows(self, value: Value) -> list[Row]:
        return [self._row(value.event), *self._making(value)[:1]]

    def _making(self, value: Value) -> list[Row]:
        event, use = value.event, self.flow.use_of(value.event)
        if use is None:
            is_cut = self._recording.is_cut_between(0, event.row)
            return [
                note("what came before was cut" if is_cut else "it came from code that is not recorded", 1)
            ]
        source = self.flow.source_of(value)
        rows = inputs_row(self.flow, source, use)
        if event.site.kind == Kind.READ:
            return [note("it was set by code that is not recorded, or before the recording began", 1)]
        if event.site.kind == Kind.ARGUMENT and source == ["either"]:
            rows = [note("it is the default", 1)]
        elif not rows and any(leaf[0] == "call" for leaf in leaves(source)):
            rows = [note("it came from code that is not recorded", 1)]
        return rows + self.branch(use)

    def _changes(self, chain: list[Value], now: int) -> list[Event]:
        """The last writes to an object, which are a part of how it came to be what it is."""
        last = chain[-1]
        if last.parts or not (identity := last.event.holder if last.event.whole else last.event.identity):
            return []
        rows = self.flow.objects.writes(identity, max(last.event.row, now))
        return list(self._recording.events(rows[-_MOST_CHANGES:]))

    def _row(self, event: Event) -> Row:
        if event.site.kind != Kind.ARGUMENT:
            return event_row(
                event.call, line_of(event), [_named(event)], _HOW.get(event.site.kind), event.row
            )
        if use := self.flow.use_of(event):
            what = f"passed to {name_of(event.call)}"
            return event_row(use.step.call, use.step.line, [event.named], what, use.step.row)
        return event_row(event.call, event.call.function.line, [event.named], "passed", event.row)

    def _place(self, event: Event) -> tuple[str | None, int | None]:
        row = self._row(event)
        return row.file, row.line


def _is_lost(chain: list[Value]) -> bool:
    """Whether it leads to some item of an object that shows none, such as a lazy `map`."""
    event, steps = chain[0]
    return bool(steps) and steps[0].key is None and not list(parts(event.text))


def _named(event: Event) -> tuple[str, str]:
    return ("result", event.text) if event.site.kind == Kind.YIELD else event.named


def _text_of(value: Value) -> str:
    expected = value.parts[-1].expected if value.parts else None
    return expected.text if expected else value.event.text


def _within(event: Event, is_wanted: IsWanted) -> Value:
    """The event's value, or the part of it that is wanted."""
    if event.whole and occurrences.text_with(event, is_wanted) != event.text:
        # The holder is meant, as it was after this write.
        holder = event.site._replace(source=event.site.of or event.site.source)
        event = event._replace(site=holder, identity=event.holder, text=event.whole)
    return Value(event, next(_paths(event.text, is_wanted, event.row + 1, _DEEPEST), ()))


def _paths(text: str, is_wanted: IsWanted, row: int, depth: int) -> Iterator[tuple[Part, ...]]:
    if is_wanted(text):
        yield ()
    for label, item in parts(text) if depth else ():
        for rest in _paths(item, is_wanted, row, depth - 1):
            yield Part(key_of("".join(steps_of(f"_{label}")[1:])), row, Expected(item)), *rest
