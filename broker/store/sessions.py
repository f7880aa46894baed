"""Which sessions are open, and why the others ended."""

from sqlalchemy import insert, select, update

from broker.store.database import Database
from broker.store.schema import sessions, timestamp


class SessionRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(self, session: str, owner: str, workspace: str) -> None:
        with self._database.writing() as connection:
            row = {"id": session, "owner": owner, "workspace": workspace, "created": timestamp()}
            connection.execute(insert(sessions), row)

    def close(self, session: str, reason: str) -> bool:
        """Whether it was still open."""
        ending = update(sessions).where(sessions.c.id == session, sessions.c.ended.is_(None))
        with self._database.writing() as connection:
            return bool(connection.execute(ending.values(ended=timestamp(), end_reason=reason)).rowcount)

    def open_ids(self) -> list[str]:
        with self._database.reading() as connection:
            return list(connection.scalars(select(sessions.c.id).where(sessions.c.ended.is_(None))))

    def end_reason(self, session: str, owner: str) -> str | None:
        query = select(sessions.c.end_reason).where(sessions.c.id == session, sessions.c.owner == owner)
        with self._database.reading() as connection:
            reason: str | None = connection.scalar(query)
        return reason
