"""MCP's first HTTP transport: a GET opens a stream, and the replies to later POSTs arrive on it."""

from typing import Any

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from broker.api.guard import caller_of
from broker.api.interrupting import TrackedResponse, until
from broker.service.broker import Broker


def legacy_sse(server: Server[Any], path: str, broker: Broker) -> ASGIApp:
    transport = SseServerTransport(
        path,
        TransportSecuritySettings(enable_dns_rebinding_protection=False),  # the guard's job
        broker.settings.max_request_bytes,
    )

    async def stream(scope: Scope, receive: Receive, send: Send) -> None:
        response = TrackedResponse(send)
        connection = transport.connect_sse(scope, receive, response.send)
        async with until(broker.stopping.wait), connection as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        await response.end_body()

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        # The SDK uses `user` to keep other callers from posting into this caller's stream.
        name = caller_of(HTTPConnection(scope)).name
        scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=name, scopes=[]))
        if scope["method"] == "GET":
            await stream(scope, receive, send)
        else:
            await transport.handle_post_message(scope, receive, send)

    return serve
