"""The stored recordings, with their owners and their expiry. Its calls block."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, delete, insert, select, update

from broker.errors import NotFound
from broker.settings import Settings
from broker.store.blobs import Blobs
from broker.store.database import Database
from broker.store.schema import recordings, timestamp

_FOLDER = "recordings"
_CHUNK_BYTES = 1024 * 1024
_IS_STORED = recordings.c.bytes > 0


@dataclass(frozen=True)
class Label:
    session: str
    # A session's recordings are numbered from 1.
    number: int
    owner: str

    def __str__(self) -> str:
        return f"{self.session}:{self.number}"

    @property
    def blobs(self) -> list[str]:
        return [f"{_FOLDER}/{name}" for name in _names(self)]


class Archive:
    def __init__(self, database: Database, blobs: Blobs, settings: Settings) -> None:
        self._database = database
        self._blobs = blobs
        self._settings = settings

    def keep(self, label: Label, file: Path) -> list[Label]:
        """Moves a scratch file in. Returns the owner's oldest, which were deleted to make room."""
        size, name = file.stat().st_size, _names(label)[0]
        # The row comes first, since a blob with no row would never expire. It is listed once it has a size.
        with self._database.writing() as connection:
            connection.execute(delete(recordings).where(*_row_of(label)))
            connection.execute(insert(recordings), {**vars(label), "created": timestamp(), "bytes": 0})
        self._blobs.keep(_FOLDER, name, file, durably=True)
        with self._database.writing() as connection:
            has_expired = not connection.execute(
                update(recordings).where(*_row_of(label)).values(bytes=size)
            ).rowcount
        if has_expired:
            self._blobs.delete(_FOLDER, name)
        return self._delete(self._surplus(label.owner))

    def of(self, owner: str) -> list[Label]:
        """Return the owner's recordings, oldest first."""
        return self._find(recordings.c.owner == owner, recordings.c.created > self._oldest(), _IS_STORED)

    def copy(self, label: Label, file: Path) -> None:
        with self._database.querying() as connection:
            is_stored = connection.scalar(select(recordings.c.created).where(*_row_of(label), _IS_STORED))
        for name in _names(label) if is_stored else ():
            with (
                suppress(FileNotFoundError),
                self._blobs.open(_FOLDER, name) as blob,
                file.open("wb") as copy,
            ):
                return shutil.copyfileobj(blob, copy, _CHUNK_BYTES)
        raise NotFound(f"Recording {label} is no longer stored. Record the run again.")

    def expire(self) -> list[Label]:
        return self._delete(self._find(recordings.c.created <= self._oldest()))

    def _oldest(self) -> str:
        return timestamp(datetime.now(UTC) - timedelta(seconds=self._settings.recording_seconds))

    def _find(self, *conditions: ColumnElement[bool]) -> list[Label]:
        columns = (recordings.c.session, recordings.c.number, recordings.c.owner)
        query = select(*columns).where(*conditions).order_by(recordings.c.created, recordings.c.number)
        with self._database.reading() as connection:
            return [Label(*row) for row in connection.execute(query)]

    def _delete(self, labels: list[Label]) -> list[Label]:
        """Return only the labels that this replica deleted, so that each deletion is audited once."""
        deleted = []
        for label in labels:
            self._blobs.delete(_FOLDER, *_names(label))
            with self._database.writing() as connection:
                if connection.execute(delete(recordings).where(*_row_of(label))).rowcount:
                    deleted.append(label)
        return deleted

    def _surplus(self, owner: str) -> list[Label]:
        """The newest always stays."""
        labels, room = self.of(owner), self._settings.max_recording_bytes_per_user
        query = select(*recordings.c["session", "number", "bytes"]).where(recordings.c.owner == owner)
        sizes = {Label(session, number, owner): size for session, number, size in self._database.rows(query)}
        for count, label in enumerate(reversed(labels)):
            room -= sizes.get(label, 0)
            if count and (room < 0 or count >= self._settings.max_recordings_per_user):
                return labels[:-count]
        return []


def _row_of(label: Label) -> tuple[ColumnElement[bool], ...]:
    return recordings.c.session == label.session, recordings.c.number == label.number


def _names(label: Label) -> list[str]:
    """The name in format 2, and in format 1."""
    return [f"{label.session}-{label.number}.{extension}" for extension in ("zip", "json.gz")]
