"""A backup of a broker on SQLite, taken while it runs: a gzipped tar of its data, without caches."""

import gzip
import json
import os
import shutil
import tarfile
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from sqlalchemy import delete, select, update

from broker.audit.chain import Chain, Entry, Verdict
from broker.errors import Unavailable, WrongState
from broker.recording.archive import Label
from broker.service.installation import Installation
from broker.settings import Settings
from broker.store.database import Database
from broker.store.dbms import parse_url
from broker.store.folder import DataFolder
from broker.store.schema import recordings, timestamp, upload_pins, uploads

# The archive's first member, which marks it as a backup and gives its time.
LABEL = "backup.json"
FORMAT = 1
_ATTEMPTS = 20


def sqlite_file(settings: Settings) -> Path:
    if not settings.database_url:
        return DataFolder(settings.data_dir).database_file
    url = parse_url(settings.database_url)
    if url.drivername != "sqlite":
        raise WrongState(
            "`backup` and `restore` are for SQLite. PostgreSQL holds everything but the key: use pg_dump and "
            "pg_restore, and keep a copy of the key. docs/storage.md has the commands."
        )
    return Path(str(url.database))


def back_up(installation: Installation, settings: Settings, output: IO[bytes], *, with_key: bool) -> Verdict:
    """Returns the result of verifying the copied audit log. A broken log is backed up too, as evidence."""
    folder = installation.folder
    with folder.draft() as draft:
        with_key = with_key and settings.key_file is None
        installation.chain.append([Entry(None, None, "backup", "ok", detail={"with_key": with_key})])
        (draft.path / LABEL).write_text(json.dumps({"format": FORMAT, "time": timestamp()}))
        with installation.database.querying() as connection:
            # This takes one snapshot without blocking writers, and leaves out the pages of deleted rows.
            connection.exec_driver_sql("VACUUM INTO ?", (str(draft.database_file),))
        with closing(Database(draft.database_url)) as copy:
            _take_uploads(installation, copy, draft)
            _take_recordings(folder, copy, draft)
            verdict = Chain(copy, installation.keys).verify()
        if with_key:
            _link(folder.key_file, draft.key_file)
            _link(folder.token_file, draft.token_file)
        with (
            gzip.GzipFile("", "wb", compresslevel=3, fileobj=output) as packed,
            tarfile.open(fileobj=packed, mode="w|") as archive,
        ):
            for file in sorted(draft.path.rglob("*"), key=lambda path: path.name != LABEL):
                if file.is_file():
                    _add(archive, file, file.relative_to(draft.path).as_posix())
    return verdict


def _take_uploads(installation: Installation, copy: Database, draft: DataFolder) -> None:
    """Copies each upload's current files and row, since a sync deletes the files of older revisions."""
    with copy.writing() as connection:
        connection.execute(delete(upload_pins))
        for id in connection.scalars(select(uploads.c.id)).all():
            row = _take_upload(installation, id, draft)
            change = update(uploads).values({**row, "proposed": None}) if row else delete(uploads)
            connection.execute(change.where(uploads.c.id == id))


def _take_upload(installation: Installation, id: str, draft: DataFolder) -> dict[str, Any] | None:
    def current() -> dict[str, Any] | None:
        query = select(uploads).where(uploads.c.id == id, uploads.c.revision.is_not(None))
        return next((row._asdict() for row in installation.database.rows(query)), None)

    bucket, row = f"uploads/{id}", current()
    for _ in range(_ATTEMPTS):
        if row is None:
            shutil.rmtree(draft.blobs / bucket, ignore_errors=True)
            return None
        for name in installation.blobs.names(bucket):
            _link(installation.folder.blobs / bucket / name, draft.blobs / bucket / name)
        taken, row = row, current()
        if row and row["revision"] == taken["revision"]:
            return row
    raise Unavailable("A workspace was synced again each time that it was being copied. Try again.")


def _take_recordings(folder: DataFolder, copy: Database, draft: DataFolder) -> None:
    with copy.writing() as connection:
        for row in connection.execute(select(recordings)).all():
            blobs = Label(row.session, row.number, row.owner).blobs
            if not (row.bytes and any(_link(folder.blobs / blob, draft.blobs / blob) for blob in blobs)):
                gone = recordings.c.session == row.session, recordings.c.number == row.number
                connection.execute(delete(recordings).where(*gone))


def _link(file: Path, to: Path) -> bool:
    """Returns whether the file existed. These files never change in place, so a hard link is a safe copy."""
    to.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(file, to)
    except OSError:
        if not to.exists():
            with suppress(FileNotFoundError):
                shutil.copyfile(file, to)
    return to.exists()


def _add(archive: tarfile.TarFile, file: Path, name: str) -> None:
    member, status = tarfile.TarInfo(name), file.stat()
    member.size, member.mtime, member.mode = status.st_size, int(status.st_mtime), 0o600
    with file.open("rb") as content:
        archive.addfile(member, content)
