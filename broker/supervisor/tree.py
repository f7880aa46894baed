"""A folder whose files' origins are known, so that a run's changes can be undone.

Only files, links and empty folders are recorded. A folder's path ends in a slash.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from broker.supervisor import files

# A stamp changes whenever a file is written, replaced or given another mode. None means that it is absent.
Stamp = int | None

FOLDER: Stamp = 0


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.sources: dict[str, Stamp] = {}
        self.installed: dict[str, Stamp] = {}
        # What builds have made, and what they have done to the install's files.
        self.built: dict[str, Stamp] = {}

    def note_installed(self) -> None:
        self.installed = dict(self.walk())

    def note_built(self) -> None:
        found = {name: stamp for name, stamp in self.walk() if name not in self.sources}
        gone = {name: None for name in self.installed.keys() - found.keys() if self.stamp(name) is None}
        self.built = {
            name: stamp for name, stamp in found.items() if self.installed.get(name) != stamp
        } | gone

    def differences(self) -> list[str]:
        """Returns the files that are not recorded, and the recorded ones that have changed or gone."""
        expected = self.installed | self.built | self.sources
        changed = [name for name, stamp in self.walk() if expected.pop(name, None) != stamp]
        return changed + [
            name for name, stamp in expected.items() if stamp is not None and not self._is_folder(name)
        ]

    def delete(self, names: Iterable[str]) -> None:
        """Forgets the files too. The folders that this empties go with them."""
        for name in list(names):
            for origin in (self.sources, self.installed, self.built):
                origin.pop(name, None)
            if self.stamp(name) not in (None, FOLDER):
                files.remove(self.root, name)
            self._prune(name)

    def stamp(self, name: str) -> Stamp:
        try:
            return stamp_of(os.lstat(f"{self.root}/{name}"))
        except OSError:
            return None

    def walk(self) -> Iterator[tuple[str, Stamp]]:
        pending = [""] if self.root.is_dir() else []
        while pending:
            with os.scandir(f"{self.root}/{(prefix := pending.pop())}") as listing:
                items = list(listing)
            if prefix and not items:
                yield prefix, FOLDER
            for item in items:
                if item.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{item.name}/")
                else:
                    yield prefix + item.name, stamp_of(item.stat(follow_symlinks=False))

    def _is_folder(self, name: str) -> bool:
        path = self.root / name
        return name[-1] == "/" and path.is_dir() and path.resolve() == path

    def _prune(self, name: str) -> None:
        """Removes the folders of the path that are empty, unless they are recorded."""
        with suppress(OSError):
            while name := name.rpartition("/")[0]:
                if any(f"{name}/" in origin for origin in (self.sources, self.installed, self.built)):
                    return
                files.inside(self.root, name).rmdir()


def stamp_of(status: os.stat_result) -> Stamp:
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    return hash((status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
