"""Packs a sandbox's folders into a tar file, and unpacks one. This is slow, so it has its own process."""

import json
import os
import stat
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from broker.supervisor import files

_ORIGINS, _EXACT_TIME = "origins", "modified"
_LARGEST_REWRITTEN = 256 * 1024


def pack(archive: str, folders: dict[str, str]) -> None:
    with tarfile.open(archive, "w", pax_headers={_ORIGINS: json.dumps(folders)}) as tar:
        for name, folder in folders.items():
            tar.add(folder, name, filter=_plain)


def _plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mtime = int(member.mtime)  # a fraction would cost every member an extended header
    return member


def stream_opening(folders: dict[str, str]) -> bytes:
    """The start of an archive that is streamed. Its members follow."""
    return tarfile.TarInfo.create_pax_global_header({_ORIGINS: json.dumps(folders)})


def stream_member(name: str, path: Path, part_bytes: int) -> Iterator[bytes]:
    status, described = path.lstat(), tarfile.TarInfo(name)
    described.mode, described.pax_headers = status.st_mode & 0o777, {_EXACT_TIME: str(status.st_mtime_ns)}
    if stat.S_ISDIR(status.st_mode):
        described.type = tarfile.DIRTYPE
    elif stat.S_ISLNK(status.st_mode):
        described.type, described.linkname = tarfile.SYMTYPE, os.readlink(path)
    else:
        described.size = status.st_size
    yield described.tobuf()
    if described.size:
        # Without O_NONBLOCK, a pipe in the file's place would hang the supervisor.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            yield from (file.read(part_bytes) for _ in range(0, described.size, part_bytes))
    if padding := -described.size % tarfile.BLOCKSIZE:
        yield bytes(padding)


def stream_last_member(name: str, content: bytes, part_bytes: int) -> Iterator[bytes]:
    described = tarfile.TarInfo(name)
    described.size = len(content)
    yield described.tobuf()
    yield from (content[start : start + part_bytes] for start in range(0, len(content), part_bytes))
    yield bytes(-len(content) % tarfile.BLOCKSIZE + 2 * tarfile.BLOCKSIZE)


def unpack(archive: str, folders: dict[str, str]) -> None:
    with tarfile.open(archive) as tar:
        origins: dict[str, str] = json.loads(tar.pax_headers[_ORIGINS])
        # Only process sandboxes differ in their paths, which installers write into scripts.
        moves = {
            os.fsencode(old): os.fsencode(folders[name])
            for name, old in origins.items()
            if old != folders[name]
        }
        made = set(map(Path, folders.values()))
        for member in tar:
            name, _, rest = member.name.partition("/")
            path = Path(folders[name], rest)
            _make_folder(path if member.isdir() else path.parent, made)
            if not member.isdir():
                files.clear(path)  # an earlier archive may have had it too
            if member.issym():
                path.symlink_to(os.fsdecode(_moved(os.fsencode(member.linkname), moves)))
            elif content := tar.extractfile(member):
                _write(path, content, member, moves)
    os.unlink(archive)


def _make_folder(path: Path, made: set[Path]) -> None:
    if path not in made:
        _make_folder(path.parent, made)
        files.make_folder(path.parent, path.name)
        made.add(path)


def _write(path: Path, content: Any, member: tarfile.TarInfo, moves: dict[bytes, bytes]) -> None:
    with path.open("wb") as file:
        while chunk := content.read(1024 * 1024):
            is_script = moves and member.size <= _LARGEST_REWRITTEN and b"\0" not in chunk
            file.write(_moved(chunk, moves) if is_script else chunk)
    path.chmod(member.mode)
    # Or cached bytecode and a build's files would be thought stale.
    modified = int(member.pax_headers.get(_EXACT_TIME) or member.mtime * 1_000_000_000)
    os.utime(path, ns=(modified, modified))


def _moved(text: bytes, moves: dict[bytes, bytes]) -> bytes:
    for old, new in moves.items():
        text = text.replace(old, new)
    return text


def main(action: str, archive: str, folders: str) -> None:
    try:
        {"pack": pack, "unpack": unpack}[action](archive, json.loads(folders))
    except (OSError, tarfile.TarError) as error:
        sys.exit(str(error))
