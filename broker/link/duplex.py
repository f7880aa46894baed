"""Wraps one of a link's streams as an awaitable connection, with back-pressure both ways."""

import asyncio

from broker.link.client import Link, SupervisorError
from broker.link.frames import WINDOW_BYTES, Header, payloads

# A well-behaved supervisor stays within about one window of what has been read.
_MOST_UNREAD_BYTES = 4 * WINDOW_BYTES


class Duplex:
    def __init__(self, link: Link, stream: str) -> None:
        self._link = link
        self._stream = stream
        self._unread = bytearray()
        self._arrived = asyncio.Event()
        self._has_ended = False
        self.bytes_read = 0
        self.bytes_written = 0
        link.receive(stream, self._on_data, self._on_event, acknowledges_itself=True)

    async def read(self) -> bytes:
        """Whatever has arrived; empty at the end."""
        while not self._unread and not self._has_ended:
            self._arrived.clear()
            await self._arrived.wait()
        data = bytes(self._unread)
        self._unread.clear()
        self.bytes_read += len(data)
        self._link.acknowledge(self._stream, self.bytes_read)
        return data

    async def write(self, data: bytes) -> None:
        try:
            for part in payloads(data):
                reply = await self._link.request("write", part, stream=self._stream)
                while int(reply.header["unsent"]) > WINDOW_BYTES:
                    await asyncio.sleep(0.01)
                    reply = await self._link.request("write", stream=self._stream)
        except SupervisorError as error:
            raise BrokenPipeError(str(error)) from None
        self.bytes_written += len(data)

    async def end_writing(self) -> None:
        await self._link.request("end_input", stream=self._stream)

    def close(self) -> None:
        self._on_event({})
        self._link.close_stream(self._stream)

    def _on_data(self, data: bytes) -> None:
        self._unread += data
        self._arrived.set()
        if len(self._unread) > _MOST_UNREAD_BYTES:
            self.close()

    def _on_event(self, _: Header) -> None:
        self._has_ended = True
        self._arrived.set()
