"""The data folder: what a broker keeps outside its database."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from broker.errors import Unavailable, WrongState
from broker.user_files import write_atomically

_LOCK_RETRY_SECONDS = 0.5


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.key_file = self.path / "broker.key"
        self.token_file = self.path / "admin.token"
        self.url_file = self.path / "broker.url"
        self.certificate_file = self.path / "broker.crt"
        self.database_file = self.path / "broker.db"
        self.database_url = f"sqlite:///{self.database_file}"
        self.blobs = self.path / "blobs"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from None

    def write_private(self, file: Path, text: str) -> None:
        """Write a 0600 file so that it is either whole or absent."""
        try:
            write_atomically(file, text.encode(), 0o600)
        except OSError as error:
            raise self._unusable(error) from None

    def first_boot_lock(self) -> AbstractContextManager[None]:
        """Keeps two processes from each making a key."""
        return self._lock("boot.lock")

    def starting_lock(self) -> AbstractContextManager[None]:
        """Keeps two clients from each starting a broker."""
        return self._lock("start.lock")

    @contextmanager
    def draft(self) -> Iterator["DataFolder"]:
        """Yield an empty data folder inside this one, for one backup or restore at a time."""
        draft = DataFolder(self.path / ".backup-draft")
        with self._lock("backup.lock"):
            shutil.rmtree(draft.path, ignore_errors=True)  # left by a process that was killed
            draft.create()
            try:
                yield draft
            finally:
                shutil.rmtree(draft.path, ignore_errors=True)

    @contextmanager
    def serving_lock(self) -> Iterator[None]:
        """Two brokers on one folder would take each other's sandboxes for orphans."""
        with self._open("serve.lock") as file:
            # `is_served` holds the lock for a moment, so retry briefly.
            deadline = time.monotonic() + _LOCK_RETRY_SECONDS
            while not _try_lock(file, fcntl.LOCK_EX):
                if time.monotonic() > deadline:
                    file.seek(0)
                    raise WrongState(
                        f"Another broker is serving {self.path}, as process {file.read() or 'unknown'}. "
                        "Stop it, or set BROKER_DATA_DIR to a new folder."
                    )
                time.sleep(_LOCK_RETRY_SECONDS / 20)
            self.url_file.unlink(missing_ok=True)  # left by a broker that was killed
            file.truncate(0)
            print(os.getpid(), end="", file=file, flush=True)
            yield

    def is_served(self) -> bool:
        with self._open("serve.lock") as file:
            return not _try_lock(file, fcntl.LOCK_SH)

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        with self._open(name) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _open(self, name: str) -> IO[str]:
        self.create()
        try:
            return (self.path / name).open("a+")
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OSError) -> Unavailable:
        return Unavailable(f"Cannot write to {self.path}: {error.strerror}. Set BROKER_DATA_DIR elsewhere.")


def _try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
