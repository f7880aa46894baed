"""For callers that never name a session: the one that their client started last is the current one."""

import asyncio
from dataclasses import replace

from broker.errors import NotFound
from broker.provisioning.launch import Launch
from broker.replies import Report
from broker.session.session import Session
from broker.tools import attaching, execution, requests, saved_breakpoints, starting
from broker.tools.call import Call
from broker.workspaces.catalog import Ambiguous
from broker.workspaces.snapshot import Workspace


def sessions(call: Call) -> list[Session]:
    """Oldest first."""
    return [session for session in call.broker.sessions.of(call.caller) if session.client == call.client]


async def enter(call: Call, among: list[Session] | None = None, *, stop_seconds: float = 0) -> None:
    """Enters the newest session, and waits for it to start, since these callers have no wait tool."""
    candidates = sessions(call) if among is None else among
    if not candidates:
        raise NotFound("There is no debug session. Call start_debugging.")
    call.enter(candidates[-1])
    await call.session.recovered()
    if call.session.run.status == "starting":
        await call.session.wait(call.seconds(None, call.broker.settings.wait_seconds), unless_idle=True)
    if stop_seconds:
        await call.session.wait(call.seconds(None, stop_seconds))


async def workspace(call: Call, *paths: str) -> Workspace:
    """Returns the workspace of the first path that identifies one, or else the caller's current one."""
    catalog, user = call.broker.catalog, call.caller
    try:
        return await asyncio.to_thread(catalog.find, user, None, None, [*paths, call.client.folder or ""])
    except Ambiguous:
        offered = await asyncio.to_thread(catalog.all, user)
    named = [name for path in paths if (name := path.partition("/")[0]) in offered]
    if named:
        return offered[named[0]]
    if (mine := sessions(call)) and not any(path.startswith("/") for path in paths):
        return mine[-1].run.launch.workspace
    raise NotFound(
        f"Cannot tell which workspace {paths[0][:300]} is in. For a new one, run `debug-broker sync` in it; "
        f"or give a full path within one of: {', '.join(sorted(offered)[:30])}."
    )


async def launch(call: Call, request: requests.Start, saved_list: str = "", *, alone: bool = True) -> Report:
    """Starts with the saved breakpoints. Ends the client's sessions of this program, or all if `alone`."""
    asked = await asyncio.to_thread(starting.launch_of, call, request)
    asked = replace(asked, may_be_tests=not asked.configuration)
    earlier = [session for session in sessions(call) if alone or _is_same_program(session.run.launch, asked)]
    await starting.open_session(call, asked)
    await saved_breakpoints.follow(call, saved_list)
    report = await starting.first_run(call, request)
    await _end(call, earlier)
    return report


async def attach(call: Call, request: requests.Attach, saved_list: str | None) -> Report:
    """Attaches, and ends the client's earlier sessions, which these callers could no longer reach."""
    earlier = sessions(call)
    report = await attaching.attach_with(call, request, saved_list)
    await _end(call, earlier)
    return report


async def resume(call: Call, request: requests.Resume) -> Report:
    """These callers also use `continue` to wait, so it must not skip a stop that they have not seen."""
    stop = call.session.run.stop
    if request.action == "continue" and stop and not stop.is_seen:
        report = await call.wait_and_report(0, has_moved=False)
        return replace(report, notes=(*report.notes, "it had just stopped here, so it was not resumed"))
    return await execution.resume(call, request)


async def in_view(call: Call) -> saved_breakpoints.Choice:
    """Filters out other projects' saved breakpoints, if the agent has said which folder it works in."""
    names = {session.run.launch.workspace.name for session in sessions(call)}
    own = await asyncio.to_thread(call.broker.catalog.holding, call.caller, call.client.folder or "")
    return lambda entry: not entry.list and (own is None or entry.workspace in {own.name, *names})


async def _end(call: Call, earlier: list[Session]) -> None:
    for session in earlier:
        await call.broker.sessions.end(session, call.caller.name, f"{call.session.id} took its place")


def _is_same_program(one: Launch, other: Launch) -> bool:
    return (one.workspace.name, one.target) == (other.workspace.name, other.target)
