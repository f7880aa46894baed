"""What a walk looks up at each step, read once, so that a step takes no longer in a long recording."""

import re
from functools import cached_property

import numpy as np

from broker.recording.model import Call, Recording, Step
from broker.recording.sites import Kind, Site
from broker.recording.store.blocks import BLOCK_EVENTS
from broker.recording.store.table import Array
from broker.recording.views.failures import failed_step, failures

_NAME = re.compile(r"[$@]{0,2}\w+")
_MOST_FAILURES = 20


class Grouped:
    """Numbers in groups, in order within each."""

    def __init__(self, groups: Array, numbers: Array) -> None:
        self._packed = groups.astype("<u8") << np.uint64(32) | numbers.astype("<u8")
        self._packed.sort()

    def between(self, group: int, start: int = 0, end: int = 2**32 - 1) -> Array:
        bounds = np.array([group << 32 | start, group << 32 | end], np.uint64)
        low, high = self._packed.searchsorted(bounds)
        numbers: Array = self._packed[low:high].view("<i4")[::2]
        return numbers


class Index:
    """A step is a statement's place among all that ran, and a row is an event's.

    A statement that fails after it has made calls has a second step at its end, so that a walk back from the
    failure passes through those calls.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        # By row.
        self.sites, self.event_calls = self._column("site"), self._column("call")
        lines, errors = self._rows_of(recording.kinds == Kind.LINE), dict[int, str]()
        # For each second step's row, that of its statement.
        self.beginnings: dict[int, int] = {}
        for step, _, error in filter(None, map(failed_step, failures(recording)[:_MOST_FAILURES])):
            own = np.flatnonzero(self.event_calls[step.row : step.end] == step.call.index)
            last = step.row + int(own[-1])
            has_called = lines.searchsorted(last) > lines.searchsorted(step.row, "right")
            if error:
                errors[last if has_called else step.row] = error
                self.beginnings |= {last: step.row} if has_called else {}
        # By step: its row, and its call.
        ends = sorted(self.beginnings)
        self.rows = np.insert(lines, lines.searchsorted(ends), ends)
        # The error at each step that failed, the likeliest cause first.
        self.failures = {int(self.rows.searchsorted(row)): error for row, error in errors.items()}
        self.calls = self.event_calls[self.rows]
        self.steps_by_call = Grouped(self.calls, np.arange(len(self.rows)))
        named = self._rows_of(recording.sites_that(_is_named))
        self.variables_by_call = Grouped(self.event_calls[named], named)
        self.variables_by_site = Grouped(self.sites[named], named)

    @cached_property
    def keys(self) -> Array:
        return self._column("key")

    @cached_property
    def uses_by_holder(self) -> Grouped:
        rows = self._rows_of(self.recording.sites_that(_is_of_a_holder))
        return Grouped(self._column("holder")[rows], rows)

    @cached_property
    def births_by_identity(self) -> Grouped:
        rows = self._rows_of(self.recording.sites_that(lambda site: site.is_new and site.place != "whole"))
        return Grouped(self._column("identity")[rows], rows)

    @cached_property
    def ancestry(self) -> tuple[Array, Array]:
        """By call: its depth, and its outermost caller. Each round looks twice as far up."""
        parents = self.recording.calls("parent")
        depths, above = (
            (parents >= 0).astype(np.int32),
            np.where(parents < 0, np.arange(len(parents)), parents),
        )
        while (further := depths[above]).any():
            depths, above = depths + further, above[above]
        return depths, above

    def call(self, step: int) -> Call:
        return self.recording.call(self.calls[step])

    def statement(self, step: int) -> Step:
        row = int(self.rows[step])
        return Step(self.recording.event(self.beginnings.get(row, row)))

    def step_of(self, row: int) -> int:
        """The statement that an event is a part of. For a call's start or argument, the call's first."""
        if row in self.beginnings:
            return int(self.rows.searchsorted(row))
        event = self.recording.event(min(row, self.recording.size - 1))
        if step := event.step:
            return int(self.rows.searchsorted(step.row))
        own = self.steps_by_call.between(event.call.index)
        return int(own[0]) if len(own) else max(int(self.rows.searchsorted(event.row)) - 1, 0)

    def _rows_of(self, are_wanted: Array) -> Array:
        return np.flatnonzero(are_wanted[self.sites]).astype(np.int32)

    def _column(self, name: str) -> Array:
        blocks = range(-(-self.recording.size // BLOCK_EVENTS))
        parts = (self.recording.blocks.column(block, name) for block in blocks)
        return np.concatenate([np.empty(0, np.uint32), *parts])


def index_of(recording: Recording) -> Index:
    return recording.once(Index, recording)


def _is_named(site: Site) -> bool:
    """A global, or a variable that a closure shares, is a field with a plain name."""
    if site.place == "variable":
        return site.kind in (Kind.ARGUMENT, Kind.WRITE)
    return site.place == "field" and _is_of_a_holder(site) and bool(_NAME.fullmatch(site.path))


def _is_of_a_holder(site: Site) -> bool:
    return site.place != "variable" and site.kind in (Kind.ARGUMENT, Kind.READ, Kind.WRITE)
