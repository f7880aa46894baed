"""Unpacks an untrusted tar file. Anything wrong with it refuses all of it."""

import errno
import lzma
import shutil
import tarfile
import zlib
from pathlib import Path

from broker.errors import InvalidRequest
from broker.workspaces.manifest import NEVER_COPIED, Limits, check_path

_LARGEST_HEADER_BYTES = 64 * 1024
_EXTENDED_HEADERS = (b"L", b"K", b"x", b"g", b"X")


class _BoundedMember(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        # tarfile reads a long name or an extended header into memory, however long it claims to be.
        if self.type in _EXTENDED_HEADERS and self.size > _LARGEST_HEADER_BYTES:
            raise tarfile.TarError("a member's header is too long")
        member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
        return member


def unpack(archive: Path, into: Path, limits: Limits) -> Path:
    """Returns the project's root: `into`, or the archive's one top folder."""
    into.mkdir()
    try:
        with tarfile.open(archive, tarinfo=_BoundedMember) as tar:
            is_dotted = _extract(tar, into, limits)
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, ValueError, RecursionError) as error:
        raise _unreadable(error) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        raise _unreadable(error.strerror or error) from None
    top = list(into.iterdir())
    return top[0] if len(top) == 1 and top[0].is_dir() and not top[0].is_symlink() and not is_dotted else into


def _unreadable(cause: object) -> InvalidRequest:
    first_line = str(cause).partition("\n")[0].rstrip(":")
    return InvalidRequest(f"That is not a whole, usable tar file ({first_line}). Make one with `tar cz .`.")


def _extract(tar: tarfile.TarFile, into: Path, limits: Limits) -> bool:
    links: dict[str, str] = {}
    members = total = 0
    is_dotted = False
    while member := tar.next():
        tar.members.clear()  # type: ignore[attr-defined]
        members, total = members + 1, total + member.size
        # Folders are members too, so the count has slack here; the scan that follows is exact.
        limits.check(members // 2, total)
        is_dotted |= member.name == "." or member.name.startswith("./")
        name = member.name.removeprefix("./").rstrip("/")
        if member.name == ".":
            continue
        check_path(name)
        parts = name.split("/")
        # macOS's tar adds a ._ file beside each real one.
        if member.isdir() or NEVER_COPIED.intersection(parts) or parts[-1].startswith("._"):
            continue
        path = into / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.issym():
            links[name] = member.linkname
        elif member.islnk():
            check_path(source := member.linkname.removeprefix("./"))
            if NEVER_COPIED.intersection(source.split("/")):
                raise InvalidRequest(
                    f"{name} is a hard link into a folder that is left out. Use tar's --hard-dereference."
                )
            shutil.copy(into / source, path)
        elif content := tar.extractfile(member):
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(0o700 if member.mode & 0o100 else 0o600)
        total += path.stat().st_size if member.islnk() else 0
    # Last, so that nothing is written through one. A link in a folder's place fails here.
    for name, target in links.items():
        (into / name).symlink_to(target)
    return is_dotted
