"""Tracks the breakpoints that gdb inserts in a remote stub. The proxy runs this on the standard library.

A stub that is told to detach leaves them in the program, which then dies at the next one that it meets.
"""

import re

from broker.supervisor.detach import DetachStep

_CHANGE = re.compile(rb"\$([Zz])([0-4],[0-9a-f]{1,16},[0-9a-f]{1,4})[#;]")
_LONGEST_CHANGE = 32
_MOST = 10_000
_ANSWER_SECONDS = 2


class StubBreakpoints:
    def __init__(self) -> None:
        self._inserted: set[bytes] = set()
        self._tail = b""

    def note(self, sent: bytes) -> None:
        """Scans the bytes that are sent to the stub, which may come in pieces of any size."""
        text, end = self._tail + sent, 0
        for change in _CHANGE.finditer(text):
            end = change.end()
            if change[1] == b"z":
                self._inserted.discard(change[2])
            elif len(self._inserted) < _MOST:
                self._inserted.add(change[2])
        self._tail = text[end:][-_LONGEST_CHANGE:]

    def removals(self) -> list[DetachStep]:
        packets = (b"z" + place for place in sorted(self._inserted))
        return [
            DetachStep(f"+${packet.decode()}#{sum(packet) % 256:02x}", r"\$(OK|E[^#]*|)#", _ANSWER_SECONDS)
            for packet in packets
        ]
