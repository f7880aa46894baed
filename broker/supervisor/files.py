"""Receives the workspace, reads files back, and measures the disk."""

import errno
import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

from broker.link.frames import MAX_PAYLOAD_BYTES, Frame, Header


def write_files(root: Path, entries: list[Header], payload: bytes) -> None:
    """Each entry is a symlink, or the next `size` bytes of the payload, to go at `offset` in a file."""
    taken = 0
    for entry in entries:
        path = _inside(root, entry["path"])
        if entry.get("offset"):
            mode, previous = "ab", path.stat().st_mtime
        else:
            mode, previous = "xb", _clear(path)
            path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in entry:
            path.symlink_to(entry["link"])
            continue
        with path.open(mode) as file:
            file.write(payload[taken : taken + entry["size"]])
        taken += entry["size"]
        if entry.get("executable"):
            path.chmod(0o755)
        # Python trusts cached bytecode if the size and the whole second match: an edit must change one.
        if int(previous) >= int(time.time()):
            os.utime(path, (previous + (mode == "xb"),) * 2)


def remove_files(root: Path, paths: list[str]) -> None:
    for name in paths:
        path = _inside(root, name)
        _clear(path)
        with suppress(OSError):  # stops at the first folder that is not empty
            for folder in path.relative_to(root).parents[:-1]:
                (root / folder).rmdir()


def read_file(path: str, offset: int) -> Frame:
    # Without O_NONBLOCK, a pipe in a file's place would hang the supervisor.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        file.seek(offset)
        return Frame({"size": status.st_size}, file.read(MAX_PAYLOAD_BYTES))


def list_folder(root: Path, name: str) -> Frame:
    """The names, a line each."""
    path = _inside(root, name)
    return Frame({}, b"\n".join(os.listdir(os.fsencode(path)) if path.is_dir() else ())[:MAX_PAYLOAD_BYTES])


def find(folder: Path, ending: str) -> list[str]:
    name = ending.rpartition("/")[2]
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) if name in names)
    return sorted((path for path in paths if path.endswith(f"/{ending}")), key=len)[:20]


def disk_usage(folders: list[Path]) -> int:
    total = 0
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    total += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return total


def _inside(root: Path, name: str) -> Path:
    path = root / name
    if path.name == ".." or not Path(os.path.realpath(path.parent)).is_relative_to(root):
        raise OSError(errno.EPERM, f"{name} leads out of the workspace")
    return path


def _clear(path: Path) -> float:
    """Remove whatever is at the path, and return when it was last changed."""
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return 0
    if stat.S_ISDIR(status.st_mode):
        shutil.rmtree(path)
    else:
        path.unlink()
    return status.st_mtime
