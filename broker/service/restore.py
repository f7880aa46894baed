"""Restores a backup. It is unpacked and checked in a draft folder first, and overwrites nothing."""

import gzip
import json
import os
import re
import shutil
import tarfile
import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sqlalchemy import delete, update

from broker.audit.chain import Entry, Verdict
from broker.errors import InvalidRequest, NotFound, WrongState
from broker.service.backup import FORMAT, LABEL, sqlite_file
from broker.service.installation import Installation
from broker.settings import Settings
from broker.store.folder import DataFolder
from broker.store.schema import sessions, sign_ins, timestamp

_MEMBER = re.compile(
    r"broker\.db|broker\.key|admin\.token|blobs/(recordings|uploads/\w+)/\w[\w.-]*", re.ASCII
)
_PIECE_BYTES = 1024 * 1024
_ELSEWHERE = "Nothing was changed. Move it away, or set BROKER_DATA_DIR to a new folder."


@dataclass(frozen=True)
class Restored:
    # When the backup was taken.
    time: str
    verdict: Verdict


def restore(settings: Settings, source: IO[bytes]) -> Restored:
    folder, database_file = DataFolder(settings.data_dir), sqlite_file(settings)
    with folder.serving_lock(), folder.draft() as draft, folder.first_boot_lock():
        # SQLite would apply a leftover write-ahead log to the restored file.
        for file in (database_file, Path(f"{database_file}-wal")):
            if os.path.lexists(file):
                raise WrongState(f"A restore never overwrites, and {file} exists. {_ELSEWHERE}")
        time = _unpack(source, draft)
        _settle_secrets(settings, folder, draft)
        restored = Restored(time, _prepare(settings, draft, time))
        for file in draft.path.rglob("*"):
            name = file.relative_to(draft.path).as_posix()
            if _MEMBER.fullmatch(name) and file != draft.database_file and not (folder.path / name).exists():
                _move(file, folder.path / name)
        # The database is moved last, so that an interrupted restore can be run again.
        os.sync()
        _move(draft.database_file, database_file)
        os.sync()
    return restored


def _unpack(source: IO[bytes], draft: DataFolder) -> str:
    time = None
    try:
        with gzip.GzipFile(fileobj=source) as packed, tarfile.open(fileobj=packed, mode="r|") as archive:
            for member in archive:
                is_known = _MEMBER.fullmatch(member.name) if time else member.name == LABEL
                if not (is_known and member.isfile() and (content := archive.extractfile(member))):
                    raise _not_a_backup(f"it holds {member.name[:80]!r}")
                if time:
                    _write(content, draft.path / member.name)
                else:
                    time = _time_of(content)
            # The checksum is at the very end.
            while packed.read(_PIECE_BYTES):
                pass
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise _not_a_backup(str(error)) from None
    if not (time and draft.database_file.exists()):
        raise _not_a_backup("it holds no database")
    return time


def _time_of(label: IO[bytes]) -> str:
    try:
        fields = json.loads(label.read(_PIECE_BYTES))
        if fields["format"] > FORMAT:
            raise WrongState("The backup was written by a newer debug-broker. Upgrade this one.")
        return str(fields["time"])
    except (ValueError, LookupError, TypeError):
        raise _not_a_backup(f"its {LABEL} cannot be read") from None


def _settle_secrets(settings: Settings, folder: DataFolder, draft: DataFolder) -> None:
    """Reconciles the backup's key and token with those of a folder that lost only its database."""
    for here, brought in ((folder.key_file, draft.key_file), (folder.token_file, draft.token_file)):
        if here.exists() and not brought.exists():
            shutil.copy(here, brought)
        elif here.exists() and here.read_bytes().strip() != brought.read_bytes().strip():
            raise WrongState(f"{here} is not the one in the backup. {_ELSEWHERE}")
    if not (settings.key_file or draft.key_file.exists()):
        raise NotFound(
            "The backup holds no key. Set BROKER_KEY_FILE to a file with it, "
            f"or put it back as {folder.key_file}."
        )


def _prepare(settings: Settings, draft: DataFolder, time: str) -> Verdict:
    """Opening the draft installation checks the key and migrates the database."""
    try:
        installation = Installation.open(
            settings.model_copy(update={"data_dir": draft.path, "database_url": None})
        )
    except WrongState:
        raise WrongState(
            f"The key in {settings.key_file or DataFolder(settings.data_dir).key_file} is not the one "
            "that the backup was made with. Set BROKER_KEY_FILE to a file with that key."
        ) from None
    with closing(installation.database) as database:
        verdict = installation.chain.verify()
        # Open sessions are ended, since their programs have moved on or are gone.
        reason = "the broker was restored from a backup"
        ending = update(sessions).values(ended=timestamp(), end_reason=reason, sealed=None)
        with database.writing() as connection:
            ended = connection.scalars(
                ending.where(sessions.c.ended.is_(None)).returning(sessions.c.id)
            ).all()
            # Otherwise a sign-in link that was used after the backup would work again.
            connection.execute(delete(sign_ins))
        stops = [Entry(None, id, "stop", "ok", detail={"why": reason}) for id in ended]
        installation.chain.append([Entry(None, None, "restore", "ok", detail={"taken": time}), *stops])
    return verdict


def _write(content: IO[bytes], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as written:
        shutil.copyfileobj(content, written, _PIECE_BYTES)


def _move(file: Path, to: Path) -> None:
    """The destination appears whole or not at all, even on another disk."""
    to.parent.mkdir(parents=True, exist_ok=True)
    Path(shutil.move(file, to.with_name(f".{to.name}.part"))).rename(to)


def _not_a_backup(why: str) -> InvalidRequest:
    return InvalidRequest(
        f"That is not a whole backup by `debug-broker backup` ({why}). Nothing was changed."
    )
