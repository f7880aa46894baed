"""Blobs in PostgreSQL, where every replica finds them. They are written and read a chunk at a time.

Deleting a blob only clears its name. Its chunks are swept later, so that a replica that is in the middle
of reading it can finish, as it could with a file.
"""

import errno
import io
import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Text,
    any_,
    delete,
    func,
    insert,
    literal,
    select,
    tuple_,
    update,
)

from broker.store.blobs import BlobInfo, Blobs, disk_failure
from broker.store.database import Database
from broker.store.postgres import lock_number
from broker.store.schema import blob_chunks as chunks
from broker.store.schema import blobs

CHUNK_BYTES = 1024 * 1024
_GRACE_SECONDS = 1800
_BYTES_A_STATEMENT = 4 * CHUNK_BYTES
_ROWS_A_STATEMENT = 1000
_CHUNKS_A_SWEEP = 200

_WITH_FIRST_CHUNK = select(blobs.c.id, blobs.c.size, chunks.c.content).outerjoin(
    chunks, (chunks.c.blob == blobs.c.id) & (chunks.c.number == 0)
)


class SharedBlobs(Blobs):
    def __init__(self, database: Database, folder: Path, grace_seconds: float = _GRACE_SECONDS) -> None:
        """`folder` is for drafts only."""
        super().__init__(folder)
        self._database = database
        self._grace_seconds = grace_seconds

    def keep_all(self, bucket: str, files: Mapping[str, Path], *, durably: bool = False) -> None:
        try:
            for names in _groups(files):
                self._keep(bucket, {name: files[name] for name in names}, durably)
            for file in files.values():
                file.unlink()
        except OSError as error:
            raise disk_failure(error) from None

    def open(self, bucket: str, name: str) -> IO[bytes]:
        rows = self._database.rows(_WITH_FIRST_CHUNK.where(blobs.c.shelf == bucket, blobs.c.name == name))
        if not rows:
            raise _missing()
        id, size, first_chunk = rows[0]
        if size <= CHUNK_BYTES:
            return io.BytesIO(first_chunk or b"")
        return io.BufferedReader(_Reader(self._database, id, size, first_chunk))

    def sizes(self, bucket: str, names: Collection[str]) -> dict[str, int]:
        query = select(blobs.c.name, blobs.c.size).where(blobs.c.shelf == bucket)
        batches = (self._database.rows(query.where(_is_one_of(group))) for group in _groups(names))
        return {name: size for rows in batches for name, size in rows}

    def touch(self, bucket: str, name: str) -> bool:
        touching = update(blobs).where(blobs.c.shelf == bucket, blobs.c.name == name).values(used=time.time())
        with self._database.writing_unlocked() as connection:
            _skip_the_flush(connection)
            return bool(connection.execute(touching).rowcount)

    def names(self, bucket: str) -> set[str]:
        return set(self._database.column(select(blobs.c.name).where(*_on(bucket))))

    def inventory(self, bucket: str) -> list[BlobInfo]:
        query = select(blobs.c.name, blobs.c.size, blobs.c.used).where(*_on(bucket))
        return [BlobInfo(*row) for row in self._database.rows(query)]

    def delete(self, bucket: str, *names: str) -> None:
        for group in _groups(names):
            with self._database.writing_unlocked() as connection:
                _unname(connection, bucket, _is_one_of(group))

    def delete_unused(self, bucket: str, blob: BlobInfo) -> bool:
        with self._database.writing_unlocked() as connection:
            return bool(_unname(connection, bucket, blobs.c.name == blob.name, blobs.c.used <= blob.used))

    def delete_bucket(self, bucket: str) -> None:
        self.delete(bucket, *self.names(bucket))

    def sweep(self) -> None:
        """Sweep in short transactions. Replicas that sweep at once skip each other's rows."""
        is_due = blobs.c.name.is_(None), blobs.c.used <= time.time() - self._grace_seconds
        key = chunks.c.blob, chunks.c.number
        some_chunks = select(*key).join(blobs, blobs.c.id == chunks.c.blob).where(*is_due)
        some_chunks = some_chunks.limit(_CHUNKS_A_SWEEP).with_for_update(skip_locked=True, of=chunks)
        is_empty = ~select(chunks.c.blob).where(chunks.c.blob == blobs.c.id).exists()
        some_blobs = select(blobs.c.id).where(*is_due, is_empty).correlate(None)
        some_blobs = some_blobs.limit(_ROWS_A_STATEMENT).with_for_update(skip_locked=True)
        for deleting in (
            delete(chunks).where(tuple_(*key).in_(some_chunks.correlate(None))),
            delete(blobs).where(blobs.c.id.in_(some_blobs)),
        ):
            deleted = 1
            while deleted:
                with self._database.writing_unlocked() as connection:
                    deleted = connection.execute(deleting).rowcount

    def _keep(self, bucket: str, files: Mapping[str, Path], durably: bool) -> None:
        rows: list[dict[str, Any]] = [
            {"id": secrets.token_hex(16), "shelf": bucket, "name": name, "size": file.stat().st_size}
            for name, file in files.items()
        ]
        with self._database.writing_unlocked() as connection:
            if not durably:
                _skip_the_flush(connection)
            for batch in _chunk_batches({row["id"]: files[row["name"]] for row in rows}):
                connection.execute(insert(chunks), batch)
            _unname(connection, bucket, _is_one_of(list(files)))
            connection.execute(insert(blobs).values(used=time.time()), rows)


class _Reader(io.RawIOBase):
    """Holds no connection between reads, so that a slow consumer does not tie one up."""

    def __init__(self, database: Database, blob: str, size: int, first: bytes) -> None:
        self._database = database
        self._blob = blob
        self._left = size
        self._chunk = memoryview(first)
        self._next = 1

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._left and not self._chunk:
            content = self._database.value(
                select(chunks.c.content).filter_by(blob=self._blob, number=self._next)
            )
            if content is None:
                raise _missing()
            self._chunk, self._next = memoryview(content), self._next + 1
        taken = min(len(buffer), len(self._chunk))
        buffer[:taken] = self._chunk[:taken]
        self._chunk, self._left = self._chunk[taken:], self._left - taken
        return taken


def _missing() -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "it is no longer stored")


def _on(bucket: str) -> tuple[ColumnElement[bool], ...]:
    return blobs.c.shelf == bucket, blobs.c.name.is_not(None)


def _is_one_of(names: list[str]) -> ColumnElement[bool]:
    return blobs.c.name == any_(literal(names, ARRAY(Text)))


def _unname(connection: Connection, bucket: str, *which: ColumnElement[bool]) -> int:
    """The bucket stays locked until the transaction ends, so two writers never take one name."""
    connection.execute(select(func.pg_advisory_xact_lock(lock_number(f"shelf {bucket}"))))
    return connection.execute(
        update(blobs).where(blobs.c.shelf == bucket, *which).values(name=None, used=time.time())
    ).rowcount


def _skip_the_flush(connection: Connection) -> None:
    """Commit without waiting for the disk. The next synchronous commit flushes this one too."""
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")


def _groups(names: Iterable[str]) -> Iterator[list[str]]:
    listed = list(names)
    return (listed[start : start + _ROWS_A_STATEMENT] for start in range(0, len(listed), _ROWS_A_STATEMENT))


def _chunk_batches(files: Mapping[str, Path]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    held = 0
    for blob, path in files.items():
        with path.open("rb") as file:
            for number, content in enumerate(iter(partial(file.read, CHUNK_BYTES), b"")):
                batch.append({"blob": blob, "number": number, "content": content})
                if (held := held + len(content)) >= _BYTES_A_STATEMENT:
                    yield batch
                    batch, held = [], 0
    if batch:
        yield batch
