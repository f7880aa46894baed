"""Interrupts a request while it is being served, and ends its response cleanly."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from starlette.types import Message, Send


@asynccontextmanager
async def until(condition: Callable[[], Awaitable[object]]) -> AsyncIterator[asyncio.Timeout]:
    """Cancel the block when `condition` returns. Afterwards, `expired()` says whether that happened."""

    async def watch() -> None:
        await condition()
        interruption.reschedule(0)

    try:
        async with asyncio.timeout(None) as interruption:
            watching = asyncio.create_task(watch())
            try:
                yield interruption
            finally:
                watching.cancel()
    except TimeoutError:
        if not interruption.expired():
            raise


class TrackedResponse:
    """Notes how much of an HTTP response or a WebSocket's life has been sent."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.has_begun = self.has_ended = self._has_length = False

    async def send(self, message: Message) -> None:
        self.has_begun = True
        if message["type"] == "http.response.start":
            self._has_length = any(name == b"content-length" for name, _ in message.get("headers", ()))
        elif message["type"].startswith("websocket."):
            self.has_ended = message["type"] == "websocket.close"
        else:
            self.has_ended = not message.get("more_body")
        await self._send(message)

    async def end_body(self) -> None:
        """A body of a stated length cannot end early; the server closes its connection instead."""
        if self.has_begun and not self.has_ended and not self._has_length:
            await self._send({"type": "http.response.body"})
