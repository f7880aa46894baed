"""Which sessions are open, which broker holds each, and why the others ended.

One broker holds all of a user's open sessions, so it alone can say which one they mean, and count them.
"""

from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from broker.errors import Unavailable
from broker.store.database import Database
from broker.store.schema import sessions, timestamp

_OPEN = sessions.c.ended.is_(None)


class HeldElsewhere(Unavailable):
    """The call did nothing, because another broker holds the session or is about to."""

    code = "held_elsewhere"


@dataclass(frozen=True)
class Lease:
    session: str
    owner: str
    replica: str | None
    # The epoch rises each time that another replica takes the session over.
    epoch: int
    sandbox: str | None


@dataclass(frozen=True)
class TakenSession:
    lease: Lease
    created: str
    # None if the session was opened by a release that did not save session state.
    sealed: str | None


class SessionRecords:
    def __init__(self, database: Database, replica: str) -> None:
        self.replica = replica
        self._database = database

    def open(self, session: str, owner: str, workspace: str, sealed: str) -> None:
        with self._database.writing() as connection:
            if any(lease.replica != self.replica for lease in _leases(connection, owner)):
                raise HeldElsewhere("Another replica has your other sessions. Call again.")
            row = {"id": session, "owner": owner, "workspace": workspace, "created": timestamp()}
            connection.execute(
                insert(sessions), {**row, "sealed": sealed, "replica": self.replica, "epoch": 0}
            )

    def keep(self, session: str, sealed: str, sandbox: str | None) -> None:
        held = update(sessions).where(sessions.c.id == session, sessions.c.replica == self.replica, _OPEN)
        with self._database.writing() as connection:
            connection.execute(held.values(sealed=sealed, sandbox=sandbox))

    def close(self, session: str, reason: str) -> bool:
        """Return whether the session was still open and held by this broker."""
        held = update(sessions).where(sessions.c.id == session, sessions.c.replica == self.replica, _OPEN)
        with self._database.writing() as connection:
            ending = held.values(ended=timestamp(), end_reason=reason, sealed=None)
            return bool(connection.execute(ending).rowcount)

    def leases(self, owner: str | None = None) -> list[Lease]:
        with self._database.reading() as connection:
            return _leases(connection, owner)

    def lease(self, session: str) -> Lease | None:
        with self._database.reading() as connection:
            return next(iter(_leases(connection, session=session)), None)

    def take(self, owner: str, holder: str | None) -> list[TakenSession]:
        """Take over all of the user's open sessions that `holder` still has."""
        with self._database.writing() as connection:
            taken = []
            for row in connection.execute(select(sessions).where(sessions.c.owner == owner, _OPEN)).all():
                if row.replica == holder:
                    lease = Lease(row.id, owner, self.replica, (row.epoch or 0) + 1, row.sandbox)
                    change = update(sessions).where(sessions.c.id == row.id)
                    connection.execute(change.values(replica=self.replica, epoch=lease.epoch))
                    taken.append(TakenSession(lease, row.created, row.sealed))
        return sorted(taken, key=lambda entry: entry.created)

    def end_reason(self, session: str, owner: str) -> str | None:
        query = select(sessions.c.end_reason).where(sessions.c.id == session, sessions.c.owner == owner)
        with self._database.reading() as connection:
            reason: str | None = connection.scalar(query)
        return reason


def _leases(connection: Connection, owner: str | None = None, session: str | None = None) -> list[Lease]:
    columns = sessions.c.id, sessions.c.owner, sessions.c.replica, sessions.c.epoch, sessions.c.sandbox
    query = select(*columns).where(_OPEN)
    query = query if owner is None else query.where(sessions.c.owner == owner)
    query = query if session is None else query.where(sessions.c.id == session)
    return [
        Lease(row.id, row.owner, row.replica, row.epoch or 0, row.sandbox)
        for row in connection.execute(query)
    ]
