"""Attaching to what is already running, and to core files."""

import asyncio
from dataclasses import replace

from broker import languages
from broker.errors import InvalidRequest, WrongState
from broker.provisioning.attachment import Attachment, Kind
from broker.provisioning.launch import Launch
from broker.replies import Report
from broker.session.attach.permissions import identity_of, permit
from broker.session.attach.session import AttachedSession
from broker.tools import requests, saved_breakpoints, starting
from broker.tools.call import Call


async def attach(call: Call, request: requests.Attach) -> Report:
    return await attach_with(call, request, None)


async def attach_with(call: Call, request: requests.Attach, saved_list: str | None) -> Report:
    wanted, broker = _attachment(request), call.broker
    near = [request.core_file or "", call.client.folder or ""]
    workspace = await asyncio.to_thread(
        broker.catalog.find, call.caller, request.workspace or None, None, near
    )
    language = languages.named(request.language) if request.language else None
    allowed = await permit(broker.facilities, workspace.name, wanted)
    wanted = replace(wanted, identity=identity_of(allowed))
    _require_free(call, wanted)
    # A service's own errors must not freeze it.
    await starting.open_session(
        call, Launch(workspace, language=language, exceptions="none", attachment=wanted)
    )
    session = call.session
    assert isinstance(session, AttachedSession)
    if saved_list is not None:
        await saved_breakpoints.follow(call, saved_list)
    session.start([point.spec() for point in request.breakpoints])
    await session.attached(call.seconds(None, broker.settings.wait_seconds))
    report = await call.wait_and_report(0, has_moved=False)
    if session.run.status == "failed":  # an attached session cannot be restarted
        await broker.sessions.end(session, call.caller.name, "it could not attach")
        raise session.rejection or WrongState(f"Could not attach to {wanted}: {session.run.detail}")
    return report


def _attachment(request: requests.Attach) -> Attachment:
    kinds: tuple[Kind, ...] = ("address", "container", "pod", "core_file")
    given = [(kind, name) for kind in kinds if (name := (getattr(request, kind) or "").strip())]
    if not given and request.pid:
        given = [("pid", str(request.pid))]
    if len(given) != 1:
        raise InvalidRequest(
            "Give exactly one of `address`, `container`, `pod` and `core_file`, or a `pid` alone."
        )
    ((kind, name),) = given
    if not f"{name}{request.program}".isprintable():
        raise InvalidRequest(f"`{kind}` and `program` cannot hold a control character.")
    if request.pid and kind in ("address", "core_file"):
        raise InvalidRequest(
            f"`pid` chooses a process in a `container` or `pod`. Leave it out with `{kind}`."
        )
    if kind == "core_file" and not request.program:
        raise InvalidRequest(
            "A `core_file` needs its `program`: the executable, in the workspace, that left it."
        )
    if kind == "core_file" and request.breakpoints:
        raise InvalidRequest("A core file cannot run, so it takes no `breakpoints`.")
    return Attachment(kind, name, request.pid, request.program or None)


def _require_free(call: Call, wanted: Attachment) -> None:
    """Allows one session for each program, since a second's detach message would break the first."""
    for session in call.broker.sessions.all() if wanted.kind != "core_file" else ():
        other = session.run.launch.attachment
        if other and other.overlaps(wanted) and not session.run.is_over:
            is_mine = session.owner.name == call.caller.name
            raise WrongState(
                f"{session.id} is already attached to {wanted}. Use it, or call stop_debugging."
                if is_mine
                else f"Another user is attached to {wanted}. Ask them to share their session, or try later."
            )
