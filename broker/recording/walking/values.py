"""A call's variables at a moment.

A recording has an object's preview only as it was when a variable was set to it. So the later writes to the
object, under any name and in any call, are put into that preview.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from broker.recording.flow import Expected, Part, Value
from broker.recording.model import Call, Event
from broker.recording.previews import is_path, parts, steps_of, with_part
from broker.recording.sites import Kind, key_of
from broker.recording.store.table import Array
from broker.recording.views.describing import label_of
from broker.recording.walking.index import Index
from broker.redaction.redactor import CUT

_MOST_VARIABLES = 200
_DEEPEST = 4
_USES_SEARCHED = 20_000
_OTHER_KEYS = 20
_EVENTS_FOR_EACH = 200


@dataclass(frozen=True)
class Known:
    # A variable's name, or a part's label such as `.total` or `[3]`.
    label: str
    text: str
    # Where to begin a search for its origin.
    value: Value
    # Its parts that have events of their own, by their steps.
    members: dict[str, "Known"] = field(default_factory=dict)
    is_changed: bool = False
    may_be_older: bool = False


class Values:
    def __init__(self, index: Index, now: int) -> None:
        self._index, self._recording, self._now = index, index.recording, now
        self._events_left = 0

    def of_call(self, call: Call) -> list[Known]:
        settings = self._settings(call)
        holders = () if self._recording.has_flow else settings
        wholes = [name for name in settings if not any(_is_part(name, other) for other in holders)]
        return [self._variable(name, settings) for name in wholes[:_MOST_VARIABLES]]

    def at_path(self, call: Call, path: str) -> Known | None:
        settings = self._settings(call)
        if path in settings:
            return self._variable(path, settings)
        wanted = steps_of(path) if is_path(path) else ()
        holders = [name for name in settings if (steps := steps_of(name)) and wanted[: len(steps)] == steps]
        if not holders:
            return None
        name = max(holders, key=len)
        found: Known | None = self._variable(name, settings)
        for step in wanted[len(steps_of(name)) :]:
            found = self.parts_of(found).get(step) if found else None
        return found

    def parts_of(self, whole: Known) -> dict[str, Known]:
        def shown(label: str, text: str) -> Known:
            part = Part(key_of(_step(label)), self._now, Expected(text))
            value = Value(whole.value.event, (*whole.value.parts, part))
            return Known(label, text, value, may_be_older=whole.may_be_older)

        return {_step(label): shown(label, text) for label, text in parts(whole.text)} | whole.members

    def _settings(self, call: Call) -> dict[str, Event]:
        """The event that last set each name, in the order of the code."""
        rows = self._index.variables_by_call.between(call.index, 0, self._now)
        last = np.full(len(self._recording.sites), -1)
        last[self._index.sites[rows]] = rows  # where a site repeats, the last assignment stays
        order = [self._recording.sites[site].path for site in np.flatnonzero(last >= 0)]
        found: dict[str, Event] = {}
        for event in self._recording.events(np.sort(last[last >= 0])):
            path = event.site.path
            if not self._recording.has_flow:  # a debugger's changes have paths, which a new whole outdates
                found = {name: one for name, one in found.items() if not _is_part(name, path)}
            found[path] = event
        return {name: found[name] for name in order if name in found}

    def _variable(self, name: str, settings: dict[str, Event]) -> Known:
        event = settings[name]
        if event.site.place == "field":  # another call may have set it since
            uses = self._index.uses_by_holder.between(event.holder, event.row, self._now)
            event = next(self._recording.events(uses[self._index.keys[uses] == event.key][-1:]), event)
        self._events_left = _EVENTS_FOR_EACH
        known, depth = self._current(name, event, ()), len(steps_of(name))
        changes = (one for path, one in settings.items() if _is_part(path, name) and one.row > event.row)
        for change in sorted(changes, key=lambda one: one.row):
            known = self._with_change(known, steps_of(change.path)[depth:], change)
        return known

    def _with_change(self, whole: Known, steps: tuple[str, ...], change: Event) -> Known:
        """With no data flow, a change of a part is a variable of its own, which is named by its path."""
        if not steps:
            return Known(whole.label, change.text, Value(change))
        if (part := self.parts_of(whole).get(steps[0])) is None:
            part = Known(f"[{steps[0]}]" if steps[0].isdecimal() else f".{steps[0]}", CUT, Value(change))
        part = self._with_change(part, steps[1:], change)
        text = with_part(whole.text, part.label, part.text)
        return replace(whole, text=text, members=whole.members | {steps[0]: part})

    def _current(self, label: str, event: Event, within: tuple[int, ...]) -> Known:
        is_cut = self._recording.is_cut_between(event.row, self._now)
        known = Known(label, event.text, Value(event), may_be_older=is_cut)
        if not event.identity or event.identity in within:
            return known
        uses = self._index.uses_by_holder.between(event.identity, event.row + 1, self._now)
        if not len(uses):
            return known
        rows, first_left_out, has_missed = self._latest(uses, event.text)
        if len(within) >= _DEEPEST or len(rows) > self._events_left:
            return replace(known, may_be_older=is_cut or bool(self._are_writes(uses).any()))
        self._events_left -= len(rows)
        for use in self._recording.events(rows):
            if use.row > first_left_out:
                known = replace(known, text=with_part(known.text, None, CUT), is_changed=True)
            known = self._after(known, use, (*within, event.identity))
        return replace(known, may_be_older=True) if has_missed else known

    def _after(self, known: Known, use: Event, within: tuple[int, ...]) -> Known:
        """The object, given one more read or write of it."""
        is_write = use.site.kind != Kind.READ
        if use.site.place == "whole":
            return replace(known, text=use.text, members={}, is_changed=True) if is_write else known
        label = label_of(use)
        member, step = self._current(label, use, within), _step(label)
        if is_write and use.whole:
            shown = {_step(name): text for name, text in parts(use.whole)}
            kept = {name: one for name, one in known.members.items() if shown.get(name) == one.text}
            known = replace(known, text=use.whole, members=kept)
        labels = {_step(name): name for name, _ in parts(known.text)}
        is_changed = is_write or member.is_changed
        # A read of a key that is not there has an event too, and so does one that counts from the end.
        is_there = step in labels or use.site.place == "field" or (is_write and not use.whole)
        if not is_there:
            return replace(known, is_changed=known.is_changed or is_write)
        if not is_changed and (step in labels or step in known.members):
            return replace(known, may_be_older=known.may_be_older or member.may_be_older)
        return replace(
            known,
            text=with_part(known.text, labels.get(step, label), member.text) if is_changed else known.text,
            members=known.members | {step: member},
            is_changed=known.is_changed or is_changed,
            may_be_older=known.may_be_older or member.may_be_older,
        )

    def _latest(self, uses: Array, text: str) -> tuple[Array, int, bool]:
        """The last read and the last write of the keys that the preview shows, and of the first and latest.

        Also the row of the first write of any other key, and whether one that matters was not looked at.
        """
        shown = [0, *(key_of(_step(label)) for label, _ in parts(text))]
        older, uses = uses[:-_USES_SEARCHED], uses[-_USES_SEARCHED:]
        older, are_writes = older[self._are_writes(older)], self._are_writes(uses)
        keys, older_keys = self._index.keys[uses].astype(np.int64), self._index.keys[older]
        _, from_end = np.unique((keys * 2 + are_writes)[::-1], return_index=True)
        lasts = np.sort(len(uses) - 1 - from_end)
        is_wanted = np.isin(keys[lasts], shown)
        is_wanted[:_OTHER_KEYS] = is_wanted[-_OTHER_KEYS:] = True
        was_shown = np.isin(older_keys, shown)
        left_out = [*older[~was_shown][:1], *uses[lasts[~is_wanted & are_writes[lasts]]][:1], self._now]
        has_missed = not np.isin(older_keys[was_shown], keys[are_writes]).all()
        return uses[lasts[is_wanted]], int(left_out[0]), has_missed

    def _are_writes(self, rows: Array) -> Array:
        found: Array = self._recording.kinds[self._index.sites[rows]] != Kind.READ
        return found


def _step(label: str) -> str:
    return "".join(steps_of(f"_{label}")[1:])


def _is_part(path: str, whole: str) -> bool:
    return path.startswith((f"{whole}.", f"{whole}[", f"{whole}->"))
