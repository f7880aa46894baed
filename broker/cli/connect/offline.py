"""Answers the handshake and the listings while no broker is reachable. This module is slow to import."""

import asyncio
from typing import Any, NoReturn

import httpx2

from broker.api.dialects import DIALECTS, NATIVE
from broker.api.mcp_server import http_manager, mcp_server
from broker.settings.kinds import MIB


def answer(dialect: str | None, request: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]:
    async def ask() -> dict[str, Any]:
        manager = http_manager(mcp_server(DIALECTS[dialect] if dialect else NATIVE, _no_calls), MIB)
        transport = httpx2.ASGITransport(manager.handle_request)
        async with manager.run(), httpx2.AsyncClient(transport=transport) as http:
            reply: dict[str, Any] = (
                await http.post("http://localhost", json=request, headers=headers)
            ).json()
        return reply

    return asyncio.run(ask())


async def _no_calls(*_: object) -> NoReturn:
    raise AssertionError("calls go to a broker")
