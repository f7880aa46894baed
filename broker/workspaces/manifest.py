"""The list of what a workspace holds, and its limits."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from broker.errors import InvalidRequest, LimitExceeded
from broker.workspaces.left_out import Reason

_SHA256 = re.compile(r"[0-9a-f]{64}")
_MOST_LINKS = 40


class Entry(NamedTuple):
    """A tuple, so that a manifest serialises to JSON as it is. An upload's versions are SHA-256 digests."""

    size: int
    # Changes whenever the content does.
    version: str
    executable: bool = False
    link: str | None = None


Manifest = dict[str, Entry]


@dataclass(frozen=True)
class Listing:
    files: Manifest
    empty_folders: tuple[str, ...] = ()
    left_out: Mapping[str, Reason] = field(default_factory=dict)


@dataclass(frozen=True)
class Limits:
    files: int
    bytes: int

    def check(self, files: int, size: int) -> None:
        if files > self.files:
            raise _too_large(f"{self.files} files (BROKER_MAX_WORKSPACE_FILES)")
        if size > self.bytes:
            raise _too_large(f"{self.bytes} bytes (BROKER_MAX_WORKSPACE_BYTES)")


def from_wire(files: Mapping[str, Sequence[Any]]) -> Manifest:
    return {path: Entry._make(fields) for path, fields in files.items()}


def parents_of(paths: Iterable[str]) -> set[str]:
    """Return every ancestor folder of these paths, except the root."""
    folders = {path.rpartition("/")[0] for path in paths}
    for folder in list(folders):
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            folders.add(folder)
    return folders - {""}


def resolve(files: Manifest, path: str) -> str | None:
    """Follow the manifest's symlinks along the path. Return None if they form a loop."""
    for _ in range(_MOST_LINKS):
        parts = path.split("/")
        for end in range(1, len(parts) + 1):
            entry = files.get("/".join(parts[:end]))
            if entry and entry.link is not None:
                path = posixpath.normpath(posixpath.join(*parts[: end - 1], entry.link, *parts[end:]))
                break
        else:
            return path
    return None


def check_path(path: str) -> None:
    if len(path) > 1024 or "\0" in path or {"", ".", ".."}.intersection(path.split("/")):
        raise InvalidRequest(
            f"The path {path[:200]!r} does not lie within the workspace. Nothing was changed."
        )


def check(listing: Listing, new: Manifest, limits: Limits) -> int:
    """Validate an untrusted listing's folders and `new` entries, and return its size in bytes."""
    files, empty = listing.files, listing.empty_folders
    total = sum(entry.size for entry in files.values())
    limits.check(max(len(files), len(empty)), total)
    folders = parents_of([*files, *empty]).union(empty)
    if clash := next(iter(folders & files.keys()), None):
        raise InvalidRequest(
            f"{clash[:200]!r} is listed as a file or link, and as a folder. Nothing was changed."
        )
    for path in empty:
        check_path(path)
    for path, entry in new.items():
        check_path(path)
        if entry.link is None and not _SHA256.fullmatch(entry.version):
            raise InvalidRequest(f"The version of {path!r} is not a SHA-256. Nothing was changed.")
    return total


def _too_large(limit: str) -> LimitExceeded:
    return LimitExceeded(
        f"The workspace has more than {limit}. List what the program does not need in .debug-brokerignore."
    )
