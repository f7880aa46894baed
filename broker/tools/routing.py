"""Takes a call to the replica that holds its session. It is forwarded once, or the session is taken over."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, get_args

import structlog

from broker import errors
from broker.auth.identity import Caller
from broker.cluster import forwarding
from broker.errors import BrokerError, Unavailable
from broker.replies import SessionList, SessionSummary
from broker.serialising import Json, adapter, load
from broker.service.broker import Broker
from broker.session.registry import NoSession, summary
from broker.session.session import Client
from broker.store.sessions import HeldElsewhere, Lease
from broker.tools import dispatch
from broker.tools.call import Call
from broker.tools.registry import TOOLS, Tool, Tools

# These retries last long enough for a replica that is stopping to release its sessions.
_MOST_TRIES = 40
_RETRY_SECONDS = 0.25
_PROGRESS_SECONDS = 1
_ERRORS = {"HeldElsewhere": HeldElsewhere, "NoSession": NoSession, **vars(errors)}


def begin_call(call: Call, name: str, arguments: object, tools: Tools = TOOLS) -> asyncio.Task[Any]:
    if call.broker.installation.database.is_shared and name in tools and isinstance(arguments, dict):
        return call.broker.calls.spawn(_route(call, tools, tools[name], arguments))
    return dispatch.begin_call(call, name, arguments, tools)


@asynccontextmanager
async def serving_replicas(broker: Broker, dialects: Mapping[str | None, Tools]) -> AsyncIterator[None]:
    async def answer(question: Json, tell: forwarding.SendProgress) -> Json:
        structlog.contextvars.bind_contextvars(**question["logged"])
        caller = load(Caller, question["caller"])
        if "tool" not in question:
            return {
                "shared": [vars(summary(session, caller)) for session in broker.sessions.shared_with(caller)]
            }
        call = Call(broker, caller, load(Client, question["client"]))
        try:
            broker.sessions.require_serving()
            if await _lease_elsewhere(call, question["named"]):
                raise HeldElsewhere("The session has moved to another replica. Call again.")
            tools = dialects[call.client.dialect]
            task = dispatch.begin_call(call, question["tool"], question["arguments"], tools)
            while not (await asyncio.wait([task], timeout=_PROGRESS_SECONDS))[0]:
                if not tell({"doing": call.doing}):
                    call.cancel()
            if task.cancelled():
                raise ConnectionAbortedError  # closes the connection with no answer
            kind: type = type(result := task.result())
            return {"kind": kind.__name__, "result": adapter(kind).dump_python(result, mode="json")}
        except BrokerError as error:
            more = {**vars(error), "code": error.code}
            return {"error": type(error).__name__, "message": str(error), "more": more}

    address = broker.settings.replica_address
    if address and broker.installation.database.is_shared:
        async with forwarding.answering(address, broker.facilities.sealer.within("replicas"), answer):
            yield
    else:
        yield


async def _route(call: Call, tools: Tools, tool: Tool, arguments: Json) -> Any:
    named = arguments.get("session")
    named = named.partition(":")[0][:32] if isinstance(named, str) and named.isprintable() else None
    try:
        result = await _run_where_held(call, tools, tool, arguments, named)
    except NoSession:
        if named:  # ask the caller's own replica, whose error does not reveal whether the session exists
            return await _run_where_held(call, tools, tool, arguments, None)
        if len(shared := await _shared_elsewhere(call)) != 1:
            raise
        return await _run_where_held(
            call, tools, tool, {**arguments, "session": shared[0].session}, shared[0].session
        )
    if isinstance(result, SessionList) and not any(arguments.values()):  # a filtered list is left as it is
        here = [summary(session, call.caller) for session in call.broker.sessions.shared_with(call.caller)]
        found = {
            session.session: session for session in (*result.sessions, *here, *await _shared_elsewhere(call))
        }
        return replace(result, sessions=tuple(found.values()))
    return result


async def _run_where_held(call: Call, tools: Tools, tool: Tool, arguments: Json, named: str | None) -> Any:
    leases = call.broker.leases
    for tries in range(1, _MOST_TRIES + 1):
        try:
            lease = await _lease_elsewhere(call, named)
            if lease is None:
                return await dispatch.begin_call(call, tool.name, arguments, tools)
            if holder := (await leases.others()).get(lease.replica or ""):
                with suppress(forwarding.Unreached, *([forwarding.Unanswered] if tool.read_only else [])):
                    return await _forward(call, holder.address, tool, arguments, named)
            await leases.take(lease.owner, lease.replica)
        except HeldElsewhere:
            if tries == _MOST_TRIES or call.broker.sessions.is_closing:
                raise
            await asyncio.sleep(_RETRY_SECONDS)
    raise Unavailable("The session keeps changing hands. Check that the replicas can reach each other.")


async def _lease_elsewhere(call: Call, named: str | None) -> Lease | None:
    """Returns the lease of the named session, or else of the caller's, if another replica holds it."""
    sessions, leases = call.broker.sessions, call.broker.leases
    if sessions.is_known(named) if named else sessions.of(call.caller):
        return None
    lease = await asyncio.to_thread(leases.records.lease, named) if named else None
    lease = lease or next(iter(await asyncio.to_thread(leases.records.leases, call.caller.name)), None)
    async with leases.taking:  # waits until any session being taken over is registered here
        return lease if lease and lease.replica != leases.records.replica else None


async def _forward(call: Call, address: str | None, tool: Tool, arguments: Json, named: str | None) -> Any:
    if address is None:
        raise Unavailable(
            "Another broker on this database has your sessions. Give each a BROKER_REPLICA_ADDRESS."
        )
    question = {"tool": tool.name, "arguments": arguments, "named": named, "client": vars(call.client)}
    answer = await _ask(call, address, question)
    if "error" in answer:
        kind = _ERRORS.get(answer["error"], BrokerError)
        error = kind.__new__(kind, answer["message"])
        vars(error).update(answer["more"])
        raise error
    kinds = {option.__name__: option for option in get_args(tool.result_type) or [tool.result_type]}
    return adapter(kinds[answer["kind"]]).validate_python(answer["result"])


async def _shared_elsewhere(call: Call) -> list[SessionSummary]:
    async def at(address: str) -> list[Json]:
        with suppress(Unavailable):
            return list((await _ask(call, address, {}))["shared"])
        return []

    others = (await call.broker.leases.others()).values()
    answers = await asyncio.gather(*(at(other.address) for other in others if other.address))
    return [load(SessionSummary, dumped) for answer in answers for dumped in answer]


async def _ask(call: Call, address: str, question: Json) -> Json:
    def on_progress(news: Json) -> None:
        call.doing_elsewhere = news["doing"]

    asked = {**question, "caller": vars(call.caller), "logged": structlog.contextvars.get_contextvars()}
    with call.cancellable():
        return await forwarding.ask(
            address, call.broker.facilities.sealer.within("replicas"), asked, on_progress
        )
