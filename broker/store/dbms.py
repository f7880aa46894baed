"""The interface that `Database` needs from SQLite or PostgreSQL, and parsing of the database URL."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext

from sqlalchemy import URL, Connection, Engine, make_url
from sqlalchemy.exc import ArgumentError

from broker.errors import BrokerError, InvalidRequest

_POSTGRES_SCHEMES = ("postgres", "postgresql", "postgresql+psycopg")


class Dbms(ABC):
    engine: Engine
    # The database's location, with no password.
    description: str
    begin_reading: str
    begin_writing: str

    def connect(self) -> AbstractContextManager[Connection]:
        return self.engine.connect()

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Exclude other processes, where the data folder's locks do not. `Database` excludes threads."""
        return nullcontext()

    def without_timeouts(self, connection: Connection) -> AbstractContextManager[None]:
        return nullcontext()

    @abstractmethod
    def failure(self, verb: str, error: Exception) -> BrokerError: ...


def open_dbms(url: str) -> Dbms:
    parsed = parse_url(url)
    if parsed.drivername == "sqlite":
        from broker.store.sqlite import Sqlite

        return Sqlite(parsed)
    from broker.store.postgres import Postgres

    return Postgres(parsed)


def parse_url(url: str) -> URL:
    """No error quotes the URL, which may hold a password."""
    try:
        parsed = make_url(url.strip())
    except (ArgumentError, ValueError):
        parsed = None
    if parsed and parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed
    if parsed is None or parsed.drivername not in _POSTGRES_SCHEMES:
        raise InvalidRequest(
            "BROKER_DATABASE_URL must name a SQLite file, as in sqlite:////data/b.db, "
            "or a PostgreSQL database, as in postgresql://user:password@host/database."
        )
    # The part of a password after an @ would be parsed as the host, and be quoted in errors.
    if url.count("@") > 1:
        raise InvalidRequest("BROKER_DATABASE_URL has more than one @. In a name or password, write %40.")
    return parsed.set(drivername="postgresql+psycopg")
