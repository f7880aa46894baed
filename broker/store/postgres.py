"""PostgreSQL: one database for several replicas. Every wait for it has a time limit."""

import asyncio
import hashlib
import math
import threading
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
import structlog
from sqlalchemy import URL, Connection, Dialect, create_engine, event
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from broker.errors import BrokerError, InvalidRequest, Unavailable
from broker.store.dbms import Dbms

T = TypeVar("T")
log = structlog.get_logger()

_CONNECT_SECONDS = 3
_PING_SECONDS = 3
_ANSWER_SECONDS = 10
# How long to wait for another thread's attempt to reconnect during an outage.
_PROBE_SECONDS = 0.25
_LOCK_POLL_SECONDS = 0.02
_IDLE_CONNECTIONS = 8

# The URL's own parameters win over these.
_PARAMETERS = {"connect_timeout": _CONNECT_SECONDS, "application_name": "debug-broker", "keepalives_idle": 30}
# The server ends the session of a replica that freezes or vanishes, which frees that replica's locks.
_PREPARE = """
    SET lock_timeout = '5s';
    SET idle_in_transaction_session_timeout = '20s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
# A client that stalls mid-batch or mid-message counts as active, so the server never times it out.
_END_STALLED = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE (datname, usename, application_name)
            = (current_database(), session_user, current_setting('application_name'))
        AND state = 'active' AND wait_event = 'ClientRead' AND state_change < now() - interval '20s'
"""
_LIMIT_IDLING = "SET idle_session_timeout = '60s'"


def lock_number(name: str) -> int:
    """PostgreSQL's advisory locks are identified by number."""
    return int.from_bytes(hashlib.sha256(f"debug-broker {name}".encode(errors="replace")).digest()[:7])


class _TimeoutConnection(psycopg.Connection[Any]):
    """Times out if the server does not answer, since TCP never notices a frozen server."""

    timeout: float = _ANSWER_SECONDS

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watch(gen), *args, **kwargs)

    def _watch(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        last_answer = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    last_answer = time.monotonic()
                elif time.monotonic() - last_answer > self.timeout:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer for {self.timeout:g} s")
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


class _LockConnection(threading.local):
    """The connection on which this thread holds its locks."""

    connection: Connection | None = None


class Postgres(Dbms):
    begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # Each statement after the lock must see what the last holder wrote, whatever the server's default.
    begin_writing = (
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({lock_number('writers')})"
    )

    def __init__(self, url: URL) -> None:
        port = f":{url.port}" if url.port else ""
        self.description = f"PostgreSQL at {url.host or 'its default host'}{port}/{url.database or ''}"
        self.engine = create_engine(
            url, hide_parameters=True, pool_size=_IDLE_CONNECTIONS, max_overflow=-1, pool_pre_ping=True
        )
        event.listen(self.engine, "do_connect", self._connect)
        event.listen(self.engine, "checkout", lambda raw, *_: _set_timeout(raw, _ANSWER_SECONDS))
        event.listen(self.engine, "checkin", lambda raw, *_: _set_timeout(raw, _PING_SECONDS))
        self._held = _LockConnection()
        self._outage: str | None = None
        self._probing = threading.Lock()
        self._has_warned = False

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        self._warn_on_event_loop()
        held = self._held.connection
        try:
            if held is None or held.in_transaction():
                with self.engine.connect() as connection:
                    yield connection
            elif held.invalidated:
                raise Unavailable(f"The connection to {self.description} broke. Try again.")
            else:
                yield held
        except OperationalError as error:
            if isinstance(error.orig, psycopg.errors.LockNotAvailable):
                with suppress(SQLAlchemyError), self.engine.connect() as connection:
                    _execute(connection, _END_STALLED)
            raise

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """The thread's statements use the lock's own connection, so none runs after the lock is lost."""
        number, outer = lock_number(name), self._held.connection
        with self.connect() as connection:
            while not _execute(connection, f"SELECT pg_try_advisory_lock({number})"):
                time.sleep(_LOCK_POLL_SECONDS)
            self._held.connection = connection
            try:
                _execute(connection, _LIMIT_IDLING)
                yield
            finally:
                self._held.connection = outer
                reset = "" if outer is connection else "; RESET idle_session_timeout"
                try:
                    if not connection.invalidated:
                        _execute(connection, f"SELECT pg_advisory_unlock({number}){reset}")
                except SQLAlchemyError:
                    connection.invalidate()  # closing the connection also frees the lock

    @contextmanager
    def without_timeouts(self, connection: Connection) -> Iterator[None]:
        raw = connection.connection.dbapi_connection
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0")
        _set_timeout(raw, math.inf)
        try:
            yield
        finally:
            _set_timeout(raw, _ANSWER_SECONDS)

    def failure(self, verb: str, error: Exception) -> BrokerError:
        cause = getattr(error, "orig", None) or error
        # The later lines may quote a row.
        summary = " ".join(str(cause).partition("\n")[0].split())
        if isinstance(cause, psycopg.DataError):
            return InvalidRequest(f"The broker's database cannot hold that value ({summary}).")
        return Unavailable(
            f"The broker's database cannot be {verb} ({summary}). Check {self.description}, and try again."
        )

    def _connect(self, _: Dialect, __: object, args: list[Any], given: dict[str, Any]) -> _TimeoutConnection:
        """During an outage, one thread tries to connect and the others fail at once, so none pile up."""
        outage = self._outage
        is_probe = outage is not None and self._probing.acquire(timeout=_PROBE_SECONDS)
        if outage is not None and not is_probe and self._outage is not None:
            raise psycopg.OperationalError(outage)
        try:
            # Transactions are begun explicitly.
            parameters: dict[str, Any] = _PARAMETERS | given | {"autocommit": True, "client_encoding": "utf8"}
            connection = _TimeoutConnection.connect(*args, **parameters)
            self._outage = None
        except psycopg.OperationalError as error:
            self._outage = str(error)
            raise
        finally:
            if is_probe:
                self._probing.release()
        try:
            self._check(connection)
            connection.execute(_PREPARE)
        except BaseException:
            connection.close()
            raise
        return connection

    def _check(self, connection: _TimeoutConnection) -> None:
        if connection.info.server_version < 14_00_00:
            raise Unavailable(f"{self.description} is too old. The broker needs version 14 or later.")
        if connection.info.parameter_status("server_encoding") != "UTF8":
            raise Unavailable(
                f"{self.description} cannot hold all text. Use a database made with ENCODING 'UTF8'."
            )

    def _warn_on_event_loop(self) -> None:
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            if not self._has_warned:
                self._has_warned = True
                where = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_stack(limit=12)]
                log.warning("the event loop waited for the database, which holds up every call", where=where)


def _set_timeout(connection: object, seconds: float) -> None:
    if isinstance(connection, _TimeoutConnection):
        connection.timeout = seconds


def _execute(connection: Connection, statement: str) -> object:
    with connection.begin():
        result = connection.exec_driver_sql(statement)
        return result.scalar() if result.returns_rows else None
