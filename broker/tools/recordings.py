"""Questions about a recorded run, which may have ended long ago."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from broker.errors import InvalidRequest, NotFound
from broker.recording.archive import Label
from broker.recording.jobs import Ask, Question
from broker.recording.rows import without_values
from broker.replies import RecordingPage, RecordingSummary, Status
from broker.store.schema import sessions as stored
from broker.tools.call import Call
from broker.tools.requests import OfRecording, QueryRecording

# Left in a reply for its heading and its notes.
_MARGIN_BYTES = 1000
_MOST_LISTED = 10
_AUDITED = {"function", "call", "variable", "file", "at", "step", "move"}
_NUMBERED = re.compile(r"(.+)#(-?\d{1,15})")


async def query_recording(call: Call, request: QueryRecording) -> RecordingPage:
    library, settings = call.broker.facilities.recordings, call.broker.settings
    labels = await readable(call)
    label = await _find(call, labels, request.session)
    view, request = _view(request), _with_number(request)
    other = _find_other(labels, label, request.other) if view == "diff" else None
    state = await _enter(call, label)
    _record(call, label, view, request, other)
    room = settings.max_reply_bytes - min(_MARGIN_BYTES, settings.max_reply_bytes // 3)
    question = replace(question_of(request, view), room=room, other=str(other) if other else None)
    async with AsyncExitStack() as files:
        ours = await files.enter_async_context(library.open(label))
        theirs = await files.enter_async_context(library.open(other)) if other else None
        answer = await library.workers.run(Ask(ours, question, theirs))
    # Strict mode allows a history's values, since the caller asked for that variable by name.
    if call.caller.is_strict and view != "history":
        answer = replace(answer, rows=tuple(without_values(answer.rows)))
    summary = RecordingSummary.of(label, answer)
    return RecordingPage(session=label.session, state=state, view=answer.view, recording=summary)


@asynccontextmanager
async def open_recording(call: Call, request: OfRecording, view: str) -> AsyncIterator[tuple[Label, Path]]:
    """Finds and opens a recording, and audits the read, for a view that another module builds."""
    label = await _find(call, await readable(call), request.session)
    await _enter(call, label)
    _record(call, label, view, request, None)
    async with call.broker.facilities.recordings.open_to_browse(label) as file:
        yield label, file


def question_of(request: QueryRecording, view: str) -> Question:
    given = {name: getattr(request, name) for name in ("function", "call", "variable", "start")}
    return Question(view, is_implied=not request.view, value=(request.value or "").strip() or None, **given)


def _record(call: Call, label: Label, view: str, request: OfRecording, other: Label | None) -> None:
    asked = request.model_dump(include=_AUDITED, exclude_defaults=True)
    asked |= {"other": str(other)} if other else {}
    trail = call.trail(label.session)
    trail.note(call.caller, "query_recording", "ok", recording=label.number, view=view, **asked)


def _view(request: QueryRecording) -> str:
    implied = {"history": request.variable, "origin": request.value, "diff": request.other}
    view: str | None = request.view
    view = view or next((name for name, given in implied.items() if given is not None), None)
    if view == "history" and not (request.variable or "").strip():
        raise InvalidRequest("The view `history` needs `variable`.")
    if view == "origin" and request.value is not None and not request.value.strip():
        raise InvalidRequest(
            "The view `origin` needs `value`, `variable`, or neither for a failure's values."
        )
    return view or (
        "call" if request.call or _NUMBERED.fullmatch((request.function or "").strip()) else "calls"
    )


def _with_number(request: QueryRecording) -> QueryRecording:
    """Splits a `function` such as `total#2`, as replies write it, into a name and a call number."""
    found = _NUMBERED.fullmatch((request.function or "").strip())
    return request.model_copy(update={"function": found[1], "call": int(found[2])}) if found else request


async def readable(call: Call) -> list[Label]:
    """Lists the recordings of open sessions shared with the caller, then their own in allowed workspaces."""
    library, shared = call.broker.facilities.recordings, call.broker.sessions.shared_with(call.caller)
    theirs = [
        label for one in shared for label in await library.of(one.owner.name) if label.session == one.id
    ]
    own = await library.of(call.caller.name)
    if call.caller.workspaces is not None:  # an earlier token of this name may have had more access
        places = await asyncio.to_thread(workspaces_of, call, own)
        own = [label for label in own if call.caller.may_use(places.get(label.session, ""))]
    return [*theirs, *own]


def workspaces_of(call: Call, labels: list[Label]) -> dict[str, str]:
    """Maps each session's id to its workspace. Does blocking I/O."""
    query = select(*stored.c["id", "workspace"]).where(stored.c.id.in_({label.session for label in labels}))
    with call.broker.installation.database.querying() as connection:
        return {row.id: row.workspace for row in connection.execute(query)}


async def _enter(call: Call, label: Label) -> Status:
    sessions = [*call.broker.sessions.of(call.caller), *call.broker.sessions.shared_with(call.caller)]
    session = next((session for session in sessions if session.id == label.session), None)
    if session is None:
        await call.broker.facilities.recordings.settled(label)
        return "exited"
    call.enter(session)
    await session.run.recorded()
    return session.run.status


async def _find(call: Call, labels: list[Label], given: str | None) -> Label:
    """Another user's recording gets the same error as one that never existed."""
    if given:
        return _named(labels, given)
    recorded = {label.session for label in labels}
    open_ones = [session.id for session in call.broker.sessions.of(call.caller) if session.id in recorded]
    if len(open_ones) > 1:
        raise InvalidRequest(f"Say which `session`: {', '.join(open_ones[:_MOST_LISTED])}.")
    if not labels:
        raise NotFound('You have no recording. Call start_debugging or restart_debugging with record=["*"].')
    return _named(labels, open_ones[0]) if open_ones else labels[-1]


def _named(labels: list[Label], given: str) -> Label:
    if found := [label for label in labels if given in (label.session, str(label))]:
        return found[-1]
    latest = ", ".join(map(str, labels[::-1][:_MOST_LISTED]))
    raise NotFound(
        f"There is no recording of {given[:40]}: it had no `record`, or that has expired. "
        + (f"Yours: {latest}." if labels else 'Call restart_debugging with record=["*"].')
    )


def _find_other(labels: list[Label], label: Label, given: str | None) -> Label:
    if given and given not in ("previous", label.session):
        return _named(labels, f"{label.session}:{given}" if given.isdecimal() else given)
    earlier = [other for other in labels if other.session == label.session and other.number < label.number]
    if not earlier:
        others = ", ".join(str(other) for other in labels[::-1][:_MOST_LISTED] if other != label)
        raise InvalidRequest(
            f"{label} is its session's first recording. "
            + (f"Give `other`: one of {others}." if others else "Record another run to compare it with.")
        )
    return earlier[-1]
