"""Gives each request an id, for its response and its log lines, and counts it."""

import logging
import re
import secrets
import time
from collections.abc import Collection
from http import HTTPMethod

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from broker.service.metrics import Metrics

log = structlog.get_logger()
_is_logged = logging.getLogger(__name__).isEnabledFor

_HEADER = b"x-request-id"
_USABLE_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_METHODS = frozenset(HTTPMethod)
# The status that nginx logs when a client disconnects before the response.
_ABANDONED = 499


def observed(app: ASGIApp, metrics: Metrics, plain_paths: Collection[str]) -> ASGIApp:
    """`plain_paths` are served without FastAPI. For other paths, FastAPI puts the route in the scope."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        given = next((value for name, value in scope["headers"] if name == _HEADER), b"")
        request_id = given if _USABLE_ID.fullmatch(given) else secrets.token_hex(8).encode()
        # The id stays bound: each request has its own task, where the server also logs uncaught errors.
        structlog.contextvars.bind_contextvars(request_id=request_id.decode())
        status, began = _ABANDONED, time.perf_counter()

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message = {**message, "headers": [*message.get("headers", ()), (_HEADER, request_id)]}
            await send(message)

        metrics.open_requests.inc()
        try:
            await app(scope, receive, send_with_headers)
        except Exception:
            status = 500
            raise
        finally:
            metrics.open_requests.dec()
            path = scope["path"].removesuffix("/")
            route = path if path in plain_paths else getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in _METHODS else "other"
            metrics.requests.labels(route, method, status).inc()
            if _is_logged(logging.DEBUG):
                log.debug(
                    "request",
                    method=method,
                    route=route,
                    status=status,
                    user=getattr(scope.get("broker.caller"), "name", None),
                    peer=str(scope.get("broker.client") or ""),
                    ms=round((time.perf_counter() - began) * 1000, 1),
                )

    return serve
