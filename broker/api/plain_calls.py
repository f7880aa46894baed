"""Answers an ordinary `tools/call` as the MCP SDK would, without the SDK's transport and models.

Every step would pay for those. Any other request, and a call with anything unusual about it, is the SDK's.
"""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import pydantic_core
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER, InboundModernRoute, classify_inbound_request
from mcp_types import SERVER_INFO_META_KEY
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from broker.api.guard import body_of

Json = dict[str, Any]
# Given the request, the tool's name and its arguments: the text, and whether that is an error.
Answer = Callable[[HTTPConnection, str, Json], Awaitable[tuple[str, bool]]]


def with_plain_calls(sdk: ASGIApp, answer: Answer, server_info: Json) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        headers = dict(request.headers.items())
        is_plain = scope["method"] == "POST" and len(headers) == len(scope["headers"]) and _is_json(headers)
        call = _parse_call(body_of(request)) if is_plain else None
        is_modern = headers.get(MCP_PROTOCOL_VERSION_HEADER) not in HANDSHAKE_PROTOCOL_VERSIONS
        if call is None or (
            is_modern and not isinstance(classify_inbound_request(call, headers=headers), InboundModernRoute)
        ):
            await sdk(scope, receive, send)
            return
        text, is_error = await answer(request, call["params"]["name"], call["params"].get("arguments", {}))
        result: Json = {"content": [{"type": "text", "text": text}], "isError": is_error}
        if is_modern:
            result |= {"resultType": "complete", "_meta": {SERVER_INFO_META_KEY: server_info}}
        reply = json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}, separators=(",", ":"))
        await Response(reply, media_type="application/json")(scope, receive, send)

    return serve


def _is_json(headers: dict[str, str]) -> bool:
    accepted = map(str.strip, headers.get("accept", "").split(","))
    return headers.get("content-type") == "application/json" and "application/json" in accepted


def _parse_call(body: bytes) -> Json | None:
    try:
        message: Json = pydantic_core.from_json(body)
    except ValueError:
        return None
    match message:
        case {"jsonrpc": "2.0", "method": "tools/call", "id": number, "params": {"name": str(), **rest}}:
            is_usual = rest.keys() <= {"arguments", "_meta"} and all(
                type(each) is dict for each in rest.values()
            )
            return message if is_usual and type(number) in (int, str) and len(message) == 4 else None
    return None
