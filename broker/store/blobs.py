"""Large things that are not rows: uploaded files and dependency archives. Its calls block."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from broker.errors import Unavailable


@dataclass(frozen=True)
class BlobInfo:
    name: str
    size: int
    used: float


class Blobs:
    """Blobs are grouped on shelves. The broker makes up every name; none comes from a caller unchecked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._drafts = folder / "drafts"

    def discard_drafts(self) -> None:
        shutil.rmtree(self._drafts, ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder on the same disk, for as long as the block lasts. /tmp may be memory."""
        try:
            self._drafts.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._drafts) as folder:
                yield Path(folder).resolve()
        except OSError as error:
            raise _failure(error) from None

    def keep(self, shelf: str, name: str, file: Path, *, durably: bool = False) -> None:
        """Move a file from a scratch folder onto a shelf, where it is either whole or absent."""
        try:
            if durably:
                with file.open("rb") as written:
                    os.fsync(written.fileno())
            (self._folder / shelf).mkdir(parents=True, exist_ok=True)
            os.replace(file, self._folder / shelf / name)
        except OSError as error:
            raise _failure(error) from None

    def open(self, shelf: str, name: str) -> IO[bytes]:
        return (self._folder / shelf / name).open("rb")

    def size(self, shelf: str, name: str) -> int | None:
        try:
            return os.stat(os.path.join(self._folder, shelf, name)).st_size
        except FileNotFoundError:
            return None

    def touch(self, shelf: str, name: str) -> None:
        with suppress(FileNotFoundError):
            os.utime(self._folder / shelf / name)

    def names(self, shelf: str) -> set[str]:
        try:
            return set(os.listdir(self._folder / shelf))
        except FileNotFoundError:
            return set()

    def inventory(self, shelf: str) -> list[BlobInfo]:
        found = []
        for name in self.names(shelf):
            with suppress(FileNotFoundError):
                status = (self._folder / shelf / name).stat()
                found.append(BlobInfo(name, status.st_size, status.st_mtime))
        return found

    def delete(self, shelf: str, name: str) -> None:
        (self._folder / shelf / name).unlink(missing_ok=True)

    def delete_shelf(self, shelf: str) -> None:
        shutil.rmtree(self._folder / shelf, ignore_errors=True)


def _failure(error: OSError) -> Unavailable:
    return Unavailable(f"The broker cannot store files ({error.strerror}). Check its data folder's disk.")
