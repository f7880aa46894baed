"""Paged views of a recording for a person. Agents use `tools/recordings.py`, which fills one reply."""

import asyncio
from dataclasses import dataclass

from sqlalchemy import select

from broker.recording.lines import heading
from broker.recording.model import Call as RecordedCall
from broker.recording.model import Step
from broker.recording.rows import Row, bindings, call_row, without_values
from broker.replies import RecordingPage
from broker.store.schema import recordings as stored
from broker.tools import recordings
from broker.tools.call import Call
from broker.tools.requests import QueryRecording
from broker.tools.timeline import programs

_PAGE = 200
_MOST_CALLEES = 20
_LONGEST_VALUE = 2000


@dataclass(frozen=True)
class Listed:
    id: str
    session: str
    workspace: str
    program: str | None
    # The owner's name, if the recording is from a session that another user shared.
    owner: str | None
    # Both are None while the recording is in progress.
    created: str | None
    bytes: int | None


@dataclass(frozen=True)
class RecordingList:
    # The newest first.
    recordings: tuple[Listed, ...]


@dataclass(frozen=True)
class Branch:
    row: Row
    # The number of calls that it made, directly or indirectly.
    beneath: int


@dataclass(frozen=True)
class Branches:
    id: str
    lines: int
    calls: int
    notes: tuple[str, ...]
    branches: tuple[Branch, ...]
    start: int
    total: int


@dataclass(frozen=True)
class Ancestor:
    """One call on the way down to another, and its place among its caller's."""

    function: str
    call: int
    index: int


@dataclass(frozen=True)
class Statement:
    row: Row
    callees: tuple[Row, ...]
    total_callees: int
    follows_cut: bool


@dataclass(frozen=True)
class Statements:
    heading: Row
    path: tuple[Ancestor, ...]
    statements: tuple[Statement, ...]
    start: int
    total: int


async def look_at_recordings(call: Call, _: QueryRecording) -> RecordingList:
    """The request's `session` only selects the replica to ask."""
    labels = await recordings.readable(call)
    ids = {label.session for label in labels}

    def read() -> RecordingList:
        with call.broker.installation.database.reading() as connection:
            rows = connection.execute(select(stored).where(stored.c.session.in_(ids), stored.c.bytes > 0))
            kept = {(row.session, row.number): (row.created, row.bytes) for row in rows}
            ran = programs(connection, ids)
        workspaces = recordings.workspaces_of(call, labels)
        listed = [
            Listed(
                str(label),
                label.session,
                workspaces.get(label.session, ""),
                ran.get(label.session),
                None if label.owner == call.caller.name else label.owner,
                *kept.get((label.session, label.number), (None, None)),
            )
            for label in labels
        ]
        return RecordingList(tuple(sorted(listed, key=lambda item: item.created or "~", reverse=True)))

    return await asyncio.to_thread(read)


async def look_at_calls(call: Call, request: QueryRecording) -> Branches:
    """A page of the calls that one call made, or of those that have no caller."""
    label, recording = await recordings.open_recording(call, request, "calls")

    def read() -> Branches:
        calls = recordings.chosen_call(recording, request).callees if request.function else recording.roots
        start = request.start or 0
        page = tuple(Branch(_shown(call, call_row(one)), one.beneath) for one in calls[start : start + _PAGE])
        count = sum(function.calls for function in recording.functions)
        return Branches(str(label), recording.lines, count, tuple(recording.notes), page, start, len(calls))

    return await asyncio.to_thread(read)


async def look_at_lines(call: Call, request: QueryRecording) -> Statements:
    """A page of one call's statements. With no call named, the one that failed, or else the last."""
    _, recording = await recordings.open_recording(call, request, "call")

    def statement(one: RecordedCall, step: Step) -> Statement:
        changes = bindings(
            ((change.path, change.text) for change in step.changes), _LONGEST_VALUE, 4 * _LONGEST_VALUE
        )
        error = step.error and step.error[:_LONGEST_VALUE]
        row = Row("line", line=step.line, code=recording.code(one, step.line), values=changes, error=error)
        callees = tuple(_shown(call, call_row(callee)) for callee in step.callees[:_MOST_CALLEES])
        return Statement(_shown(call, row), callees, len(step.callees), step.follows_cut)

    def ancestor(one: RecordedCall) -> Ancestor:
        siblings = one.parent.callees if one.parent else recording.roots
        return Ancestor(one.function.label, one.number, siblings.index(one))

    def read() -> Statements:
        one, start = recordings.chosen_call(recording, request), request.start or 0
        path = tuple(map(ancestor, one.lineage()))
        page = tuple(statement(one, step) for step in one.steps[start : start + _PAGE])
        return Statements(_shown(call, heading(one)[0]), path, page, start, len(one.steps))

    return await asyncio.to_thread(read)


async def look_at_recording(call: Call, request: QueryRecording) -> RecordingPage:
    return await recordings.query_recording(call, request)


def _shown(call: Call, row: Row) -> Row:
    return without_values([row])[0] if call.caller.is_strict else row
