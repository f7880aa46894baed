"""Data flow that looks in a walk's index, where `Flow` would read through the recording for each question."""

import numpy as np

from broker.recording.flow import Flow
from broker.recording.model import Call, Event, Recording
from broker.recording.objects import Objects
from broker.recording.sites import Kind
from broker.recording.store.table import Array
from broker.recording.walking.index import index_of


class IndexedFlow(Flow):
    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._index, self.objects = index_of(recording), _IndexedObjects(recording)

    def variable(self, call: Call, name: str, row: int) -> Event | None:
        found, calls = -1, self._index.event_calls
        for site in np.flatnonzero(self._setting(name)):
            rows = self._index.variables_by_site.between(int(site), call.first, row)
            # The last is the call's own, unless its function was called again meanwhile.
            if len(rows) and calls[rows[-1]] != call.index:
                rows = rows[calls[rows] == call.index]
            found = max([found, *rows[-1:].tolist()])
        return (
            None if found < 0 or self._recording.is_cut_between(found, row) else self._recording.event(found)
        )


class _IndexedObjects(Objects):
    def _find_births(self, identity: int) -> Array:
        return index_of(self._recording).births_by_identity.between(identity)

    def _find_writes(self, holder: int, key: int | None) -> tuple[Array, Array]:
        index = index_of(self._recording)
        rows = index.uses_by_holder.between(holder)
        rows = rows[self._recording.kinds[index.sites[rows]] != Kind.READ]
        rows = rows if holder else rows[index.keys[rows] == (key or -1)]
        return rows, index.keys[rows]
