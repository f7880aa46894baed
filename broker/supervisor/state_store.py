"""Holds what a broker saves for the next one: the run's sealed state, and its output."""

import json
from collections.abc import Mapping

from broker.link.frames import JOURNAL_BYTES, Header, LinkFrame
from broker.supervisor.streams import Stream


class StateStore:
    def __init__(self, streams: Mapping[str, Stream]) -> None:
        self._streams = streams
        self._parts: dict[str, str] = {}
        self._journal = bytearray()
        self._dropped = 0

    def save(self, change: Header) -> None:
        """Applies a save. A journal piece is text, or an offset up to which to copy the output stream."""
        if "dropped" in change:  # a new run
            self._parts, self._journal, self._dropped = {}, bytearray(), change["dropped"]
        self._parts.update(change["parts"])
        output = self._streams.get(change["output"])
        for piece in change["journal"]:
            if isinstance(piece, str):
                self._journal += piece.encode("latin-1")
            elif output:
                self._journal += output.acknowledge(piece)
        if (excess := len(self._journal) - JOURNAL_BYTES) > 0:
            del self._journal[:excess]
            self._dropped += excess
        for name, offset in change["acks"].items():
            if stream := self._streams.get(name):
                stream.acknowledge(offset)

    def parts(self) -> bytes:
        return json.dumps(self._parts).encode()

    def journal(self) -> LinkFrame:
        return LinkFrame({"dropped": self._dropped}, bytes(self._journal))
