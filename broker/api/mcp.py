"""One dialect's tools over MCP: stateless Streamable HTTP, and legacy SSE. Results are compact text."""

import asyncio
import time
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp

from broker.api.dialects.base import Dialect
from broker.api.guard import caller_of
from broker.api.legacy_sse import legacy_sse
from broker.api.mcp_server import http_manager, mcp_server
from broker.api.plain_calls import OnProgress, with_plain_calls
from broker.api.text.page import clip
from broker.api.text.replies import is_failure
from broker.errors import BrokerError
from broker.service.broker import Broker
from broker.session.session import Client
from broker.tools.call import Call
from broker.tools.routing import begin_call

_PROGRESS_SECONDS = 2


class McpEndpoint:
    """The endpoint serves only while `manager` is running."""

    def __init__(self, broker: Broker, dialect: Dialect) -> None:
        self._broker = broker
        self._dialect = dialect
        self._server = mcp_server(dialect, self._answer)
        self.manager = http_manager(self._server, broker.settings.max_request_bytes)

    def routes(self) -> dict[str, ASGIApp]:
        about = {"name": self._server.name, "version": self._server.version}
        path = self._dialect.path
        return {
            path: with_plain_calls(self.manager.handle_request, self._answer, about),
            f"{path}/sse": legacy_sse(self._server, f"{path}/sse", self._broker),
        }

    async def _answer(
        self, request: HTTPConnection, name: str, arguments: dict[str, Any], on_progress: OnProgress
    ) -> tuple[str, bool]:
        dialect, limit = self._dialect, self._broker.settings.max_reply_bytes
        caller = replace(caller_of(request), is_strict=True) if dialect.is_strict else caller_of(request)
        folder = unquote(request.headers.get("broker-folder", ""))[:4096]
        call = Call(self._broker, caller, Client(dialect.name, folder or None))
        task, began = begin_call(call, name, arguments, dialect.tools), time.monotonic()
        try:
            while not (await asyncio.wait([task], timeout=_PROGRESS_SECONDS))[0]:
                await on_progress(round(time.monotonic() - began, 1), clip(call.doing, 300))
        finally:
            call.cancel()  # has an effect only if the client abandoned the call
        try:
            result = task.result()
        except BrokerError as error:
            return clip(dialect.advise(str(error)), limit), True
        return dialect.render(result, limit, dialect.advise), is_failure(result)
