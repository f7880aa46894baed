"""A short way to the database, for the few statements that every call pays for.

SQLAlchemy writes the SQL of each once. Running them through it would cost more than they do themselves.
"""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from sqlalchemy import ClauseElement, Engine, PoolProxiedConnection
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.sql.compiler import SQLCompiler

from broker.errors import Unavailable


def failure(verb: str, error: Exception) -> Unavailable:
    cause = getattr(error, "orig", None) or error
    return Unavailable(f"The broker's database cannot be {verb} ({cause}). Check its disk and permissions.")


class Express:
    """It keeps a connection of its own. Statements must be constants, with all their values as parameters."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._errors = (SQLAlchemyError, engine.dialect.loaded_dbapi.Error)
        self._compiled: dict[ClauseElement, tuple[str, list[str]]] = {}
        self._connection: PoolProxiedConnection | None = None
        self._lock = threading.RLock()

    def read(self, statement: ClauseElement, **values: Any) -> list[Any]:
        return self._run(*self._bind(statement, values), verb="read")

    def write(self, statement: ClauseElement, **values: Any) -> None:
        self._run(*self._bind(statement, values))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that is on disk when the block ends, and excludes other writers from its start."""
        with self._lock:
            self._run("BEGIN IMMEDIATE")
            try:
                yield
                self._run("COMMIT")
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """What is not committed is rolled back. The next statement connects anew."""
        with self._lock:
            connection, self._connection = self._connection, None
            if connection:
                connection.invalidate()

    def _bind(self, statement: ClauseElement, values: dict[str, Any]) -> tuple[str, list[Any]]:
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
                raise failure(verb, error) from error
