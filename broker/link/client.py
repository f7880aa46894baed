"""The broker's end of a link. Everything that arrives on it is untrusted.

One task reads, and hands bytes and events to their receivers in the order sent. There is no queue
between them, so a program's output is always seen before the stop that followed it.
"""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from broker.errors import Unavailable
from broker.link.frames import (
    VERSION,
    WINDOW_BYTES,
    Decoder,
    Header,
    LinkFrame,
    encode,
    payloads,
)
from broker.tasks import Tasks, within

_ANSWER_SECONDS = 60
_PING_SECONDS = 15
SUPERSEDED = "another broker took it over"


class LinkLost(Unavailable):
    pass


class SupervisorError(Unavailable):
    """The supervisor could not do what was asked. `kind` names the errno, where there was one."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Channel:
    """Any byte stream to a supervisor."""

    read: Callable[[], Awaitable[bytes]]
    writer: asyncio.StreamWriter

    @classmethod
    def over(cls, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> "Channel":
        return cls(lambda: reader.read(WINDOW_BYTES), writer)


@dataclass
class _Receiver:
    on_data: Callable[[bytes], None]
    on_event: Callable[[Header], None]
    acknowledges_itself: bool
    received: int = 0
    acknowledged: int = 0
    # If set, this is called instead of sending an acknowledgement.
    on_due: Callable[[], None] | None = None


class Link:
    def __init__(self, channel: Channel, on_lost: Callable[[str], None], lease: int = 0) -> None:
        self._channel = channel
        self._on_lost = on_lost
        # A later link to the same supervisor carries a higher epoch, and shuts this one out. Between
        # brokers, whose clocks differ, the number of the session's lease decides.
        self._epoch = (lease << 64) + time.time_ns()
        self._numbers = itertools.count(1)
        self._pending: dict[int, asyncio.Future[LinkFrame]] = {}
        self._receivers: dict[str, _Receiver] = {}
        self._tasks = Tasks()
        self.lost: str | None = None

    async def greet(self, secret: str, silence_seconds: float) -> Header:
        self._tasks.spawn(self._read())
        greeting = await self.request("hello", secret=secret, version=VERSION)
        self._tasks.spawn(self._ping(min(_PING_SECONDS, silence_seconds / 3)))
        return greeting.header

    async def close(self) -> None:
        self._fail("it was stopped")
        await self._tasks.cancel()

    async def request(self, op: str, payload: bytes = b"", **fields: Any) -> LinkFrame:
        number = next(self._numbers)
        answer: asyncio.Future[LinkFrame] = asyncio.get_running_loop().create_future()
        self._pending[number] = answer
        try:
            self._send({"op": op, "id": number, **fields}, payload)
            frame = await within(_ANSWER_SECONDS, answer) if self.lost is None else None
        except TimeoutError:
            self._lose(f"its supervisor did not answer for {_ANSWER_SECONDS} s")
            frame = None
        finally:
            del self._pending[number]
        if frame is None or frame is _LOST:
            raise LinkLost(f"The link to the sandbox is lost: {self.lost}.")
        if "error" in frame.header:
            raise SupervisorError(str(frame.header["error"])[:2000], str(frame.header.get("kind")))
        return frame

    def new_stream(self) -> str:
        return f"{self._epoch:x}-{next(self._numbers)}"

    def receive(
        self,
        stream: str,
        on_data: Callable[[bytes], None],
        on_event: Callable[[Header], None],
        *,
        acknowledges_itself: bool = False,
    ) -> None:
        """If the link is lost, `on_event` is called with the event `lost`."""
        self._receivers[stream] = _Receiver(on_data, on_event, acknowledges_itself)

    def acknowledge(self, stream: str, offset: int) -> None:
        receiver = self._receivers.get(stream)
        if receiver and offset - receiver.acknowledged >= WINDOW_BYTES // 4:
            receiver.acknowledged = offset
            if receiver.on_due:
                receiver.on_due()
            else:
                self._send({"op": "ack", "stream": stream, "offset": offset})

    def defer_acknowledgements(self, stream: str, on_due: Callable[[], None]) -> None:
        self._receivers[stream].on_due = on_due

    def received(self, stream: str | None) -> int:
        receiver = self._receivers.get(stream or "")
        return receiver.received if receiver else 0

    def write(self, stream: str, data: bytes, state: Header | None = None) -> None:
        for part in payloads(data):
            self._send({"op": "write", "stream": stream, **({"state": state} if state else {})}, part)
            state = None

    def save_state(self, change: Header) -> None:
        self._send({"op": "save_state", "state": change})

    def beat(self) -> None:
        """Sends a heartbeat, without waiting for an answer."""
        self._send({"op": "ping"})

    def note_stopped(self) -> None:
        """Tells the supervisor of a run's first stop, without waiting for an answer."""
        self._send({"op": "note_stopped"})

    def set_detach_message(self, stream: str, steps: Sequence[object]) -> None:
        self._send({"op": "detach_message", "stream": stream, "steps": steps})

    def replay(self, stream: str) -> None:
        self._send({"op": "replay", "stream": stream})

    def close_stream(self, stream: str) -> None:
        self._receivers.pop(stream, None)
        self._send({"op": "close", "stream": stream})

    def _send(self, header: Header, payload: bytes = b"") -> None:
        if self.lost is None:
            self._channel.writer.write(encode({**header, "epoch": self._epoch}, payload))

    async def _read(self) -> None:
        decoder = Decoder()
        reason = "its container or supervisor ended"
        try:
            while data := await self._channel.read():
                for frame in decoder.feed(data):
                    if frame.header.get("epoch") == self._epoch:
                        self._dispatch(frame)
        except (OSError, EOFError):
            reason = "the connection to it broke"
        except (LookupError, TypeError, ValueError):
            reason = "its supervisor sent a malformed message"
        finally:
            self._lose(reason)

    def _dispatch(self, frame: LinkFrame) -> None:
        header = frame.header
        if "reply" in header:
            answer = self._pending.get(header["reply"])
            if answer and not answer.done():
                answer.set_result(frame)
        elif header["event"] == "superseded":
            self._lose(SUPERSEDED)
        elif receiver := self._receivers.get(header["stream"]):
            if header["event"] == "data":
                self._deliver(header["stream"], receiver, int(header["offset"]), frame.payload)
            else:
                receiver.on_event(header)

    def _deliver(self, stream: str, receiver: _Receiver, offset: int, data: bytes) -> None:
        new = data[max(receiver.received - offset, 0) :]
        receiver.received = max(receiver.received, offset + len(data))
        receiver.on_data(new)
        if not receiver.acknowledges_itself:
            self.acknowledge(stream, receiver.received)

    async def _ping(self, interval: float) -> None:
        with suppress(Unavailable):
            while True:
                await asyncio.sleep(interval)
                await self.request("ping")

    def _lose(self, reason: str) -> None:
        if self.lost is None:
            self._fail(reason)
            self._on_lost(reason)
            for receiver in list(self._receivers.values()):
                receiver.on_event({"event": "lost"})

    def _fail(self, reason: str) -> None:
        self.lost = self.lost or reason
        self._channel.writer.close()
        for answer in self._pending.values():
            if not answer.done():
                answer.set_result(_LOST)


_LOST = LinkFrame({})
