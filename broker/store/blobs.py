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
    """Blobs are grouped in buckets. A name is trusted: callers must check any that came from a user."""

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

    def keep(self, bucket: str, name: str, file: Path, *, durably: bool = False) -> None:
        self.keep_all(bucket, {name: file}, durably=durably)

    def size(self, bucket: str, name: str) -> int | None:
        return self.sizes(bucket, [name]).get(name)

    @abstractmethod
    def keep_all(self, bucket: str, files: Mapping[str, Path], *, durably: bool = False) -> None:
        """Move files from a scratch folder into a bucket, where each is either whole or absent."""

    @abstractmethod
    def open(self, bucket: str, name: str) -> IO[bytes]:
        """Raise FileNotFoundError if it is absent. An open blob stays readable if deleted or replaced."""

    @abstractmethod
    def sizes(self, bucket: str, names: Collection[str]) -> dict[str, int]:
        """Return the sizes of the named blobs that exist."""

    @abstractmethod
    def touch(self, bucket: str, name: str) -> bool:
        """Mark the blob as used, and return whether it exists."""

    @abstractmethod
    def names(self, bucket: str) -> set[str]: ...

    @abstractmethod
    def inventory(self, bucket: str) -> list[BlobInfo]: ...

    @abstractmethod
    def delete(self, bucket: str, *names: str) -> None: ...

    @abstractmethod
    def delete_unused(self, bucket: str, blob: BlobInfo) -> bool:
        """Delete it, unless it was used or deleted since the inventory."""

    @abstractmethod
    def delete_bucket(self, bucket: str) -> None: ...

    @abstractmethod
    def sweep(self) -> None:
        """Free the space of deleted blobs."""


class FolderBlobs(Blobs):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._folder = folder

    def keep_all(self, bucket: str, files: Mapping[str, Path], *, durably: bool = False) -> None:
        try:
            (self._folder / bucket).mkdir(parents=True, exist_ok=True)
            for name, file in files.items():
                if durably:
                    with file.open("rb") as written:
                        os.fsync(written.fileno())
                os.replace(file, self._folder / bucket / name)
        except OSError as error:
            raise disk_failure(error) from None

    def open(self, bucket: str, name: str) -> IO[bytes]:
        return (self._folder / bucket / name).open("rb")

    def sizes(self, bucket: str, names: Collection[str]) -> dict[str, int]:
        return {name: status.st_size for name, status in self._statuses(bucket, names)}

    def touch(self, bucket: str, name: str) -> bool:
        try:
            os.utime(self._folder / bucket / name)
        except FileNotFoundError:
            return False
        return True

    def names(self, bucket: str) -> set[str]:
        try:
            return set(os.listdir(self._folder / bucket))
        except FileNotFoundError:
            return set()

    def inventory(self, bucket: str) -> list[BlobInfo]:
        statuses = self._statuses(bucket, self.names(bucket))
        return [BlobInfo(name, status.st_size, status.st_mtime) for name, status in statuses]

    def delete(self, bucket: str, *names: str) -> None:
        for name in names:
            (self._folder / bucket / name).unlink(missing_ok=True)

    def delete_unused(self, bucket: str, blob: BlobInfo) -> bool:
        is_unused = any(status.st_mtime <= blob.used for _, status in self._statuses(bucket, [blob.name]))
        if is_unused:
            self.delete(bucket, blob.name)
        return is_unused

    def delete_bucket(self, bucket: str) -> None:
        shutil.rmtree(self._folder / bucket, ignore_errors=True)

    def sweep(self) -> None:
        """The file system frees a file when its last reader closes it."""

    def _statuses(self, bucket: str, names: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
        for name in names:
            with suppress(FileNotFoundError):
                yield name, os.stat(os.path.join(self._folder, bucket, name))


def disk_failure(error: OSError) -> Unavailable:
    return Unavailable(f"The broker cannot store files ({error.strerror}). Check its data folder's disk.")
