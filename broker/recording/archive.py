"""The stored recordings, with their owners and their expiry. Its calls block."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, delete, insert, select, update

from broker.errors import NotFound
from broker.recording.encoding import decode, encode
from broker.recording.model import Recording
from broker.settings import Settings
from broker.store.blobs import Blobs
from broker.store.database import Database
from broker.store.schema import recordings, timestamp

_FOLDER = "recordings"
_MOST_IN_MEMORY = 3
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
    def blob(self) -> str:
        return f"{_FOLDER}/{_name(self)}"


class Archive:
    def __init__(self, database: Database, blobs: Blobs, settings: Settings) -> None:
        self._database = database
        self._blobs = blobs
        self._settings = settings
        # Each cached recording has its creation time, to detect that its row was replaced.
        self._recent: dict[Label, tuple[str, Recording]] = {}
        # One at a time, since a recording is tens of megabytes while it is open.
        self._opening = threading.RLock()

    def keep(self, label: Label, recording: Recording) -> list[Label]:
        """Store a recording, and return the owner's oldest ones that were deleted to make room."""
        stored = encode(recording)
        created = timestamp()
        # The row comes first, since a blob with no row would never expire. It is listed once it has a size.
        with self._database.writing() as connection:
            connection.execute(delete(recordings).where(*_row_of(label)))
            connection.execute(insert(recordings), {**vars(label), "created": created, "bytes": 0})
        with self._blobs.scratch() as folder:
            (folder / "recording").write_bytes(stored)
            self._blobs.keep(_FOLDER, _name(label), folder / "recording", durably=True)
        with self._database.writing() as connection:
            sizing = update(recordings).where(*_row_of(label)).values(bytes=len(stored))
            has_expired = not connection.execute(sizing).rowcount
        if has_expired:
            self._blobs.delete(_FOLDER, _name(label))
        self._remember(label, created, recording)
        return self._delete(self.of(label.owner)[: -self._settings.max_recordings_per_user])

    def of(self, owner: str) -> list[Label]:
        """Return the owner's recordings, oldest first."""
        return self._find(recordings.c.owner == owner, recordings.c.created > self._oldest(), _IS_STORED)

    def open(self, label: Label) -> Recording:
        gone = NotFound(f"Recording {label} is no longer stored. Record the run again.")
        with self._database.querying() as connection:
            created = connection.scalar(select(recordings.c.created).where(*_row_of(label), _IS_STORED))
        if created is None:
            raise gone
        with self._opening:
            if label in self._recent and self._recent[label][0] == created:
                recording = self._recent[label][1]
            else:
                try:
                    with self._blobs.open(_FOLDER, _name(label)) as file:
                        recording = decode(file.read())
                except FileNotFoundError:
                    raise gone from None
            self._remember(label, created, recording)
            return recording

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
            self._blobs.delete(_FOLDER, _name(label))
            with self._opening:
                self._recent.pop(label, None)
            with self._database.writing() as connection:
                if connection.execute(delete(recordings).where(*_row_of(label))).rowcount:
                    deleted.append(label)
        return deleted

    def _remember(self, label: Label, created: str, recording: Recording) -> None:
        with self._opening:
            self._recent.pop(label, None)
            self._recent[label] = created, recording
            for oldest in list(self._recent)[:-_MOST_IN_MEMORY]:
                self._recent.pop(oldest, None)


def _row_of(label: Label) -> tuple[ColumnElement[bool], ...]:
    return recordings.c.session == label.session, recordings.c.number == label.number


def _name(label: Label) -> str:
    return f"{label.session}-{label.number}.json.gz"
