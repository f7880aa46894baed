"""A workspace, and its files at one moment."""

import hashlib
import io
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Protocol

from broker.environments.jobs import Requester
from broker.workspaces.listing import version_of
from broker.workspaces.manifest import Manifest, resolve
from broker.workspaces.text import decode

_LARGEST_TEXT_BYTES = 8 * 1024 * 1024
_MOST_DIGESTS = 20_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: str
    files: Manifest
    open: Callable[[str], IO[bytes]]
    # The root's absolute path, as its user knows it.
    root: str | None
    # The root on the broker's own disk, if the workspace is a folder there.
    folder: Path | None = None
    empty_folders: tuple[str, ...] = ()
    # Notes for the user about files that were not copied.
    notes: tuple[str, ...] = ()

    def digest(self, path: str) -> str:
        """Return a digest that is the same for equal content in any workspace."""
        entry = self.files[path]
        if self.folder is None or entry.link is not None:
            return entry.version
        return _digest_on_disk(self.folder / path, entry.version)

    def read(self, path: str) -> str | None:
        """A text file of the workspace, or None."""
        found = follow(self.files, path)
        if found is None:
            return None
        try:
            with self.open(found) as file:
                return decode(file.read(_LARGEST_TEXT_BYTES))
        except OSError:
            return None


class Workspace(Protocol):
    @property
    def name(self) -> str: ...

    async def snapshot(self, requester: Requester, wanted: Sequence[str]) -> Snapshot:
        """`wanted` are files, as the caller named them, to take even if an ignore file excludes them."""


def follow(files: Manifest, path: str) -> str | None:
    """The regular file that the path leads to, through any symlinks within the workspace."""
    found = resolve(files, path)
    return found if found in files else None


@lru_cache(maxsize=_MOST_DIGESTS)
def _digest_on_disk(path: Path, version: str) -> str:
    """If the file changed since it was listed, return `version`, which equals no content's digest."""
    with suppress(OSError), open_plain(path) as file:
        if version_of(os.fstat(file.fileno())) == version:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            if version_of(os.fstat(file.fileno())) == version:
                return digest
    return version


def open_plain(path: Path) -> io.BufferedReader:
    """Neither follow a link nor block on a pipe, since the file may have been swapped since listing."""
    plain = os.O_NOFOLLOW | os.O_NONBLOCK
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | plain))
