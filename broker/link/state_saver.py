"""Keeps a run's state with its supervisor, so that another link can take the run up.

The supervisor holds a stream's bytes until they are acknowledged, and here they are acknowledged only along
with a state that has taken them in. So the state, and a replay of the rest, give the present. What changes
the program travels in one frame with the state that knows of it: it is never sent twice, and never forgotten.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from broker.link.client import Link
from broker.link.frames import JOURNAL_BYTES, WINDOW_BYTES, Header

# What is lost in this time is made again from the replay.
_DELAY_SECONDS = 0.05
_MOST_UNSENT_TEXT = WINDOW_BYTES // 4
_LARGEST_MEMOS = 1024 * 1024


class Seal(Protocol):
    def seal(self, content: object, row: str) -> str: ...

    def unseal(self, sealed: str, row: str) -> Any: ...


@dataclass(frozen=True)
class SavedState:
    memos: dict[str, Any]
    # The streams and listeners that are open.
    streams: list[str]
    output: bytes
    dropped_bytes: int


async def fetch_saved_state(link: Link, seal: Seal) -> SavedState:
    listing, journal = await link.request("recall"), await link.request("journal")
    memos = {key: seal.unseal(sealed, key) for key, sealed in json.loads(listing.payload).items()}
    streams = [str(stream) for stream in listing.header["streams"]]
    return SavedState(memos, streams, journal.payload[:JOURNAL_BYTES], max(int(journal.header["dropped"]), 0))


class StateSaver:
    def __init__(self, link: Link, seal: Seal, state: Callable[[], Mapping[str, object]]) -> None:
        """`state` gives memos by name. Each is sent when it has changed, so they must be copies."""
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
        """For a new run, which has written that much already."""
        output = output[-_MOST_UNSENT_TEXT:]
        self._opening = {"dropped": total - len(output)}
        self._journal = [output.decode("latin-1")]

    def follow(self, stream: str, unfinished: Callable[[], int]) -> None:
        """`unfinished` is how many of the last bytes received are to be replayed."""
        self._unfinished[stream] = unfinished
        self._link.defer_acknowledgements(stream, self.save)

    def forget(self, stream: str) -> None:
        self._unfinished.pop(stream, None)
        self.save_soon()

    def follow_output(self, stream: str) -> None:
        self._output = stream
        self._link.defer_acknowledgements(stream, self.save)

    def add_output(self, text: bytes) -> None:
        """Output that did not come by the output stream."""
        if not self._is_closed:
            text = text[-_MOST_UNSENT_TEXT:]
            self._journal += [self._link.received(self._output), text.decode("latin-1")]
            self._unsent_text += len(text)
            self.save_soon(0 if self._unsent_text > _MOST_UNSENT_TEXT else _DELAY_SECONDS)

    def write(self, stream: str, data: bytes) -> None:
        self._link.write(stream, data, keep=self._change())

    def save(self) -> None:
        """Until the run is over, not from a followed stream's callback, which has taken in only a part."""
        if change := self._change():
            self._link.keep(change)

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
        memos = {key: self._seal.seal(value, key) for key, value in changed.items()}
        if sum(map(len, memos.values())) > _LARGEST_MEMOS:  # better none than one that is out of date
            memos = dict.fromkeys(memos, self._seal.seal(None, ""))
        self._sent |= changed
        journal = _bounded([*self._journal, self._link.received(self._output)])
        acks = {name: self._link.received(name) - rest() for name, rest in self._unfinished.items()}
        change = {**self._opening, "memos": memos, "output": self._output, "journal": journal, "acks": acks}
        self._opening, self._journal, self._unsent_text = {}, [], 0
        return change


def _bounded(journal: list[int | str]) -> list[int | str]:
    """A flood within one turn of the loop must still fit a frame, so its beginning is left out."""
    room = 2 * _MOST_UNSENT_TEXT
    for index in reversed(range(len(journal))):
        room -= len(piece) if isinstance(piece := journal[index], str) else 10
        if room < 0:
            return journal[index + 1 :]
    return journal
