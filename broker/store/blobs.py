"""Blob storage for uploaded files, recordings and dependency archives. Its calls block."""

import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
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


class Blobs(ABC):
    """Blobs are grouped in namespaces called shelves. No name comes from a caller unchecked."""

    def __init__(self, folder: Path) -> None:
        self._drafts = folder / "drafts"

    def discard_drafts(self) -> None:
        shutil.rmtree(self._drafts, ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a temporary folder on the data folder's disk, since /tmp may be in memory."""
        try:
            self._drafts.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._drafts) as folder:
                yield Path(folder).resolve()
        except OSError as error:
            raise disk_failure(error) from None

    def keep(self, shelf: str, name: str, file: Path, *, durably: bool = False) -> None:
        self.keep_all(shelf, {name: file}, durably=durably)

    def size(self, shelf: str, name: str) -> int | None:
        return self.sizes(shelf, [name]).get(name)

    @abstractmethod
    def keep_all(self, shelf: str, files: Mapping[str, Path], *, durably: bool = False) -> None:
        """Move files from a scratch folder onto a shelf, where each is either whole or absent."""

    @abstractmethod
    def open(self, shelf: str, name: str) -> IO[bytes]:
        """Raise FileNotFoundError if it is absent. An open blob stays readable if deleted or replaced."""

    @abstractmethod
    def sizes(self, shelf: str, names: Collection[str]) -> dict[str, int]:
        """Return the sizes of the named blobs that exist."""

    @abstractmethod
    def touch(self, shelf: str, name: str) -> bool:
        """Mark the blob as used, and return whether it exists."""

    @abstractmethod
    def names(self, shelf: str) -> set[str]: ...

    @abstractmethod
    def inventory(self, shelf: str) -> list[BlobInfo]: ...

    @abstractmethod
    def delete(self, shelf: str, *names: str) -> None: ...

    @abstractmethod
    def delete_unused(self, shelf: str, blob: BlobInfo) -> bool:
        """Delete it, unless it was used or deleted since the inventory."""

    @abstractmethod
    def delete_shelf(self, shelf: str) -> None: ...

    @abstractmethod
    def sweep(self) -> None:
        """Free the space of deleted blobs."""


class FolderBlobs(Blobs):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._folder = folder

    def keep_all(self, shelf: str, files: Mapping[str, Path], *, durably: bool = False) -> None:
        try:
            (self._folder / shelf).mkdir(parents=True, exist_ok=True)
            for name, file in files.items():
                if durably:
                    with file.open("rb") as written:
                        os.fsync(written.fileno())
                os.replace(file, self._folder / shelf / name)
        except OSError as error:
            raise disk_failure(error) from None

    def open(self, shelf: str, name: str) -> IO[bytes]:
        return (self._folder / shelf / name).open("rb")

    def sizes(self, shelf: str, names: Collection[str]) -> dict[str, int]:
        return {name: status.st_size for name, status in self._statuses(shelf, names)}

    def touch(self, shelf: str, name: str) -> bool:
        try:
            os.utime(self._folder / shelf / name)
        except FileNotFoundError:
            return False
        return True

    def names(self, shelf: str) -> set[str]:
        try:
            return set(os.listdir(self._folder / shelf))
        except FileNotFoundError:
            return set()

    def inventory(self, shelf: str) -> list[BlobInfo]:
        statuses = self._statuses(shelf, self.names(shelf))
        return [BlobInfo(name, status.st_size, status.st_mtime) for name, status in statuses]

    def delete(self, shelf: str, *names: str) -> None:
        for name in names:
            (self._folder / shelf / name).unlink(missing_ok=True)

    def delete_unused(self, shelf: str, blob: BlobInfo) -> bool:
        is_unused = any(status.st_mtime <= blob.used for _, status in self._statuses(shelf, [blob.name]))
        if is_unused:
            self.delete(shelf, blob.name)
        return is_unused

    def delete_shelf(self, shelf: str) -> None:
        shutil.rmtree(self._folder / shelf, ignore_errors=True)

    def sweep(self) -> None:
        """The file system frees a file when its last reader closes it."""

    def _statuses(self, shelf: str, names: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
        for name in names:
            with suppress(FileNotFoundError):
                yield name, os.stat(os.path.join(self._folder, shelf, name))


def disk_failure(error: OSError) -> Unavailable:
    return Unavailable(f"The broker cannot store files ({error.strerror}). Check its data folder's disk.")
