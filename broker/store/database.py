"""The database: SQLite for one broker, PostgreSQL for replicas. Its calls block, so use a thread."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from sqlalchemy import Connection, Delete, Insert, Row, Select, Update, inspect, text
from sqlalchemy.exc import SQLAlchemyError

from broker.errors import NotFound, Unavailable
from broker.store.dbms import open_dbms
from broker.store.fast_path import PostgresFastPath, SqliteFastPath

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Columns = TypeVarTuple("Columns")

SCHEMA_REVISION = "8"
_QUICK_READ_THREADS = 8


class Database:
    def __init__(self, url: str, *, create: bool = True) -> None:
        self._dbms = open_dbms(url)
        self.description = self._dbms.description
        # Whether it is PostgreSQL: across a network, and perhaps written by other replicas.
        self.is_shared = self._dbms.engine.dialect.name == "postgresql"
        self._fast_paths: list[SqliteFastPath] = []
        self._locks: weakref.WeakValueDictionary[str, threading.RLock] = weakref.WeakValueDictionary()
        self._locks_guard = threading.Lock()
        # This pool is separate, so that no request waits for threads that uploads are using.
        self._quick_readers = ThreadPoolExecutor(_QUICK_READ_THREADS, "database")
        try:
            self._migrate(create)
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot."""
        return self._transaction(self._dbms.begin_reading, "read")

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when the block ends, and excludes other writers from its start."""
        return self._transaction(self._dbms.begin_writing, "written")

    def writing_unlocked(self) -> AbstractContextManager[Connection]:
        """A transaction that skips PostgreSQL's writer lock, for tables that are only written this way."""
        return self._transaction("BEGIN ISOLATION LEVEL READ COMMITTED", "written")

    def querying(self) -> AbstractContextManager[Connection]:
        """A connection with no transaction, for reads that need not agree with each other."""
        return self._transaction(None, "read")

    def rows(self, query: Select[*Columns]) -> Sequence[Row[*Columns]]:
        with self.querying() as connection:
            return connection.execute(query).all()

    def column(self, query: Select[T]) -> list[T]:
        return [value for (value,) in self.rows(query)]

    def value(self, query: Select[T]) -> T | None:
        return next(iter(self.column(query)), None)

    def write(self, *statements: Insert | Update | Delete) -> int:
        """Run the statements in one `writing` transaction, and return how many rows the last one changed."""
        with self.writing() as connection:
            counts = [connection.execute(statement).rowcount for statement in statements]
        return counts[-1]

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """A lock that spans transactions, against every thread of every replica. It is re-entrant."""
        with self._locks_guard:
            among_threads = self._locks.setdefault(name, threading.RLock())
        try:
            with among_threads, self._dbms.lock(name):
                yield
        except SQLAlchemyError as error:
            raise self._dbms.failure("written", error) from error

    def fast_path(self) -> SqliteFastPath | PostgresFastPath:
        if self.is_shared:
            return PostgresFastPath(self.querying, self.writing)
        self._fast_paths.append(SqliteFastPath(self._dbms))
        return self._fast_paths[-1]

    async def quick_read(self, read: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Run a read by key, in a thread for PostgreSQL and inline for SQLite, where that is quicker."""
        if not self.is_shared:
            return read(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._quick_readers, read, *arguments)

    def close(self) -> None:
        self._quick_readers.shutdown(wait=False)
        for fast_path in self._fast_paths:
            fast_path.close()
        self._dbms.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str | None, verb: str) -> Iterator[Connection]:
        try:
            with self._dbms.connect() as connection, connection.begin():
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
        except SQLAlchemyError as error:
            raise self._dbms.failure(verb, error) from error

    def _revision(self) -> str | None:
        with self.reading() as connection:
            found: str | None = None
            if inspect(connection).has_table("alembic_version"):
                found = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if found is not None and int(found) > int(SCHEMA_REVISION):
            raise Unavailable("The database was written by a newer debug-broker. Upgrade this one.")
        return found

    def _migrate(self, create: bool) -> None:
        found = self._revision()
        if found == SCHEMA_REVISION:
            return
        if found is None and not create:
            raise NotFound(f"No broker has used {self.description}. Check BROKER_DATABASE_URL.")
        # Alembic is slow to import, and most commands find the schema current.
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option(
            "script_location", str(Path(__file__).parent / "migrations").replace("%", "%%")
        )
        with self.exclusive("migration"):
            if self._revision() != SCHEMA_REVISION:
                with self.writing() as connection, self._dbms.without_timeouts(connection):
                    config.attributes["connection"] = connection
                    command.upgrade(config, "head")
