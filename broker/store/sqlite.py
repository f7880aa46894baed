"""SQLite: one file, for one broker."""

from typing import Any

from sqlalchemy import URL, create_engine, event

from broker.errors import BrokerError, Unavailable
from broker.store.dbms import Dbms

_LOCK_WAIT_SECONDS = 2


class Sqlite(Dbms):
    begin_reading = "BEGIN"
    begin_writing = "BEGIN IMMEDIATE"

    def __init__(self, url: URL) -> None:
        self.description = str(url.database)
        self.engine = create_engine(
            url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, hide_parameters=True, max_overflow=-1
        )
        event.listen(self.engine, "connect", _prepare)

    def failure(self, verb: str, error: Exception) -> BrokerError:
        cause = getattr(error, "orig", None) or error
        return Unavailable(
            f"The broker's database cannot be {verb} ({cause}). Check its disk and permissions."
        )


def _prepare(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    # A short WAL is soon reused, and overwriting syncs faster than growing a file.
    connection.execute("PRAGMA wal_autocheckpoint=64")
