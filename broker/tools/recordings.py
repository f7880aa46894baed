"""Questions about a recorded run, which may have ended long ago."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy import select

from broker.errors import InvalidRequest, NotFound
from broker.recording.archive import Label
from broker.recording.diff import diff
from broker.recording.finding import calls_of, find_call, find_function
from broker.recording.history import history
from broker.recording.lines import call_lines
from broker.recording.model import Call as RecordedCall
from broker.recording.model import Recording, walk
from broker.recording.origin import origin
from broker.recording.rows import Row, note, size_of, without_values
from broker.recording.tree import call_tree, list_calls
from broker.recording.unwatched import partly_watched
from broker.recording.values import values_in
from broker.replies import RecordingPage, RecordingSummary, Status
from broker.store.schema import sessions as stored
from broker.tools.call import Call
from broker.tools.requests import QueryRecording

# Left in a reply for its heading and its notes.
_MARGIN_BYTES = 1000
_MOST_LISTED = 10


async def query_recording(call: Call, request: QueryRecording) -> RecordingPage:
    library, settings = call.broker.facilities.recordings, call.broker.settings
    labels = await readable(call)
    label = await _find(call, labels, request.session)
    view, request = _view(request), _with_number(request)
    other = _find_other(labels, label, request.other) if view == "diff" else None
    state = await _enter(call, label)
    _record(call, label, view, request, other)
    recording = await library.open(label)
    room = settings.max_reply_bytes - min(_MARGIN_BYTES, settings.max_reply_bytes // 3)
    with _with_notes_on_absence(recording):
        if request.function and not request.view and view == "calls" and recording.calls:
            # A function that was called once is shown line by line, which saves a second query.
            view = "call" if find_function(recording, request.function).calls == 1 else view
        answer: Callable[[], list[Row]] = partial(_answer, recording, view, request, room)
        if other:
            answer = partial(_compare, recording, await library.open(other), str(other), request, room)
        rows = await asyncio.to_thread(answer) if recording.calls else [note("it is empty")]
    # Strict mode allows a history's values, since the caller asked for that variable by name.
    rows = without_values(rows) if call.caller.is_strict and view != "history" else rows
    summary = RecordingSummary.of(label, recording, rows)
    return RecordingPage(session=label.session, state=state, view=view, recording=summary)


async def open_recording(call: Call, request: QueryRecording, view: str) -> tuple[Label, Recording]:
    """Finds and opens a recording, and audits the read, for a view that another module builds."""
    label = await _find(call, await readable(call), request.session)
    await _enter(call, label)
    _record(call, label, view, request, None)
    return label, await call.broker.facilities.recordings.open(label)


@contextmanager
def _with_notes_on_absence(recording: Recording) -> Iterator[None]:
    """Adds the recording's notes to a NotFound, since what was not recorded may still have happened."""
    try:
        yield
    except NotFound as absence:
        if not recording.notes:
            raise
        raise NotFound(f"{absence} Not all of the run was watched: {'; '.join(recording.notes)}.") from None


def _record(call: Call, label: Label, view: str, request: QueryRecording, other: Label | None) -> None:
    asked = {name: given for name in ("function", "call", "variable") if (given := getattr(request, name))}
    asked |= {"other": str(other)} if other else {}
    trail = call.trail(label.session)
    trail.note(call.caller, "query_recording", "ok", recording=label.number, view=view, **asked)


def _view(request: QueryRecording) -> str:
    implied = {"history": request.variable, "origin": request.value, "diff": request.other}
    view: str | None = request.view
    view = view or next((name for name, given in implied.items() if given is not None), None)
    for name, argument in (("history", "variable"), ("origin", "value")):
        if view == name and not (implied[name] or "").strip():
            raise InvalidRequest(f"The view `{name}` needs `{argument}`.")
    return view or ("call" if request.call or "#" in (request.function or "") else "calls")


def _with_number(request: QueryRecording) -> QueryRecording:
    """Splits a `function` such as `total#2`, as replies write it, into a name and a call number."""
    found = re.fullmatch(r"(.+)#(-?\d{1,15})", (request.function or "").strip())
    return request.model_copy(update={"function": found[1], "call": int(found[2])}) if found else request


def _answer(recording: Recording, view: str, request: QueryRecording, room: int) -> list[Row]:
    function = find_function(recording, request.function) if request.function else None
    one = find_call(recording, function, request.call) if view == "call" or request.call else None
    if view == "call":
        assert one
        remarks = [note(unwatched)] if (unwatched := partly_watched(values_in([one]))) else []
        return call_lines(recording, one, request.start, room - size_of(remarks)) + remarks
    if view == "calls":
        if function and not one:
            return list_calls(calls_of(recording, function), request.start, room)
        if request.start is None:
            return call_tree(recording, one, room)
        return list_calls(one.callees if one else recording.roots, request.start, room)
    calls = [one] if one else calls_of(recording, function) if function else recording.calls
    if view == "history":
        return history(recording, calls, request.variable or "", request.start, room)
    if function:
        calls = list(dict.fromkeys(walk(call for call in calls if one or not _is_recursive(call))))
    return origin(recording, calls, request.value or "", request.start, room)


def _is_recursive(call: RecordedCall) -> bool:
    return call.parent is not None and call.parent.function is call.function


def _compare(ours: Recording, theirs: Recording, other: str, request: QueryRecording, room: int) -> list[Row]:
    tops = (
        (chosen_call(ours, request), chosen_call(theirs, request))
        if request.function or request.call
        else None
    )
    return diff(ours, theirs, tops, other, request.start, room)


def chosen_call(recording: Recording, request: QueryRecording) -> RecordedCall:
    if not recording.calls:
        raise NotFound("This recording is empty: nothing that ran matched `record`.")
    function = find_function(recording, request.function) if request.function else None
    return find_call(recording, function, request.call)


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
