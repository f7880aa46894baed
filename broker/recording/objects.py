"""Objects, by identity: when each was made, and what was written to it."""

from functools import lru_cache

import numpy as np

from broker.recording.model import Event, Recording
from broker.recording.sites import Kind
from broker.recording.store.table import Array

_MOST_CACHED = 16
_MOST_CONSTRUCTORS = 10


class Objects:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._is_new = recording.sites_that(lambda site: site.is_new and site.place != "whole")
        self._births = lru_cache(_MOST_CACHED)(self._find_births)
        self._writes = lru_cache(_MOST_CACHED)(self._find_writes)

    def lifetime(self, identity: int, row: int) -> tuple[int, int]:
        """The events between which an identity means the object that it does at `row`."""
        births = self._births(identity) if identity else np.empty(0)
        at = int(np.searchsorted(births, row, "right"))
        start = self._beginning(int(births[at - 1])) if at else 0
        # Constructors, and the statement that called them, all tell of one object.
        later = (self._beginning(int(birth)) for birth in births[at : at + _MOST_CONSTRUCTORS])
        return start, next((end for end in later if end > row), self._recording.size)

    def writes(self, holder: int, before: int, key: int | None = None) -> Array:
        """The rows of the writes to an object, or to one key of it. The key 0 means all of it."""
        rows, keys = self._writes(holder, None if holder else key)
        start, end = np.searchsorted(rows, (self.lifetime(holder, before)[0], before))
        found = rows[start:end] if key is None else rows[start:end][keys[start:end] == key]
        gaps = [end for start, end in self._recording.gaps if start < before]
        return found[found >= max(gaps)] if gaps else found

    def all_writes(self, holder: int, row: int, key: int | None = None) -> Array:
        """The same, in all the life of the object that has that identity at `row`."""
        rows, keys = self._writes(holder, None if holder else key)
        start, end = np.searchsorted(rows, self.lifetime(holder, row))
        return rows[start:end] if key is None else rows[start:end][np.isin(keys[start:end], (key, 0))]

    def last_seen(self, identity: int, before: int) -> Event | None:
        """The last event that had the object as its value, other than a change of it."""
        return self._recording.last(
            lambda columns: (columns["identity"] == identity) & (columns["holder"] != identity),
            self.lifetime(identity, before)[0],
            before,
        )

    def _beginning(self, birth: int) -> int:
        """A constructor writes to an object before the statement that called it gets the object."""
        event = self._recording.event(birth)
        if event.site.kind != Kind.ARGUMENT:
            return step.row if (step := event.step) else birth
        for outer in event.call.lineage()[-_MOST_CONSTRUCTORS:]:
            for receiver in outer.arguments[:1]:
                if receiver.site.is_new and receiver.identity == event.identity:
                    return receiver.row
        return birth

    def _find_births(self, identity: int) -> Array:
        rows = self._recording.rows(lambda columns: columns["identity"] == identity)
        births: Array = rows[self._is_new[self._recording.take("site", rows)]]
        return births

    def _find_writes(self, holder: int, key: int | None) -> tuple[Array, Array]:
        """Globals may have no holder, and are then found by their key."""
        recording = self._recording
        name, wanted = ("holder", holder) if holder else ("key", key or -1)
        rows = recording.rows(lambda columns: columns[name] == wanted)
        rows = rows[np.isin(recording.kinds[recording.take("site", rows)], (Kind.WRITE, Kind.ARGUMENT))]
        return rows, recording.take("key", rows)
