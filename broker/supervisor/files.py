"""Receives the workspace, reads files back, and measures the disk."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from broker.link.frames import MAX_PAYLOAD_BYTES, Header, LinkFrame


def write_files(root: Path, entries: list[Header], payload: bytes) -> None:
    for entry, content in contents(entries, payload):
        write_file(root, entry, content)


def contents(entries: list[Header], payload: bytes) -> Iterator[tuple[Header, bytes]]:
    """Each entry has the next `size` bytes of the payload."""
    taken = 0
    for entry in entries:
        yield entry, payload[taken : (taken := taken + entry.get("size", 0))]


def write_file(root: Path, entry: Header, content: bytes) -> Path:
    """The entry is a symlink, a new file, or with an `offset` the next part of a file."""
    path = inside(root, entry["path"])
    if not entry.get("offset"):
        clear(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    if "link" in entry:
        path.symlink_to(entry["link"])
        return path
    with path.open("ab" if entry.get("offset") else "xb") as file:
        file.write(content)
    if entry.get("executable"):
        path.chmod(0o755)
    return path


def make_folder(root: Path, name: str) -> None:
    path = inside(root, name)
    if path.is_symlink() or not path.is_dir():
        clear(path)
        path.mkdir(parents=True)


def remove(root: Path, name: str) -> None:
    clear(inside(root, name))


def hold(root: Path, folder: str, name: str, moves: bool) -> None:
    source, target = inside(root, folder), inside(root, name)
    with suppress(FileNotFoundError, NotADirectoryError):
        if moves:
            source.rename(target)
            return
        target.mkdir()
        for file in sorted(os.listdir(source), reverse=True):
            with suppress(OSError):
                os.link(source / file, target / file, follow_symlinks=False)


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


def clear(path: Path) -> None:
    """Removes whatever is at the path."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()
