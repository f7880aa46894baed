"""The console's data routes. They are dispatched like any tool call."""

import asyncio
from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from broker.api.console import access
from broker.api.console.connecting import client_setups
from broker.api.console.highlighting import Highlighter
from broker.api.guard import caller_of
from broker.api.peers import Peers
from broker.api.rest import arguments_of
from broker.api.wording import for_people
from broker.clients.choices import Dialect
from broker.errors import BrokerError, InvalidRequest, NotFound
from broker.recording.jobs import Answer, Statements
from broker.recording.rows import Row
from broker.replies import RecordingPage, SessionList, SourcePage
from broker.serialising import Json
from broker.service.broker import Broker
from broker.session.session import CONSOLE
from broker.tools.call import Call
from broker.tools.console import CONSOLE_TOOLS
from broker.tools.ended import ended_session
from broker.tools.routing import begin_call
from broker.tools.walking import RecordedSource
from broker.tools.watching import SessionView

_VIEW_SECONDS = 1


def console_routes(broker: Broker) -> APIRouter:
    router = APIRouter(prefix=access.API, include_in_schema=False)
    highlighter, peers = Highlighter(), Peers(broker.settings)

    async def call_tool(request: Request, name: str, arguments: object) -> Any:
        call = Call(broker, caller_of(request), CONSOLE)
        try:
            return _reworded(await asyncio.shield(begin_call(call, name, arguments, CONSOLE_TOOLS)))
        except BrokerError as error:
            error.args = (for_people(str(error)),)
            raise

    async def view_of(request: Request, session: str) -> Json | None:
        """Return None if the session is slow to answer, so that it does not hold up the list."""
        try:
            async with asyncio.timeout(_VIEW_SECONDS):
                return asdict(await call_tool(request, "watch", {"session": session}))
        except (TimeoutError, BrokerError):
            return None

    @router.get("/sessions")
    async def list_sessions(request: Request) -> JSONResponse:
        found: SessionList = await call_tool(request, "list_sessions", {})
        views = await asyncio.gather(*(view_of(request, session.session) for session in found.sessions))
        listed = [{**asdict(one), "picture": seen} for one, seen in zip(found.sessions, views, strict=True)]
        return JSONResponse({"sessions": listed})

    @router.get("/sessions/{session}")
    async def get_session(session: str, request: Request) -> JSONResponse:
        found: SessionList = await call_tool(request, "list_sessions", {})
        if live := next((candidate for candidate in found.sessions if candidate.session == session), None):
            return JSONResponse({"live": asdict(live)})
        call = Call(broker, caller_of(request))
        if session.isprintable() and (ended := await ended_session(call, session)):
            return JSONResponse({"ended": asdict(ended)})
        raise NotFound("There is no such session of yours, and none is shared with you.")

    @router.post("/look/{name}")
    async def look(name: str, request: Request) -> JSONResponse:
        if name not in CONSOLE_TOOLS or not CONSOLE_TOOLS[name].is_onlooking:
            raise NotFound("The console has no such view. Reload the page.")
        result = await call_tool(request, name, await arguments_of(request))
        # Highlighting follows masking, so that a secret split across tokens is still masked.
        tokens = None
        if isinstance(result, SourcePage | RecordedSource):
            tokens = await highlighter.lines(result.file, [[line.code for line in result.lines]])
        elif isinstance(result, Statements):
            pieces = [[statement.row.code or ""] for statement in result.statements]
            tokens = await highlighter.lines(result.heading.file or "", pieces)
        return JSONResponse(asdict(result) | ({} if tokens is None else {"tokens": tokens}))

    @router.post("/explanations", status_code=201)
    async def explain(request: Request) -> Json:
        return asdict(await call_tool(request, "explain_failure", await arguments_of(request)))

    @router.delete("/explanations/{session}", status_code=204)
    async def stop_explaining(session: str, request: Request) -> None:
        await call_tool(request, "stop_debugging", {"session": session})

    @router.get("/clients")
    async def list_clients(request: Request, dialect: str = Dialect.NATIVE) -> JSONResponse:
        if dialect not in list(Dialect):
            raise InvalidRequest(f"The dialects are {', '.join(Dialect)}.")
        scheme = "https" if peers.is_secure(request.scope, request.headers) else "http"
        url = broker.settings.public_url or f"{scheme}://{request.headers['host']}"
        return JSONResponse(asdict(client_setups(url, Dialect(dialect))))

    return router


def _reworded(result: Any) -> Any:
    def notes(rows: tuple[Row, ...]) -> tuple[Row, ...]:
        """A note with a moment quotes the program's code."""
        return tuple(
            replace(row, note=for_people(row.note)) if row.note and row.at is None else row for row in rows
        )

    match result:
        case SessionView(detail=str(detail)):
            return replace(result, detail=for_people(detail))
        case Answer():
            return replace(result, rows=notes(result.rows))
        case RecordingPage(recording=summary):
            return replace(result, recording=replace(summary, rows=notes(summary.rows)))
    return result
