"""Which sessions are open, which broker holds each, and why the others ended.

One broker holds all of a user's open sessions, so it alone can say which one they mean, and count them.
"""

from dataclasses import dataclass

from sqlalchemy import func, insert, select, update

from broker.errors import Unavailable
from broker.store.database import Database
from broker.store.schema import sessions, timestamp

_OPEN = sessions.c.ended.is_(None)
_LEASES = select(
    sessions.c.id,
    sessions.c.owner,
    sessions.c.replica,
    func.coalesce(sessions.c.epoch, 0),
    sessions.c.sandbox,
).where(_OPEN)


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
            if any(row.replica != self.replica for row in connection.execute(_LEASES.filter_by(owner=owner))):
                raise HeldElsewhere("Another replica has your other sessions. Call again.")
            row = {"id": session, "owner": owner, "workspace": workspace, "created": timestamp()}
            connection.execute(insert(sessions).values(**row, sealed=sealed, replica=self.replica, epoch=0))

    def keep(self, session: str, sealed: str, sandbox: str | None) -> None:
        self._update_own(session, sealed=sealed, sandbox=sandbox)

    def close(self, session: str, reason: str, guests: str | None = None) -> bool:
        """Return whether the session was still open and held by this broker. `guests` is sealed."""
        return self._update_own(session, ended=timestamp(), end_reason=reason, sealed=guests)

    def leases(self, owner: str | None = None) -> list[Lease]:
        query = _LEASES if owner is None else _LEASES.filter_by(owner=owner)
        return [Lease(*row) for row in self._database.rows(query)]

    def lease(self, session: str) -> Lease | None:
        return next((Lease(*row) for row in self._database.rows(_LEASES.filter_by(id=session))), None)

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
        return self._database.value(select(sessions.c.end_reason).filter_by(id=session, owner=owner))

    def _update_own(self, session: str, **changes: str | None) -> bool:
        own = update(sessions).filter_by(id=session, replica=self.replica).where(_OPEN)
        return bool(self._database.write(own.values(changes)))
