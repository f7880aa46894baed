"""A fast path to the database, for the few statements that run on every call.

Statements must be constants, with all their values as parameters. `write` is for use inside `writing`, which
is a transaction like `Database.writing`.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any

from sqlalchemy import Connection, Delete, Insert, PoolProxiedConnection, Select, Update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.sql.compiler import SQLCompiler

from broker.store.dbms import Dbms

Statement = Select[*tuple[Any, ...]] | Insert | Update | Delete
Opener = Callable[[], AbstractContextManager[Connection]]


class SqliteFastPath:
    """The fast path for SQLite, on a connection of its own.

    SQLAlchemy only compiles each statement, once. Its execution layer would cost more than the statements.
    """

    def __init__(self, dbms: Dbms) -> None:
        self._dbms = dbms
        self._engine = dbms.engine
        self._errors = (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error)
        self._compiled: dict[Statement, tuple[str, list[str]]] = {}
        self._connection: PoolProxiedConnection | None = None
        self._lock = threading.RLock()

    def read(self, statement: Statement, **values: Any) -> list[Any]:
        return self._run(*self._bind(statement, values), verb="read")

    def write(self, statement: Statement, rows: Sequence[Mapping[str, Any]] = ({},)) -> None:
        for row in rows:
            self._run(*self._bind(statement, row))

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._lock:
            self._run(self._dbms.begin_writing)
            try:
                yield
                self._run("COMMIT")
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Roll back anything uncommitted. The next statement reconnects."""
        with self._lock:
            connection, self._connection = self._connection, None
            if connection:
                connection.invalidate()

    def _bind(self, statement: Statement, values: Mapping[str, Any]) -> tuple[str, list[Any]]:
        if statement not in self._compiled:
            compiled = statement.compile(self._engine)
            assert isinstance(compiled, SQLCompiler)
            self._compiled[statement] = compiled.string, compiled.positiontup or []
        sql, names = self._compiled[statement]
        return sql, [values[name] for name in names]

    def _run(self, sql: str, values: list[Any] | None = None, verb: str = "written") -> list[Any]:
        with self._lock:
            try:
                self._connection = self._connection or self._engine.raw_connection()
                with closing(self._connection.cursor()) as cursor:
                    cursor.execute(sql, values or ())
                    return list(cursor.fetchall())
            except self._errors as error:
                self.close()
                raise self._dbms.failure(verb, error) from error


class _Open(threading.local):
    transaction: Connection | None = None


class PostgresFastPath:
    """The PostgreSQL version, which uses the pool so that threads do not queue for one connection."""

    def __init__(self, querying: Opener, writing: Opener) -> None:
        self._querying = querying
        self._writing = writing
        self._open = _Open()

    def read(self, statement: Statement, **values: Any) -> list[Any]:
        with (
            nullcontext(self._open.transaction) if self._open.transaction else self._querying() as connection
        ):
            return list(connection.execute(statement, values))

    def write(self, statement: Statement, rows: Sequence[Mapping[str, Any]] = ({},)) -> None:
        assert self._open.transaction
        self._open.transaction.execute(statement, rows)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._writing() as self._open.transaction:
            try:
                yield
            finally:
                self._open.transaction = None
