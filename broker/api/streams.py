"""Ends a long-running response when a condition is met."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send


def until(
    condition: Callable[[], Awaitable[object]], app: ASGIApp, otherwise: ASGIApp | None = None
) -> ASGIApp:
    """Run `app` until `condition` returns, then end the body. `otherwise` answers if nothing was sent."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        last: Message | None = None

        async def noting(message: Message) -> None:
            nonlocal last
            last = message
            await send(message)

        serving = asyncio.ensure_future(app(scope, receive, noting))
        waiting = asyncio.ensure_future(condition())
        try:
            await asyncio.wait([serving, waiting], return_when=asyncio.FIRST_COMPLETED)
        finally:
            waiting.cancel()
            serving.cancel()
        await asyncio.wait([serving])
        if not serving.cancelled():
            serving.result()
        if last is None and otherwise:
            await otherwise(scope, receive, send)
        elif last and (last["type"] == "http.response.start" or last.get("more_body")):
            await send({"type": "http.response.body"})

    return serve
