"""Finds audited actions that have no outcome because their broker died."""

from sqlalchemy import or_, select

from broker.audit.chain import Entry, detail_of
from broker.store.database import Database
from broker.store.schema import audit

# The announced actions that may have no expression.
_WITHOUT_CODE = ("input", "clone", "connect")


def unknown_outcomes(database: Database, session: str) -> list[Entry]:
    """Return an `unknown` outcome for each of the session's unfinished actions. This blocks."""
    is_relevant = or_(audit.c.expression.is_not(None), audit.c.action.in_([*_WITHOUT_CODE, "outcome"]))
    query = select(audit.c.seq, audit.c.user, audit.c.action, audit.c.outcome, audit.c.detail)
    query = query.where(audit.c.session == session, is_relevant).order_by(audit.c.seq)
    unfinished: dict[int, str | None] = {}
    with database.reading() as connection:
        for row in connection.execute(query.execution_options(yield_per=1000)):
            if row.action == "outcome":
                unfinished.pop(detail_of(row.detail).get("of", 0), None)
            elif row.outcome == "sent":
                unfinished[row.seq] = row.user
    why = "the broker was lost before it recorded one"
    return [
        Entry(user, session, "outcome", "unknown", detail={"of": seq, "why": why})
        for seq, user in unfinished.items()
    ]
