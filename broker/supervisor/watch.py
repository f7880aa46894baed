"""Sees which of the project's files an install reads, with inotify. Access times are off on many disks."""

import ctypes
import os
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from broker.link.frames import Header
from broker.supervisor.loop import Loop

_ACCESS, _OPEN, _MOVED_TO, _CREATE = 0x1, 0x20, 0x80, 0x100
_OVERFLOW, _IS_FOLDER = 0x4000, 0x4000_0000
_EVENT = struct.Struct("iIII")


class Watch:
    """A folder's path ends in a slash, except for the root's, which is empty."""

    def __init__(self, root: Path, sources: Collection[str], loop: Loop) -> None:
        self._root, self._sources, self._loop = root, frozenset(sources), loop
        self._folders = {"", *(folder for name in sources for folder in _folders_of(name))}
        self._watched: dict[int, str] = {}
        self._opened: set[str] = set()
        self._listed: set[str] = set()
        self._created: set[str] = set()
        # Without inotify, or past its limits, everything counts as read.
        self.is_complete = False
        self._descriptor = -1
        with suppress(AttributeError, OSError):
            self._begin()

    def places(self) -> list[Path]:
        """Returns the paths to measure for disk use. Listing folders would count as a read by the install."""
        return [self._root / name for name in self._sources.union(self._created.copy()) if name[-1] != "/"]

    def finish(self) -> Header:
        if self._descriptor >= 0:
            self._drain()
            self._loop.close(self._descriptor)
        created = [name for name in self._created if os.path.lexists(self._root / name)]
        return {
            "opened": list(self._opened & self._sources if self.is_complete else self._sources),
            "listed": list(self._listed if self.is_complete else self._folders),
            "created": created,
        }

    def _begin(self) -> None:
        libc = ctypes.CDLL(None)
        self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            return
        self._loop.on_readable(self._descriptor, self._drain)
        for folder in self._folders:
            path = os.fsencode(self._root / folder)
            number = libc.inotify_add_watch(self._descriptor, path, _ACCESS | _OPEN | _MOVED_TO | _CREATE)
            if number < 0:
                return
            self._watched[number] = folder
        self.is_complete = True

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            while events := os.read(self._descriptor, 1 << 16):
                at = 0
                while at < len(events):
                    number, kinds, _, size = _EVENT.unpack_from(events, at)
                    at += _EVENT.size + size
                    self._note(
                        self._watched.get(number), os.fsdecode(events[at - size : at].rstrip(b"\0")), kinds
                    )

    def _note(self, folder: str | None, name: str, kinds: int) -> None:
        if kinds & _OVERFLOW:
            self.is_complete = False
        elif folder is None:
            return
        elif kinds & (_CREATE | _MOVED_TO):
            self._created.add(folder + name)
        elif not kinds & _IS_FOLDER:
            self._opened.add(folder + name)
        elif kinds & _ACCESS and not name:
            self._listed.add(folder)


def _folders_of(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield f"{name}/"
