"""Paged views of a recording for a person. Agents use `tools/recordings.py`, which fills one reply."""

import asyncio
from dataclasses import dataclass, replace

from sqlalchemy import select

from broker.recording.archive import Label
from broker.recording.jobs import Branches, ListBranches, ListStatements, Statements
from broker.recording.rows import Row, without_values
from broker.replies import RecordingPage
from broker.store.schema import recordings as stored
from broker.tools import recordings
from broker.tools.call import Call
from broker.tools.programs import Recorded, programs, recorded
from broker.tools.requests import QueryRecording


@dataclass(frozen=True)
class Listed:
    id: str
    session: str
    workspace: str
    program: str | None
    # The verdict of its explanation, if it has one.
    verdict: str | None
    # The owner's name, if the recording is from a session that another user shared.
    owner: str | None
    # Both are None while the recording is in progress.
    created: str | None
    bytes: int | None


@dataclass(frozen=True)
class RecordingList:
    # The newest first.
    recordings: tuple[Listed, ...]


async def look_at_recordings(call: Call, _: QueryRecording) -> RecordingList:
    """The request's `session` only selects the replica to ask."""
    labels = await recordings.readable(call)
    ids = {label.session for label in labels}

    def read() -> RecordingList:
        with call.broker.installation.database.reading() as connection:
            rows = connection.execute(select(stored).where(stored.c.session.in_(ids), stored.c.bytes > 0))
            kept = {(row.session, row.number): (row.created, row.bytes) for row in rows}
            ran = recorded(connection, ids)
            running = programs(connection, {one.session for one in labels if _key(one) not in kept})
        workspaces = recordings.workspaces_of(call, labels)
        listed = [
            Listed(
                str(label),
                label.session,
                workspaces.get(label.session, ""),
                *ran.get(
                    _key(label), Recorded(None if _key(label) in kept else running.get(label.session), None)
                ),
                None if label.owner == call.caller.name else label.owner,
                *kept.get(_key(label), (None, None)),
            )
            for label in labels
        ]
        return RecordingList(tuple(sorted(listed, key=lambda item: item.created or "~", reverse=True)))

    return await asyncio.to_thread(read)


async def look_at_calls(call: Call, request: QueryRecording) -> Branches:
    async with recordings.open_recording(call, request, "calls") as (label, file):
        job = ListBranches(file, str(label), recordings.question_of(request, "calls"))
        page = await call.broker.facilities.recordings.workers.run(job)
    return replace(page, branches=tuple(replace(one, row=_shown(call, one.row)) for one in page.branches))


async def look_at_lines(call: Call, request: QueryRecording) -> Statements:
    async with recordings.open_recording(call, request, "call") as (_, file):
        job = ListStatements(file, recordings.question_of(request, "call"))
        page = await call.broker.facilities.recordings.workers.run(job)
    statements = tuple(
        replace(one, row=_shown(call, one.row), callees=tuple(_shown(call, row) for row in one.callees))
        for one in page.statements
    )
    return replace(page, heading=_shown(call, page.heading), statements=statements)


async def look_at_recording(call: Call, request: QueryRecording) -> RecordingPage:
    return await recordings.query_recording(call, request)


def _key(label: Label) -> tuple[str, int]:
    return label.session, label.number


def _shown(call: Call, row: Row) -> Row:
    return without_values([row])[0] if call.caller.is_strict else row
