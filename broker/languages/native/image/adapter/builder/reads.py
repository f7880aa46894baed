"""Remembers which of the workspace's files a step has read, so that it can be skipped until one changes."""

import ctypes
import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_OPEN, _OVERFLOW, _IS_FOLDER = 0x20, 0x4000, 0x4000_0000
_EVENT = struct.Struct("iIII")


def are_unchanged(record: Path) -> bool:
    with suppress(OSError):
        return all(os.stat(path).st_mtime_ns == time for path, time in json.loads(record.read_text()).items())
    return False


@contextmanager
def recorded(workspace: Path, record: Path) -> Iterator[None]:
    """Leaves no record if the block fails, or if inotify cannot see all that it reads."""
    record.unlink(missing_ok=True)
    libc = ctypes.CDLL(None)
    inotify = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    paths = [folder for folder, _, _ in os.walk(workspace)]
    folders = {libc.inotify_add_watch(inotify, os.fsencode(path), _OPEN): path for path in paths}
    yield
    if -1 in folders:
        return
    events = list(_events(inotify))
    if not any(kinds & _OVERFLOW for _, kinds, _ in events):
        read = {
            f"{folders[number]}/{name}" for number, kinds, name in events if name and not kinds & _IS_FOLDER
        }
        record.write_text(
            json.dumps({path: os.stat(path).st_mtime_ns for path in filter(os.path.exists, read)})
        )


def _events(inotify: int) -> Iterator[tuple[int, int, str]]:
    """The descriptor is left to the process's exit, since closing it takes tens of milliseconds."""
    with suppress(BlockingIOError):
        while data := os.read(inotify, 1 << 16):
            at = 0
            while at < len(data):
                number, kinds, _, size = _EVENT.unpack_from(data, at)
                at += _EVENT.size + size
                yield number, kinds, os.fsdecode(data[at - size : at].rstrip(b"\0"))
