"""Reads the events that recorders write. They come from a sandbox, so they are untrusted."""

from pathlib import Path

import numpy as np

from broker.recording.store.table import Array

LONGEST_TEXT = 2000
# `stamp` is the count of events, then 16 bits for the text's length.
RAW_EVENT = np.dtype(
    [("site", "<u4"), ("call", "<u4"), ("holder", "<u4"), ("identity", "<u4"), ("stamp", "<u8")]
)


class Segment:
    def __init__(self, file: Path) -> None:
        self._content = content = file.read_bytes()
        events = np.frombuffer(content, RAW_EVENT, len(content) // RAW_EVENT.itemsize)
        lengths = (events["stamp"] & 0xFFFF).astype(np.int64)
        starts = len(content) - np.cumsum(lengths)
        is_valid = (events["site"] != 0) & (starts >= np.arange(1, len(events) + 1) * RAW_EVENT.itemsize)
        count = len(events) if is_valid.all() else int(is_valid.argmin())
        self.events: Array = events[:count]
        self.lengths: Array = np.minimum(lengths[:count], LONGEST_TEXT)
        self._starts: Array = starts[:count]

    @property
    def all_text(self) -> bytes:
        return self._content[self._starts[-1] :] if len(self._starts) else b""

    def overlapping(self, start: int, end: int) -> slice:
        """The events whose texts overlap that part of `all_text`."""
        ascending, floor, count = self._starts[::-1], self._starts[-1], len(self._starts)
        first, last = np.searchsorted(ascending, (floor + start, floor + end - 1), "right")
        return slice(count - last, count - first + 1)

    def texts(self, rows: Array) -> list[bytes]:
        content, starts = self._content, self._starts[rows]
        ends = (starts + self.lengths[rows]).tolist()
        return [content[start:end] for start, end in zip(starts.tolist(), ends, strict=True)]
