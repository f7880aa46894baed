"""The sandbox's copy of the project. It tracks each file's origin, so that a run's changes can be undone.

Only files, links and empty folders are recorded. A folder's path ends in a slash.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from broker.link.frames import Header
from broker.supervisor import files

# A stamp changes whenever a file is written, replaced or given another mode. None means that it is absent.
Stamp = int | None

_FOLDER: Stamp = 0


class Workspace:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.sources: dict[str, Stamp] = {}
        self._installed: dict[str, Stamp] = {}
        # What builds have made, and what they have done to the install's files.
        self._built: dict[str, Stamp] = {}

    def write(self, entries: list[Header], payload: bytes) -> None:
        files.write_files(self._root, [entry for entry in entries if entry["path"][-1] != "/"], payload)
        for name in (entry["path"] for entry in entries):
            if name[-1] == "/":
                files.make_folder(self._root, name)
            self.sources[name] = self._stamp(name)
            self._built.pop(name, None)

    def remove(self, names: list[str]) -> None:
        for name in names:
            self.sources.pop(name, None)
            if name[-1] != "/":
                files.remove(self._root, name)
            self._prune(name)

    def note_installed(self) -> None:
        self._installed = dict(self._walk())

    def note_built(self) -> None:
        found = {name: stamp for name, stamp in self._walk() if name not in self.sources}
        gone = {name: None for name in self._installed.keys() - found.keys() if self._stamp(name) is None}
        self._built = {
            name: stamp for name, stamp in found.items() if self._installed.get(name) != stamp
        } | gone

    def reset(self, keeps_built: bool) -> list[str]:
        """Removes the files that are not recorded. Returns the recorded ones that have changed."""
        if not keeps_built:
            self._built = {}
        expected = self._installed | self._built | self.sources
        changed = []
        for name, stamp in list(self._walk()):
            if expected.get(name) is None:
                if name[-1] != "/":
                    os.unlink(self._root / name)
                self._prune(name)
            elif expected.pop(name) != stamp:
                changed.append(name)
        return changed + [name for name, stamp in expected.items() if self._stamp(name) != stamp]

    def changed_sources(self) -> list[str]:
        return [name for name, stamp in self.sources.items() if self._stamp(name) != stamp]

    def _prune(self, name: str) -> None:
        """Removes the folders of the path that are empty, unless they are recorded."""
        with suppress(OSError):
            while name := name.rpartition("/")[0]:
                if any(f"{name}/" in origin for origin in (self.sources, self._installed, self._built)):
                    return
                files.inside(self._root, name).rmdir()

    def _stamp(self, name: str) -> Stamp:
        try:
            return _stamp_of(os.lstat(self._root / name))
        except OSError:
            return None

    def _walk(self) -> Iterator[tuple[str, Stamp]]:
        pending = [""]
        while pending:
            with os.scandir(self._root / (prefix := pending.pop())) as listing:
                items = list(listing)
            if prefix and not items:
                yield prefix, _FOLDER
            for item in items:
                if item.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{item.name}/")
                else:
                    yield prefix + item.name, _stamp_of(item.stat(follow_symlinks=False))


def _stamp_of(status: os.stat_result) -> Stamp:
    if stat.S_ISDIR(status.st_mode):
        return _FOLDER
    return hash((status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
