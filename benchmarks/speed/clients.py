"""MCP clients. The thin ones do next to nothing, so that the time which they measure is the server's."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import httptools
import mcp_types
from mcp import Client

Json = dict[str, Any]

_VERSION = "2026-07-28"
_HANDSHAKE_VERSION = "2025-11-25"


class ThinHttp:
    """Streamable HTTP, on connections that are kept open."""

    def __init__(self, url: str, token: str) -> None:
        self._address = urlsplit(url)
        self._headers = (
            f"POST /mcp HTTP/1.1\r\nHost: {self._address.netloc}\r\nAuthorization: Bearer {token}\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: {_VERSION}\r\n"
        )
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def request(self, method: str, **params: Any) -> Json:
        params["_meta"] = {
            mcp_types.PROTOCOL_VERSION_META_KEY: _VERSION,
            mcp_types.CLIENT_CAPABILITIES_META_KEY: {},
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        routing = f"Mcp-Method: {method}\r\n" + (
            f"Mcp-Name: {params.get('name')}\r\n" if "name" in params else ""
        )
        while self._idle and self._idle[-1][0].at_eof():
            self._idle.pop()[1].close()
        if not self._idle:
            self._idle.append(await asyncio.open_connection(self._address.hostname, self._address.port))
        reader, writer = self._idle.pop()
        writer.write(f"{self._headers}{routing}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        response = _Response()
        parser = httptools.HttpResponseParser(response)
        while not response.is_complete:
            if not (data := await reader.read(1 << 16)):
                raise ConnectionError("the server hung up")
            parser.feed_data(data)
        self._idle.append((reader, writer))
        # A slow answer comes as the last event of a stream.
        return json.loads(response.body.rpartition(b"\ndata: ")[2])["result"]

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()


class _Response:
    body = b""
    is_complete = False

    def on_body(self, data: bytes) -> None:
        self.body += data

    def on_message_complete(self) -> None:
        self.is_complete = True


class ThinStdio:
    def __init__(self, server: asyncio.subprocess.Process) -> None:
        self._server = server
        self._numbers = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Json]] = {}

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        reading = asyncio.create_task(self._read())
        try:
            about = {"name": "bench", "version": "1"}
            await self.request(
                "initialize", protocolVersion=_HANDSHAKE_VERSION, capabilities={}, clientInfo=about
            )
            self._send(method="notifications/initialized")
            yield
        finally:
            reading.cancel()

    async def request(self, method: str, **params: Any) -> Json:
        number = next(self._numbers)
        answer = self._pending[number] = asyncio.get_running_loop().create_future()
        self._send(id=number, method=method, params=params)
        return (await answer)["result"]

    def _send(self, **message: Any) -> None:
        self._server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _read(self) -> None:
        async for line in self._server.stdout:
            message = json.loads(line) if line.startswith(b"{") else {}
            answer = None if "method" in message else self._pending.pop(message.get("id"), None)
            if answer and not answer.done():
                answer.set_result(message)
        for answer in self._pending.values():
            if not answer.done():
                answer.set_exception(ConnectionError("the server has ended"))


class Sdk:
    """The official Python client. It can only call tools here."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def request(self, _: str, **params: Any) -> Json:
        result = await self._client.call_tool(**params)
        return {"content": [{"text": part.text} for part in result.content if part.type == "text"]}


McpClient = ThinHttp | ThinStdio | Sdk
