"""Turns a path, however the caller writes it, into a workspace-relative POSIX one."""

import difflib
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from broker.errors import InvalidRequest, NotFound
from broker.workspaces.manifest import parents_of
from broker.workspaces.names import CONFIG_FILE
from broker.workspaces.snapshot import Snapshot, follow

_MOST_SUGGESTED = 5


@dataclass(frozen=True)
class Match:
    path: str
    # True if only the end of the given path matched, which the caller should be told.
    guessed: bool = False


def to_posix(path: str) -> str:
    """`file://` URLs, backslashes and drive letters all become plain POSIX."""
    if path.startswith("file:"):
        path = unquote(re.sub(r"(?s)^file:(//[^/?#]*)?|[?#].*", "", path))
    return re.sub(r"^/?[A-Za-z]:/|^~/", "/", path.replace("\\", "/"))


def _fold(path: str) -> str:
    """macOS decomposes accents, and both it and Windows ignore case."""
    return unicodedata.normalize("NFC", path).casefold()


class Paths:
    def __init__(self, snapshot: Snapshot, sandbox_root: str | None = None) -> None:
        self._manifest = snapshot.files
        self._empty_folders = snapshot.empty_folders
        self._folder = snapshot.folder
        self._name = posixpath.basename(snapshot.root or snapshot.name)
        self._roots = list(filter(None, [snapshot.root, sandbox_root]))

    def relative(self, given: str) -> str | None:
        """The path as named from the workspace's root, if it is written relative to that or lies under it."""
        path = posixpath.normpath(to_posix(given).replace("\0", ""))
        if not path.startswith("/"):
            return None if path == ".." or path.startswith("../") else path
        for candidate in (path, os.path.realpath(path) if self._folder else path):
            for root in self._roots:
                if Path(candidate).is_relative_to(root):
                    return posixpath.relpath(candidate, root)
        return None

    def exact(self, given: str) -> str | None:
        if given in self._manifest:
            return follow(self._manifest, given)
        relative = self.relative(given)
        return follow(self._manifest, relative) if relative else None

    def file(self, given: str) -> Match:
        if found := self.exact(given):
            return Match(found)
        parts = posixpath.normpath(to_posix(given)).strip("/").split("/")
        by_fold: dict[str, list[str]] = {}
        for path in self._manifest:
            by_fold.setdefault(_fold(path), []).append(path)
        # The caller's own absolute path ends with ours; the longest such ending is the likeliest.
        endings = range(len(parts)) if self.relative(given) is None else (0, 1)[: 1 + self._is_named(parts)]
        for start in endings:
            ending = "/".join(parts[start:])
            for candidate in (ending, *by_fold.get(_fold(ending), [])):
                if found := follow(self._manifest, candidate):
                    return Match(found, guessed=start > 0 and not self._is_named(parts[start - 1 :]))
        suffix = "/" + _fold("/".join(parts))
        matches = sorted(path for fold, paths in by_fold.items() if fold.endswith(suffix) for path in paths)
        if len(matches) > 1:
            raise InvalidRequest(f"{given} could be {_listed(matches)}. Name one of them.")
        if matches and (found := follow(self._manifest, matches[0])):
            return Match(found, guessed=True)
        raise NotFound(f"There is no file {given} in the workspace. {self._suggest(given, parts[-1])}")

    def folder(self, given: str) -> str:
        folders = {".", *self._empty_folders, *parents_of([*self._manifest, *self._empty_folders])}
        parts = posixpath.normpath(to_posix(given)).strip("/").split("/")
        relative = self.relative(given)
        endings = [relative] if relative else ["/".join(parts[start:]) for start in range(len(parts))]
        if found := next((ending for ending in endings if ending in folders), None):
            return found
        if parts[-1] == self._name:
            return "."
        close = difflib.get_close_matches(given, sorted(folders), _MOST_SUGGESTED)
        hint = f"Did you mean {_listed(close)}?" if close else "Give it relative to the workspace's root."
        raise NotFound(f"There is no folder {given} with files in the workspace. {hint}")

    def _is_named(self, parts: list[str]) -> bool:
        return len(parts) > 1 and parts[0] == self._name

    def _suggest(self, given: str, name: str) -> str:
        relative = self.relative(given)
        if relative in self._manifest:
            return "It is a symlink that leads out of the workspace, or nowhere."
        if any(path.startswith(f"{relative}/") for path in self._manifest):
            return "It is a folder: name a file in it."
        if relative and self._folder and os.path.isfile(self._folder / relative):
            return f"It is ignored or new: list it under `include` in {CONFIG_FILE} if need be, and restart."
        by_name: dict[str, list[str]] = {}
        for path in self._manifest:
            by_name.setdefault(_fold(posixpath.basename(path)), []).append(path)
        close = difflib.get_close_matches(_fold(name), by_name, _MOST_SUGGESTED, cutoff=0.7)
        likely = [path for candidate in close for path in sorted(by_name[candidate])]
        advice = f"Did you mean {_listed(likely)}?" if likely else "Give it relative to the workspace's root."
        return (
            advice if self._folder else f"{advice} If it is new, sync or push it; if ignored, see `include`."
        )


def _listed(paths: Iterable[str]) -> str:
    paths = list(paths)
    more = f" or {len(paths) - _MOST_SUGGESTED} more" if len(paths) > _MOST_SUGGESTED else ""
    return " or ".join(paths[:_MOST_SUGGESTED]) + more
