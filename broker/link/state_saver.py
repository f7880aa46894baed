"""Saves a run's state in its supervisor, so that another link can recover the run.

The supervisor holds a stream's bytes until they are acknowledged, which happens only along with a state that
reflects them. So the saved state plus a replay of the rest gives the current state. A request that changes
the program shares a frame with the state that records it, so it is never repeated or lost.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from broker.link.client import Link
from broker.link.frames import JOURNAL_BYTES, WINDOW_BYTES, Header

# Saves are delayed this long. Anything lost in that time is rebuilt from the replay.
_DELAY_SECONDS = 0.05
_MOST_UNSENT_TEXT = WINDOW_BYTES // 4
_LARGEST_STATE = 1024 * 1024


class Seal(Protocol):
    def seal(self, content: object, row: str) -> str: ...

    def unseal(self, sealed: str, row: str) -> Any: ...


@dataclass(frozen=True)
class SavedState:
    parts: dict[str, Any]
    # The streams and listeners that are open.
    streams: list[str]
    output: bytes
    dropped_bytes: int


async def fetch_saved_state(link: Link, seal: Seal) -> SavedState:
    listing, journal = await link.request("read_state"), await link.request("journal")
    parts = {key: seal.unseal(sealed, key) for key, sealed in json.loads(listing.payload).items()}
    streams = [str(stream) for stream in listing.header["streams"]]
    return SavedState(parts, streams, journal.payload[:JOURNAL_BYTES], max(int(journal.header["dropped"]), 0))


class StateSaver:
    def __init__(self, link: Link, seal: Seal, state: Callable[[], Mapping[str, object]]) -> None:
        """`state` returns the state's parts by name. Only changed parts are sent, so each must be a copy."""
        self._link = link
        self._seal = seal
        self._state = state
        self._sent: dict[str, object] = {}
        self._unfinished: dict[str, Callable[[], int]] = {}
        self._output: str | None = None
        self._journal: list[int | str] = []
        self._unsent_text = 0
        self._opening: Header = {}
        self._timer: asyncio.TimerHandle | None = None
        self._is_closed = False

    def begin(self, output: bytes, total: int) -> None:
        """Starts a new run's saved state, with the output that the run has already written."""
        output = output[-_MOST_UNSENT_TEXT:]
        self._opening = {"dropped": total - len(output)}
        self._journal = [output.decode("latin-1")]

    def follow(self, stream: str, unfinished: Callable[[], int]) -> None:
        """Acknowledges `stream` only on a save. `unfinished` returns how many last bytes to replay."""
        self._unfinished[stream] = unfinished
        self._link.defer_acknowledgements(stream, self.save)

    def forget(self, stream: str) -> None:
        self._unfinished.pop(stream, None)
        self.save_soon()

    def follow_output(self, stream: str) -> None:
        self._output = stream
        self._link.defer_acknowledgements(stream, self.save)

    def add_output(self, text: bytes) -> None:
        """Saves output that did not come from the output stream, such as a logpoint's."""
        if not self._is_closed:
            text = text[-_MOST_UNSENT_TEXT:]
            self._journal += [self._link.received(self._output), text.decode("latin-1")]
            self._unsent_text += len(text)
            self.save_soon(0 if self._unsent_text > _MOST_UNSENT_TEXT else _DELAY_SECONDS)

    def write(self, stream: str, data: bytes) -> None:
        self._link.write(stream, data, state=self._change())

    def save(self) -> None:
        """While the run is live, never call this from a stream's callback, whose data is half handled."""
        if change := self._change():
            self._link.save_state(change)

    def save_soon(self, seconds: float = _DELAY_SECONDS) -> None:
        if self._timer and not seconds:
            self._timer.cancel()
        elif self._timer or self._is_closed:
            return
        self._timer = asyncio.get_running_loop().call_later(seconds, self.save)

    def close(self) -> None:
        self.save()
        self._is_closed = True

    def _change(self) -> Header | None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._is_closed:
            return None
        changed = {key: value for key, value in self._state().items() if value != self._sent.get(key)}
        parts = {key: self._seal.seal(value, key) for key, value in changed.items()}
        if sum(map(len, parts.values())) > _LARGEST_STATE:  # no state is better than stale state
            parts = dict.fromkeys(parts, self._seal.seal(None, ""))
        self._sent |= changed
        journal = _bounded([*self._journal, self._link.received(self._output)])
        acks = {name: self._link.received(name) - rest() for name, rest in self._unfinished.items()}
        change = {**self._opening, "parts": parts, "output": self._output, "journal": journal, "acks": acks}
        self._opening, self._journal, self._unsent_text = {}, [], 0
        return change


def _bounded(journal: list[int | str]) -> list[int | str]:
    """Drops the start of a burst of output, so that the journal fits in one frame."""
    room = 2 * _MOST_UNSENT_TEXT
    for index in reversed(range(len(journal))):
        room -= len(piece) if isinstance(piece := journal[index], str) else 10
        if room < 0:
            return journal[index + 1 :]
    return journal
