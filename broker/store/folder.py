"""The data folder: what a broker keeps outside its database."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from broker.errors import Unavailable, WrongState


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.key_file = self.path / "broker.key"
        self.token_file = self.path / "admin.token"
        self.url_file = self.path / "broker.url"
        self.database_url = f"sqlite:///{self.path / 'broker.db'}"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from None

    def write_private(self, file: Path, text: str) -> None:
        """Write a 0600 file so that it is either whole or absent."""
        try:
            with tempfile.NamedTemporaryFile("w", dir=self.path, delete=False) as draft:
                draft.write(text)
                draft.flush()
                os.fsync(draft.fileno())
            os.replace(draft.name, file)
        except OSError as error:
            raise self._unusable(error) from None

    @contextmanager
    def first_boot_lock(self) -> Iterator[None]:
        """Keeps two processes from each making a key."""
        with self._lock("boot.lock", fcntl.LOCK_EX):
            yield

    @contextmanager
    def serving_lock(self) -> Iterator[None]:
        """Two brokers on one folder would take each other's sandboxes for orphans."""
        with self._lock("serve.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
            yield

    @contextmanager
    def _lock(self, name: str, mode: int) -> Iterator[None]:
        self.create()
        try:
            file = (self.path / name).open("a")
        except OSError as error:
            raise self._unusable(error) from None
        with file:
            try:
                fcntl.flock(file, mode)
            except BlockingIOError:
                raise WrongState(
                    f"Another broker is serving {self.path}. Stop it, or set BROKER_DATA_DIR to a new folder."
                ) from None
            yield

    def _unusable(self, error: OSError) -> Unavailable:
        return Unavailable(f"Cannot write to {self.path}: {error.strerror}. Set BROKER_DATA_DIR elsewhere.")
