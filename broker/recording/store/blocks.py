"""Format 2: a zip file of columns, in blocks, so that a question reads only what it needs.

    recording.json           the format, functions, sites, source text and notes
    calls/COLUMN             a number for each call, in the order that they began
    events/BLOCK/COLUMN      a number for each event, in the order that they happened
    events/BLOCK/texts       their texts, end to end; the column `length` tells them apart

`extras.py` has the parts that it may lack. Any other change needs a new FORMAT, and old ones must still open.
"""

import json
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from broker.recording.store.table import Array, Table, joined

FORMAT = 2
BLOCK_EVENTS = 32 * 1024
EVENT_COLUMNS = ("site", "call", "holder", "identity", "key")
# `parent` and `end` are -1 for none. `first`, `last` and `end` are events: `end` is the return or the unwind.
CALL_COLUMNS = ("function", "number", "parent", "first", "last", "end", "outcome", "beneath")
# A column is 128 KB, and a `diff` has two recordings open.
_CACHED_COLUMNS, _CACHED_TEXTS = 48, 4


class BlockWriter:
    def __init__(self, file: Path) -> None:
        self.rows = 0
        self._zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._waiting: list[Table] = []
        self._blocks = 0

    def add(self, events: Table) -> None:
        """They have the event columns, and `text`."""
        self._waiting.append(events)
        self.rows += events.size
        while self.rows >= (self._blocks + 1) * BLOCK_EVENTS:
            self._write_block()

    def finish(self, calls: Mapping[str, Array], description: Mapping[str, Any]) -> None:
        if self.rows > self._blocks * BLOCK_EVENTS:
            self._write_block()
        with self._zip:
            for name in CALL_COLUMNS:
                self._zip.writestr(f"calls/{name}", calls[name].astype("<i4").tobytes())
            whole = {"format": FORMAT, "events": self.rows, **description}
            self._zip.writestr("recording.json", json.dumps(whole, separators=(",", ":")))

    def _write_block(self) -> None:
        waiting = joined(self._waiting)
        block, self._waiting = waiting.at(slice(BLOCK_EVENTS)), [waiting.at(slice(BLOCK_EVENTS, None))]
        texts = block["text"].tolist()
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        for name, column in (*((name, block[name]) for name in EVENT_COLUMNS), ("length", lengths)):
            self._zip.writestr(f"events/{self._blocks}/{name}", column.astype("<u4").tobytes())
        self._zip.writestr(f"events/{self._blocks}/texts", b"".join(texts))
        self._blocks += 1


class BlockReader:
    def __init__(self, file: Path) -> None:
        self._zip = zipfile.ZipFile(file)
        self.description: dict[str, Any] = json.loads(self._zip.read("recording.json"))
        self.column = lru_cache(_CACHED_COLUMNS)(self._column)
        self.texts = lru_cache(_CACHED_TEXTS)(self._texts)

    def calls(self, name: str) -> Array:
        return np.frombuffer(self._zip.read(f"calls/{name}"), "<i4")

    def part(self, name: str) -> bytes | None:
        try:
            return self._zip.read(name)
        except KeyError:
            return None

    def close(self) -> None:
        self._zip.close()
        self.column.cache_clear()
        self.texts.cache_clear()

    def _column(self, block: int, name: str) -> Array:
        if name == "bounds":  # where each text begins, and where the last ends
            return np.concatenate(([0], np.cumsum(self._column(block, "length")))).astype(np.int32)
        return np.frombuffer(self._zip.read(f"events/{block}/{name}"), "<u4")

    def _texts(self, block: int) -> bytes:
        return self._zip.read(f"events/{block}/texts")
