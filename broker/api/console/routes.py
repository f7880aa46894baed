"""The console's data routes. They are read-only, and are dispatched like any tool call."""

import asyncio
from dataclasses import asdict

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from broker.api.console import access
from broker.api.console.connecting import client_setups
from broker.api.console.highlighting import Highlighter
from broker.api.guard import caller_of
from broker.api.peers import Peers
from broker.api.rest import arguments_of, call_tool
from broker.clients.choices import Dialect
from broker.errors import BrokerError, InvalidRequest, NotFound
from broker.recording.jobs import Statements
from broker.replies import SessionList, SourcePage
from broker.serialising import Json
from broker.service.broker import Broker
from broker.tools.call import Call
from broker.tools.registry import WATCHING
from broker.tools.timeline import ended_session

_VIEW_SECONDS = 1


def console_routes(broker: Broker) -> APIRouter:
    router = APIRouter(prefix=access.API, include_in_schema=False)
    highlighter, peers = Highlighter(), Peers(broker.settings)

    async def view_of(request: Request, session: str) -> Json | None:
        """Return None if the session is slow to answer, so that it does not hold up the list."""
        try:
            async with asyncio.timeout(_VIEW_SECONDS):
                return asdict(await call_tool(broker, request, "watch", {"session": session}, WATCHING))
        except (TimeoutError, BrokerError):
            return None

    @router.get("/sessions")
    async def list_sessions(request: Request) -> JSONResponse:
        found: SessionList = await call_tool(broker, request, "list_sessions", {})
        views = await asyncio.gather(*(view_of(request, session.session) for session in found.sessions))
        listed = [{**asdict(one), "picture": seen} for one, seen in zip(found.sessions, views, strict=True)]
        return JSONResponse({"sessions": listed})

    @router.get("/sessions/{session}")
    async def get_session(session: str, request: Request) -> JSONResponse:
        found: SessionList = await call_tool(broker, request, "list_sessions", {})
        if live := next((candidate for candidate in found.sessions if candidate.session == session), None):
            return JSONResponse({"live": asdict(live)})
        call = Call(broker, caller_of(request))
        if session.isprintable() and (ended := await ended_session(call, session)):
            return JSONResponse({"ended": asdict(ended)})
        raise NotFound("There is no such session of yours, and none is shared with you.")

    @router.post("/look/{name}")
    async def look(name: str, request: Request) -> JSONResponse:
        if name not in WATCHING:
            raise NotFound("The console has no such view. Reload the page.")
        result = await call_tool(broker, request, name, await arguments_of(request), WATCHING)
        # Highlighting follows masking, so that a secret split across tokens is still masked.
        tokens = None
        if isinstance(result, SourcePage):
            tokens = await highlighter.lines(result.file, [[line.code for line in result.lines]])
        elif isinstance(result, Statements):
            pieces = [[statement.row.code or ""] for statement in result.statements]
            tokens = await highlighter.lines(result.heading.file or "", pieces)
        return JSONResponse(asdict(result) | ({} if tokens is None else {"tokens": tokens}))

    @router.get("/clients")
    async def list_clients(request: Request, dialect: str = Dialect.NATIVE) -> JSONResponse:
        if dialect not in list(Dialect):
            raise InvalidRequest(f"The dialects are {', '.join(Dialect)}.")
        scheme = "https" if peers.is_secure(request.scope, request.headers) else "http"
        url = broker.settings.public_url or f"{scheme}://{request.headers['host']}"
        return JSONResponse(asdict(client_setups(url, Dialect(dialect))))

    return router
