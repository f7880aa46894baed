"""Packs a sandbox's folders into a tar file, and unpacks one. This is slow, so it has its own process."""

import json
import os
import sys
import tarfile
from pathlib import Path
from typing import Any

_ORIGINS = "origins"
_LARGEST_REWRITTEN = 256 * 1024


def pack(archive: str, folders: dict[str, str]) -> None:
    with tarfile.open(archive, "w", pax_headers={_ORIGINS: json.dumps(folders)}) as tar:
        for name, folder in folders.items():
            tar.add(folder, name, filter=_plain)


def _plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mtime = int(member.mtime)  # a fraction would cost every member an extended header
    return member


def unpack(archive: str, folders: dict[str, str]) -> None:
    with tarfile.open(archive) as tar:
        origins: dict[str, str] = json.loads(tar.pax_headers[_ORIGINS])
        # Only process sandboxes differ in their paths, which installers write into scripts.
        moves = {
            os.fsencode(old): os.fsencode(folders[name])
            for name, old in origins.items()
            if old != folders[name]
        }
        for member in tar:
            name, _, rest = member.name.partition("/")
            path = Path(folders[name], rest)
            if member.isdir():
                path.mkdir(exist_ok=True)
            elif member.issym():
                path.symlink_to(os.fsdecode(_moved(os.fsencode(member.linkname), moves)))
            elif content := tar.extractfile(member):
                _write(path, content, member, moves)
    os.unlink(archive)


def _write(path: Path, content: Any, member: tarfile.TarInfo, moves: dict[bytes, bytes]) -> None:
    with path.open("wb") as file:
        while chunk := content.read(1024 * 1024):
            is_script = moves and member.size <= _LARGEST_REWRITTEN and b"\0" not in chunk
            file.write(_moved(chunk, moves) if is_script else chunk)
    path.chmod(member.mode)
    os.utime(path, (member.mtime, member.mtime))  # or cached bytecode would be thought stale


def _moved(text: bytes, moves: dict[bytes, bytes]) -> bytes:
    for old, new in moves.items():
        text = text.replace(old, new)
    return text


def main(action: str, archive: str, folders: str) -> None:
    try:
        {"pack": pack, "unpack": unpack}[action](archive, json.loads(folders))
    except (OSError, tarfile.TarError) as error:
        sys.exit(str(error))
