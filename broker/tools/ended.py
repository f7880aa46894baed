"""Sessions that have ended, for their owners and for those who were still their guests."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import Row, select

from broker.masking import masked
from broker.redaction.redactor import Redactor
from broker.store.schema import sessions
from broker.tools.call import Call
from broker.tools.programs import programs
from broker.tools.requests import Request, Text
from broker.tools.timeline import Timeline, read_timeline

_PAGE = 20
# Guests are sealed, so the database cannot pick one user's. A page looks at this many sessions at most.
_MOST_READ = 1000
_CLOSING_LOOK_SECONDS = 0.1
_MOST_CLOSING_LOOKS = 100


class LookAtEnded(Request):
    # The `next` of the page before.
    before: Text | None = None


@dataclass(frozen=True)
class Ended:
    session: str
    program: str | None
    workspace: str
    # The owner's name, if the session was another user's.
    owner: str | None
    time: str
    reason: str | None
    timeline: Timeline | None = None


@dataclass(frozen=True)
class EndedList:
    # The last to end first.
    sessions: tuple[Ended, ...]
    next: str | None


async def look_at_ended(call: Call, request: LookAtEnded) -> EndedList:
    place = sessions.c.ended + sessions.c.id  # sessions that end together are not lost between two pages
    may_be_theirs = (sessions.c.owner == call.caller.name) | sessions.c.sealed.is_not(None)
    query = select(sessions).where(sessions.c.ended.is_not(None), may_be_theirs)
    if (before := request.before) and before.isprintable():
        query = query.where(place < before)

    def read() -> EndedList:
        with call.broker.installation.database.querying() as connection:
            latest = query.order_by(sessions.c.ended.desc(), sessions.c.id.desc()).limit(_MOST_READ)
            rows = connection.execute(latest).all()
            page = list(islice((row for row in rows if _may_see(call, row)), _PAGE + 1))
            ran = programs(connection, [row.id for row in page])
        last = page[_PAGE - 1] if len(page) > _PAGE else rows[-1] if len(rows) == _MOST_READ else None
        listed = tuple(_ended(call, row, ran.get(row.id)) for row in page[:_PAGE])
        return EndedList(listed, None if last is None else last.ended + last.id)

    return await asyncio.to_thread(read)


async def ended_session(call: Call, session: str) -> Ended | None:
    database = call.broker.installation.database

    def find() -> Row[Any] | None:
        with database.querying() as connection:
            row = connection.execute(select(sessions).where(sessions.c.id == session)).first()
        return row if row is not None and _may_see(call, row) else None

    def read(row: Row[Any]) -> Ended:
        with database.querying() as connection:
            program = programs(connection, [session]).get(session)
        return _ended(call, row, program, read_timeline(database, session, {row.owner, *_guests(call, row)}))

    # A session stops being listed a moment before its row says that it has ended.
    for _ in range(_MOST_CLOSING_LOOKS):
        if (row := await asyncio.to_thread(find)) is None:
            break
        if row.ended:
            return masked(await asyncio.to_thread(read, row), Redactor())
        await asyncio.sleep(_CLOSING_LOOK_SECONDS)
    return None


def _may_see(call: Call, row: Row[Any]) -> bool:
    caller = call.caller
    return caller.may_use(row.workspace) and (row.owner == caller.name or caller.name in _guests(call, row))


def _guests(call: Call, row: Row[Any]) -> list[str]:
    with suppress(ValueError):
        if row.sealed:
            return list(call.broker.facilities.sealer.unseal(row.sealed, row.id)["guests"])
    return []


def _ended(call: Call, row: Row[Any], program: str | None, timeline: Timeline | None = None) -> Ended:
    owner = None if row.owner == call.caller.name else row.owner
    return Ended(row.id, program, row.workspace, owner, row.ended, row.end_reason, timeline)
