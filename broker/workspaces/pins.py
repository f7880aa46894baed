"""Pins the revisions of an upload that runs still use, so that a sync keeps their files. Calls block."""

import secrets
import threading
import weakref
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, insert, select, tuple_, update

from broker.store.database import Database
from broker.store.schema import timestamp
from broker.store.schema import upload_pins as table
from broker.workspaces.snapshot import Snapshot


class Pins:
    """A pin lasts as long as its snapshot. Other replicas see it as a row, which lapses unless renewed."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._lease = timedelta(seconds=lease_seconds)
        self._holder = secrets.token_hex(16)
        self._live: weakref.WeakKeyDictionary[Snapshot, tuple[str, str]] = weakref.WeakKeyDictionary()
        self._changing = threading.Lock()

    def add(self, snapshot: Snapshot, upload: str, revision: str) -> None:
        with self._changing:
            self._live[snapshot] = upload, revision
        if self._database.is_shared:
            row = {"upload": upload, "revision": revision, "holder": self._holder}
            renewed = insert(table).values(**row, until=self._lease_end())
            self._database.write(delete(table).filter_by(**row), renewed)

    def own(self, upload: str) -> dict[str, Snapshot]:
        with self._changing:
            return {revision: snapshot for snapshot, (id, revision) in self._live.items() if id == upload}

    def of_others(self, upload: str) -> set[str]:
        if not self._database.is_shared:
            return set()
        query = select(table.c.revision).where(
            table.c.upload == upload, table.c.holder != self._holder, table.c.until > timestamp()
        )
        return set(self._database.column(query))

    def renew(self) -> None:
        """Extend this replica's live pins, and delete its dead ones and any that have expired."""
        if not self._database.is_shared:
            return
        is_own = table.c.holder == self._holder
        with self._database.writing() as connection:
            # This is read under the write lock, so a pin that is added later also writes its row later.
            with self._changing:
                is_live = tuple_(table.c.upload, table.c.revision).in_(set(self._live.values()))
            connection.execute(update(table).where(is_own, is_live).values(until=self._lease_end()))
            connection.execute(delete(table).where((is_own & ~is_live) | (table.c.until <= timestamp())))

    def _lease_end(self) -> str:
        return timestamp(datetime.now(UTC) + self._lease)
