"""The tools over MCP: Streamable HTTP, stateless, with results as compact text."""

from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp

from broker.api.guard import caller_of
from broker.api.plain_calls import with_plain_calls
from broker.api.schemas import input_schema
from broker.api.text.page import clip
from broker.api.text.replies import is_failure, render
from broker.errors import BrokerError
from broker.service.broker import Broker
from broker.service.dispatch import call_tool
from broker.service.tools import TOOLS

_INSTRUCTIONS = (
    "A real debugger: use it instead of adding print statements. start_debugging with breakpoints returns "
    "the stop with its locals in one call; resume steps and evaluate asks. After an edit, restart_debugging. "
    "The program runs on a copy of the workspace. If yours is not listed, run `debug-broker sync` in it, and "
    "again after each edit. `session` and `workspace` may be left out when there is "
    "only one. Calls wait up to `wait_seconds` for a stop. End with stop_debugging."
)


def mcp_endpoint(broker: Broker) -> tuple[ASGIApp, StreamableHTTPSessionManager]:
    """It serves for as long as the manager runs."""
    limit = broker.settings.max_reply_bytes
    listed = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=input_schema(tool),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=tool.destructive
            ),
        )
        for tool in TOOLS.values()
    ]

    async def answer(request: HTTPConnection, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        try:
            result = await call_tool(broker, caller_of(request), name, arguments)
            return render(result, limit), is_failure(result)
        except BrokerError as error:
            return clip(str(error), limit), True

    async def on_list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def on_call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        assert context.request is not None
        text, is_error = await answer(context.request, params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    server: Server[Any] = Server(
        "debug-broker",
        version=version("debug-broker"),
        instructions=_INSTRUCTIONS,
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
        # Asked at each call, only to find arguments that are repeated in headers. None are.
        get_tool_input_schema=lambda _: None,
    )
    server.middleware.clear()  # it holds only the SDK's tracing
    manager = StreamableHTTPSessionManager(
        server,
        stateless=True,
        # No tool sends anything ahead of its result, and a stream costs more than a reply.
        json_response=True,
        # The guard checks Host and Origin, for this route and all the others.
        security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        max_request_body_size=broker.settings.max_request_bytes,
    )
    about = {"name": server.name, "version": server.version}
    return with_plain_calls(manager.handle_request, answer, about), manager
