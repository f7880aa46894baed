"""Unpacks the project in an untrusted tar file. Any fault in the archive rejects all of it.

What is ignored is known only once the whole archive has been seen. So it is first laid out as sparse files,
which take no room, and listed like any folder. Then the files that were listed get their content.
"""

import errno
import lzma
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from broker.errors import InvalidRequest, LimitExceeded
from broker.workspaces.git import GitFailed, Repository
from broker.workspaces.listing import scan
from broker.workspaces.manifest import Limits, Listing, check_path
from broker.workspaces.names import CONFIG_FILE, MADE_BY_TOOLS, OWN_IGNORE_FILE
from broker.workspaces.uploaded_git import UploadedGit

_LARGEST_HEADER_BYTES = 64 * 1024
_EXTENDED_HEADERS = (b"L", b"K", b"x", b"g", b"X")
_MOST_IGNORED_MEMBERS = 1_000_000
# These files get their content in the first pass, because the listing reads them.
_RULE_FILES = (".gitignore", OWN_IGNORE_FILE, CONFIG_FILE, "launch.json")
_LARGEST_RULE_FILE = 8 * 1024 * 1024


class _BoundedMember(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        # tarfile reads a long name or an extended header into memory, however long it claims to be.
        if self.type in _EXTENDED_HEADERS and self.size > _LARGEST_HEADER_BYTES:
            raise tarfile.TarError("a member's header is too long")
        member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
        return member


def unpack(archive: Path, limits: Limits, most_bytes: int, *, is_clone: bool = False) -> tuple[Path, Listing]:
    """Unpack beside the archive, and return the root and listing. `most_bytes` counts ignored files too."""
    try:
        return _Unpacking(archive, limits, most_bytes, is_clone).run()
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, ValueError, RecursionError) as error:
        raise _unreadable(error) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        raise _unreadable(error.strerror or error) from None


def too_large(limit: str) -> LimitExceeded:
    return LimitExceeded(
        f"With its ignored files, the tar file holds over {limit}. "
        "Leave those out with tar's --exclude, or use `debug-broker sync`."
    )


def over_bytes(most: int) -> LimitExceeded:
    return too_large(
        f"{most} bytes (BROKER_MAX_UPLOAD_BYTES_PER_USER, or BROKER_MAX_WORKSPACE_BYTES if more)"
    )


def _unreadable(cause: object) -> InvalidRequest:
    first_line = str(cause).partition("\n")[0].rstrip(":")
    return InvalidRequest(f"That is not a whole, usable tar file ({first_line}). Make one with `tar cz .`.")


def _is_made_by_tools(name: str) -> bool:
    parts = name.split("/")
    # macOS's tar adds a ._ file beside each real one.
    return not MADE_BY_TOOLS.isdisjoint(parts) or parts[-1].startswith("._")


class _Unpacking:
    def __init__(self, archive: Path, limits: Limits, most_bytes: int, is_clone: bool) -> None:
        self._archive, self._limits, self._most_bytes, self._is_clone = archive, limits, most_bytes, is_clone
        self._into = archive.with_name("files")
        self._git = UploadedGit(archive.parent)
        self._is_dotted = False
        # Every file, if all are known to be committed.
        self._committed: list[str] | None = [] if is_clone else None
        # The folders that have a .git, each with a slash.
        self._tops: set[str] = set()
        self._symlinks: dict[str, str] = {}
        self._hard_links: dict[str, str] = {}
        # The archive's one top folder and a slash, if that is dropped.
        self._base = ""

    def run(self) -> tuple[Path, Listing]:
        self._into.mkdir()
        for name, member, tar in self._members():
            if ".git" in name.split("/"):
                self._read_git_member(name, member, tar)
            elif self._committed is not None or not _is_made_by_tools(name):
                self._lay_out(name, member, tar)
            elif "/__pycache__/" in f"/{name}/" and not _is_made_by_tools(
                above := name.partition("__pycache__")[0]
            ):
                (self._into / above / "__pycache__").mkdir(parents=True, exist_ok=True)
        if tracked := self._tracked_though_made_by_tools():
            for name, member, tar in self._members():
                if name in tracked:
                    self._lay_out(name, member, tar)
        # Symlinks come last, so that nothing is written through one. One in a folder's place fails here.
        for name, target in self._symlinks.items():
            (self._into / name).symlink_to(target)
        top = list(self._into.iterdir())
        if len(top) == 1 and top[0].is_dir() and not top[0].is_symlink() and not self._is_dotted:
            self._base = f"{top[0].name}/"
        root = self._into / self._base
        listing = scan(root, self._limits, include=["."] if self._is_clone else None, find=self._repository)
        self._fill(listing)
        if self._is_clone:  # in a clone, only an unfetched submodule is an empty folder
            unfetched = dict.fromkeys(listing.empty_folders, "submodule")
            listing = replace(listing, left_out={**listing.left_out, **unfetched})  # type: ignore[dict-item]
        return root, listing

    def _members(self) -> Iterator[tuple[str, tarfile.TarInfo, tarfile.TarFile]]:
        most_members, members, total = 2 * self._limits.files + _MOST_IGNORED_MEMBERS, 0, 0
        with tarfile.open(self._archive, tarinfo=_BoundedMember) as tar:
            # `git archive` puts its commit id in this header, and packs only committed files.
            if self._committed is None and "comment" in tar.pax_headers:
                self._committed = []
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]
                members, total = members + 1, total + member.size
                if members > most_members:
                    raise too_large(f"{most_members} files and folders")
                if total > self._most_bytes:
                    raise over_bytes(self._most_bytes)
                self._is_dotted |= member.name == "." or member.name.startswith("./")
                if member.name != ".":
                    check_path(name := member.name.removeprefix("./").rstrip("/"))
                    yield name, member, tar

    def _read_git_member(self, name: str, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        parts = name.split("/")
        top = "".join(f"{part}/" for part in parts[: parts.index(".git")])
        if self._is_clone or _is_made_by_tools(top):
            return
        # git sees a repository only if `.git` has a HEAD, or is a file that points to one.
        is_repository = name == f"{top}.git/HEAD" or (name == f"{top}.git" and not member.isdir())
        if is_repository and top not in self._tops:
            self._tops.add(top)
            (self._into / top / ".git").mkdir(parents=True)
        if member.isfile() and self._git.needs(name):
            self._git.keep(name, _content(tar, member))

    def _lay_out(self, name: str, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        path = self._into / name
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            self._symlinks[name] = member.linkname
        elif member.islnk():
            check_path(source := member.linkname.removeprefix("./"))
            is_unread = path.name in _RULE_FILES and source.rpartition("/")[2] not in _RULE_FILES
            if is_unread or not (self._into / source).is_file():
                raise InvalidRequest(
                    f"{name} is a hard link that cannot be followed. Use tar's --hard-dereference."
                )
            self._hard_links[name] = self._hard_links.get(source, source)
            os.link(self._into / source, path)
        elif member.isfile():
            path.unlink(missing_ok=True)
            self._hard_links.pop(name, None)
            with path.open("wb") as file:
                if path.name in _RULE_FILES:
                    if member.size > _LARGEST_RULE_FILE:
                        raise LimitExceeded(f"{name} is over {_LARGEST_RULE_FILE} bytes. Shorten it.")
                    shutil.copyfileobj(_content(tar, member), file)
                file.truncate(member.size)
            path.chmod(0o700 if member.mode & 0o100 else 0o600)
        if self._committed is not None and not member.isdir():
            self._committed.append(name)

    def _tracked_though_made_by_tools(self) -> set[str]:
        found = set()
        for top in self._tops if self._committed is None else ():
            with suppress(GitFailed):  # the listing reports the failure
                found |= {top + file for file in self._git.tracked(top) if _is_made_by_tools(file)}
        return found

    def _repository(self, root: Path, prefix: str) -> Repository | None:
        top = self._base + prefix
        if self._committed is not None:
            inside = [file.removeprefix(top) for file in self._committed if file.startswith(top)]
            return Repository(None, prefix, inside, ())
        return self._git.repository(root / prefix, top, prefix) if top in self._tops else None

    def _fill(self, listing: Listing) -> None:
        """A hard link shares the content of its source, which may itself be ignored."""
        sizes = {
            self._hard_links.get(self._base + path, self._base + path): entry.size
            for path, entry in listing.files.items()
            if entry.link is None and entry.size
        }
        for name, member, tar in self._members():
            if member.isfile() and sizes.get(name) == member.size:
                with (self._into / name).open("r+b") as file:
                    shutil.copyfileobj(_content(tar, member), file)


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = tar.extractfile(member)
    assert content
    return content
