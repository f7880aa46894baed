"""Receives the workspace, reads files back, and measures the disk."""

import errno
import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

from broker.link.frames import MAX_PAYLOAD_BYTES, Header, LinkFrame


def write_files(root: Path, entries: list[Header], payload: bytes) -> None:
    """Each entry is a symlink, or the next `size` bytes of the payload, to go at `offset` in a file."""
    taken = 0
    for entry in entries:
        path = inside(root, entry["path"])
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
        # This clock is finer than the file system's, so a program's write in the same tick is detected.
        now = time.time()
        # Python trusts cached bytecode if the size and the whole second match: an edit must change one.
        changed = previous + (mode == "xb") if int(previous) >= int(now) else now
        os.utime(path, (changed, changed))


def make_folder(root: Path, name: str) -> None:
    path = inside(root, name)
    if path.is_symlink() or not path.is_dir():
        _clear(path)
        path.mkdir(parents=True)


def remove(root: Path, name: str) -> None:
    _clear(inside(root, name))


def read_file(path: str, offset: int) -> LinkFrame:
    # Without O_NONBLOCK, a pipe in a file's place would hang the supervisor.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        file.seek(offset)
        return LinkFrame({"size": status.st_size}, file.read(MAX_PAYLOAD_BYTES))


def list_folder(root: Path, name: str) -> LinkFrame:
    """Returns the names in the folder, one on each line."""
    path = inside(root, name)
    return LinkFrame(
        {}, b"\n".join(os.listdir(os.fsencode(path)) if path.is_dir() else ())[:MAX_PAYLOAD_BYTES]
    )


def find(folder: Path, ending: str) -> list[str]:
    name = ending.rpartition("/")[2]
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) if name in names)
    return sorted((path for path in paths if path.endswith(f"/{ending}")), key=len)[:20]


def disk_usage(places: list[Path]) -> int:
    total = 0
    for place in places:
        within = (os.path.join(parent, name) for parent, _, names in os.walk(place) for name in names)
        for path in within if os.path.isdir(place) and not os.path.islink(place) else [str(place)]:
            with suppress(OSError):
                total += os.lstat(path).st_blocks * 512
    return total


def inside(root: Path, name: str) -> Path:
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
