"""Setting, removing and listing breakpoints."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress

from broker.adapters.failures import AdapterGone
from broker.errors import InvalidRequest
from broker.replies import BreakpointList
from broker.session.breakpoint_notes import note_breakpoints
from broker.tools import requests
from broker.tools.call import Call


async def set_breakpoints(call: Call, request: requests.SetBreakpoints) -> BreakpointList:
    session = call.session
    sources = await call.sources()
    call.broker.facilities.audit.require_room()
    # A guest's conditions are audited now, since the broker may later evaluate them in the owner's name.
    code = "\n".join(request.code()) if call.caller.name != session.owner.name else ""
    async with session.trail.attempt(call.caller, "set_breakpoints", code) if code else nullcontext():
        specs = [point.spec() for point in request.breakpoints]
        ids, groups, notes = await session.breakpoints.put(specs, sources)
    note_breakpoints(session.trail, call.caller, "set_breakpoints", _listing(call, only=ids).breakpoints)
    await session.run.send_breakpoints(call.caller, groups)
    if session.run.is_over:
        notes.append("they take effect at restart_debugging")
    listing = _listing(call, only=ids, notes=notes)
    call.did_to_breakpoints("set", listing.breakpoints)
    return listing


async def remove_breakpoints(call: Call, request: requests.RemoveBreakpoints) -> BreakpointList:
    if bool(request.ids) == request.all:
        raise InvalidRequest("Give either `ids` or `all`.")
    call.broker.facilities.audit.require_room()
    going = _listing(call, only=request.ids or None).breakpoints
    groups = call.session.breakpoints.remove(None if request.all else request.ids)
    call.did_to_breakpoints("removed", going)
    if request.all:
        call.session.trail.note(call.caller, "remove_breakpoints", "ok", ids="all")
    else:
        note_breakpoints(call.session.trail, call.caller, "remove_breakpoints", going)
    await call.session.run.send_breakpoints(call.caller, groups)
    return _listing(call)


async def list_breakpoints(call: Call, _: requests.SessionRequest) -> BreakpointList:
    for target in call.session.run.targets:
        with suppress(AdapterGone):
            await target.refresh_counts(call.caller)
    return _listing(call, run_is_over=call.session.run.exit is not None)


def _listing(
    call: Call, only: Collection[str] | None = None, notes: Sequence[str] = (), run_is_over: bool = False
) -> BreakpointList:
    views = call.session.breakpoints.views(run_is_over=run_is_over)
    shown = tuple(view for view in views if only is None or view.id in only)
    return BreakpointList(**call.heading, breakpoints=shown, notes=tuple(notes))
