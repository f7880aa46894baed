"""What each session and each recording ran, for as long as the audit log keeps that."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from broker.audit.chain import detail_of
from broker.store.schema import audit

_LONGEST = 1000
_IS_START = (audit.c.action == "start") & (audit.c.outcome == "sent")
# An explanation keeps its runs' recordings after it has made them all, so those records name their programs.
_IS_KEPT = audit.c.action == "store_recording"


class Recorded(NamedTuple):
    program: str | None
    # The verdict of its explanation, if it has one.
    verdict: str | None


def programs(connection: Connection, ids: Collection[str]) -> dict[str, str]:
    """What each session last ran, or what it explained."""
    names_one = (_IS_START | _IS_KEPT) & audit.c.expression.is_not(None) & audit.c.session.in_(ids)
    latest = select(func.max(audit.c.seq)).where(names_one).group_by(audit.c.session)
    rows = connection.execute(select(audit.c.session, audit.c.expression).where(audit.c.seq.in_(latest)))
    return {row.session: row.expression[:_LONGEST] for row in rows}


def recorded(connection: Connection, ids: Collection[str]) -> dict[tuple[str, int], Recorded]:
    """By session and number, for the recordings that are stored."""
    query = select(audit).where(_IS_START | _IS_KEPT, audit.c.session.in_(ids)).order_by(audit.c.seq)
    started: dict[str, str | None] = {}
    found = {}
    for row in connection.execute(query):
        program = row.expression and row.expression[:_LONGEST]
        if row.action == "start":
            started[row.session] = program
        else:
            detail = detail_of(row.detail)
            about = Recorded(program or started.get(row.session), detail.get("explained"))
            found[row.session, detail.get("recording", 0)] = about
    return found
