"""Answers an ordinary `tools/call` as the MCP SDK would, without the SDK's transport and models.

Those would slow every debugger step. Any other request, and any unusual call, is passed to the SDK.
"""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import pydantic_core
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER, InboundModernRoute, classify_inbound_request
from mcp_types import SERVER_INFO_META_KEY
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from broker.api.guard import body_of
from broker.api.interrupting import until

Json = dict[str, Any]
# The arguments are the seconds waited so far, and a description of the current work.
OnProgress = Callable[[float, str], Awaitable[None]]
# Takes the request, the tool's name and its arguments. Returns the text, and whether it is an error.
Answer = Callable[[HTTPConnection, str, Json, OnProgress], Awaitable[tuple[str, bool]]]

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


class _Reply:
    """A single JSON body, or a stream of server-sent events once any progress has been sent."""

    def __init__(self, send: Send, progress_token: object) -> None:
        self._send = send
        self._token = progress_token
        self._is_streaming = False

    async def progress(self, seconds: float, doing: str) -> None:
        if type(self._token) not in (int, str):
            return
        if not self._is_streaming:
            self._is_streaming = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        params = {"progressToken": self._token, "progress": seconds, "message": doing}
        await self._write({"method": "notifications/progress", "params": params}, is_last=False)

    async def finish(self, id: object, result: Json) -> None:
        await self._write({"id": id, "result": result}, is_last=True)

    async def _write(self, message: Json, *, is_last: bool) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode()
        if self._is_streaming:
            body = b"event: message\ndata: %b\n\n" % body
        else:
            headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        await self._send({"type": "http.response.body", "body": body, "more_body": not is_last})


def with_plain_calls(sdk: ASGIApp, answer: Answer, server_info: Json) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        headers = dict(request.headers.items())
        is_plain = scope["method"] == "POST" and len(headers) == len(scope["headers"]) and _is_json(headers)
        call = _parse_call(body_of(request)) if is_plain else None
        is_modern = headers.get(MCP_PROTOCOL_VERSION_HEADER) not in (None, *HANDSHAKE_PROTOCOL_VERSIONS)
        if call is None or (
            is_modern and not isinstance(classify_inbound_request(call, headers=headers), InboundModernRoute)
        ):
            await sdk(scope, receive, send)
            return
        params = call["params"]
        may_stream = "text/event-stream" in headers["accept"]
        reply = _Reply(send, params.get("_meta", {}).get("progressToken") if may_stream else None)
        async with until(lambda: _wait_for_disconnect(receive)) as interruption:
            text, is_error = await answer(
                request, params["name"], params.get("arguments", {}), reply.progress
            )
        if interruption.expired():
            return
        result: Json = {"content": [{"type": "text", "text": text}], "isError": is_error}
        if is_modern:
            result |= {"resultType": "complete", "_meta": {SERVER_INFO_META_KEY: server_info}}
        await reply.finish(call["id"], result)

    return serve


async def _wait_for_disconnect(receive: Receive) -> None:
    """Over HTTP, a client cancels a request by closing its connection."""
    while (await receive())["type"] != "http.disconnect":
        pass


def _is_json(headers: dict[str, str]) -> bool:
    accepted = map(str.strip, headers.get("accept", "").split(","))
    return (
        headers.get("content-type", "").partition(";")[0] == "application/json"
        and "application/json" in accepted
    )


def _parse_call(body: bytes) -> Json | None:
    try:
        message: Json = pydantic_core.from_json(body)
    except ValueError:
        return None
    match message:
        case {"jsonrpc": "2.0", "method": "tools/call", "id": number, "params": {"name": str(), **rest}}:
            is_usual = rest.keys() <= {"arguments", "_meta"} and all(
                type(value) is dict for value in rest.values()
            )
            return message if is_usual and type(number) in (int, str) and len(message) == 4 else None
    return None
