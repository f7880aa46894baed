"""The tools over REST: the same arguments, with typed JSON results."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from broker.api.guard import caller_of
from broker.api.schemas import input_schema
from broker.api.text.replies import is_failure, render
from broker.errors import InvalidRequest
from broker.provisioning.pool import PoolStatus
from broker.service.broker import Broker
from broker.tools.call import Call
from broker.tools.registry import TOOLS, Tools
from broker.tools.routing import begin_call

_FAILED = 422


def rest_routes(broker: Broker) -> APIRouter:
    router = APIRouter(prefix="/api/v1")

    async def answer(request: Request, name: str) -> Response:
        result = await call_tool(broker, request, name, await arguments_of(request))
        status = _FAILED if is_failure(result) else 200
        if request.headers.get("accept", "").startswith("text/plain"):
            return PlainTextResponse(render(result, broker.settings.max_reply_bytes), status)
        return JSONResponse(asdict(result), status)

    def endpoint(name: str) -> Callable[[Request], Awaitable[Response]]:
        async def call(request: Request) -> Response:
            return await answer(request, name)

        return call

    for name, tool in TOOLS.items():
        failed = {"model": tool.result_type, "description": "The launch, an expression or a name failed."}
        router.add_api_route(
            f"/tools/{name}",
            endpoint(name),
            methods=["POST"],
            operation_id=name,
            summary=tool.description,
            response_model=tool.result_type,
            responses={_FAILED: failed},
            openapi_extra={"requestBody": {"content": {"application/json": {"schema": input_schema(tool)}}}},
        )
    router.add_api_route("/tools/{name}", answer, methods=["POST"], include_in_schema=False)

    @router.get("/pool", operation_id="get_pool", summary="What is kept ready for the next starts.")
    async def get_pool() -> PoolStatus:
        return broker.facilities.pool.status()

    return router


async def call_tool(
    broker: Broker, request: Request, name: str, arguments: object, tools: Tools = TOOLS
) -> Any:
    """The call runs to its end even if the client disconnects."""
    return await asyncio.shield(begin_call(Call(broker, caller_of(request)), name, arguments, tools))


async def arguments_of(request: Request) -> Any:
    try:
        return json.loads(await request.body() or b"{}")
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"The body is not JSON ({error}). Send the arguments as one object.") from None
