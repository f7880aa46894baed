"""Finds how far two recordings go on alike, so that a comparison can pass over that in bulk."""

import numpy as np

from broker.recording.model import Recording
from broker.recording.sites import Kind
from broker.recording.store.blocks import BLOCK_EVENTS
from broker.recording.store.table import Array
from broker.redaction.redactor import CUT

_FIRST_LOOK = 256


class EqualRuns:
    def __init__(self, ours: Recording, theirs: Recording) -> None:
        self.met_long_value = False
        self._ours, self._theirs = ours, theirs
        names: dict[object, int] = {}
        self._signatures = [
            np.array([names.setdefault(name, len(names)) for name in _signatures(side)])
            for side in (ours, theirs)
        ]
        # The last run found: its start here, how far the other is ahead, and its end here.
        self._known = (0, 0, -1)

    def steps(self, ours: Array, theirs: Array) -> int:
        """Given the rows at which statements begin, how many are alike. The last one never counts."""
        if len(ours) < 2 or len(theirs) < 2:
            return 0
        end = self._end(int(ours[0]), int(theirs[0]))
        count = min(max(int(np.searchsorted(ours, end, "right")) - 1, 0), len(ours) - 1, len(theirs) - 1)
        return _leading(theirs[1 : count + 1] - ours[1 : count + 1] == theirs[0] - ours[0])

    def calls(self, ours: Array, theirs: Array) -> int:
        """How many of these paired calls, from the first on, are alike."""
        firsts = self._ours.calls("first"), self._theirs.calls("first")
        start, other = int(firsts[0][ours[0]]), int(firsts[1][theirs[0]])
        end = self._end(start, other)
        count = min(len(ours), end - start)
        ours, theirs = ours[:count], theirs[:count]
        lasts = self._ours.calls("last")[ours], self._theirs.calls("last")[theirs]
        is_aligned = (firsts[1][theirs] - firsts[0][ours] == other - start) & (
            lasts[1] - lasts[0] == other - start
        )
        # A call may have begun others that go on after it.
        is_closed = (self._ours.calls("end")[ours] >= 0) | (end == self._ours.size)
        return _leading(is_aligned & is_closed & (firsts[0][ours] >= start) & (lasts[0] < end))

    def _end(self, start: int, other: int) -> int:
        """The first row from `start` on whose event is unlike its counterpart."""
        known, shift, end = self._known
        if shift == other - start and known <= start <= end:
            return end
        end, shift, look = start, other - start, _FIRST_LOOK
        while True:
            rows = (end, end + shift)
            left = (side.size - row for side, row in zip((self._ours, self._theirs), rows, strict=True))
            count = min(look, *left, *(BLOCK_EVENTS - row % BLOCK_EVENTS for row in rows))
            alike = self._alike(end, end + shift, count) if count > 0 else 0
            end, look = end + alike, look * 8
            if alike < count or count <= 0:
                self._known = start, shift, end
                return end

    def _alike(self, start: int, other: int, count: int) -> int:
        (sites, bounds, text), (other_sites, other_bounds, other_text) = (
            self._read(side, row, count) for side, row in enumerate((start, other))
        )
        count = _leading((sites == other_sites) & (bounds[1:] == other_bounds[1:]))
        text, other_text = text[: bounds[count]], other_text[: bounds[count]]
        if text != other_text:
            same = _leading(np.frombuffer(text, np.uint8) == np.frombuffer(other_text, np.uint8))
            count = int(np.searchsorted(bounds, same, "right")) - 1
        self.met_long_value = self.met_long_value or CUT.encode() in text
        return count

    def _read(self, side: int, row: int, count: int) -> tuple[Array, Array, bytes]:
        blocks, (block, at) = (self._ours, self._theirs)[side].blocks, divmod(row, BLOCK_EVENTS)
        bounds = blocks.column(block, "bounds")[at : at + count + 1]
        sites = self._signatures[side][blocks.column(block, "site")[at : at + count]]
        return sites, bounds - bounds[0], blocks.texts(block)[bounds[0] : bounds[-1]]


def _signatures(recording: Recording) -> list[object]:
    source = recording.blocks.description["source"]
    found: list[object] = []
    for site in recording.sites:
        function = recording.functions[site.function] if site.kind != Kind.UNKNOWN else None
        code = source.get(function.file, {}).get(str(site.line)) if function and site.line else None
        owner = function and (function.name, function.file)
        found.append((site.kind, owner, site.path, code or site.line, site.follows_cut))
    return found


def _leading(are_true: Array) -> int:
    return len(are_true) if are_true.all() else int(are_true.argmin())
