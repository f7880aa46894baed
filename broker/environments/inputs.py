"""Records which project files an install depended on, and checks whether a workspace still matches."""

import hashlib
import json
import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

_ANY_NAME = "*"


class Files(Protocol):
    """A workspace at one moment."""

    @property
    def files(self) -> Mapping[str, Any]: ...

    @property
    def empty_folders(self) -> Sequence[str]: ...

    def digest(self, path: str) -> str: ...


@dataclass(frozen=True)
class Interest:
    """Which of the things that an install looks at can change its result."""

    # Some tools read every source file, to no effect on what is kept.
    file: Callable[[str], bool] = lambda _: True
    # Whether every name in a listed folder matters. Installers list many folders in passing, so by default a
    # new file matters only where all the others of its type were read.
    names: Callable[[str], bool] = lambda _: False


@dataclass(frozen=True)
class Inputs:
    # The files whose content matters.
    files: Sequence[str]
    # The paths that the install created, which the project must therefore not have.
    absent: Sequence[str]
    # Pairs of a folder and an extension or `*`, where the set of matching names matters.
    listings: Sequence[Sequence[str]]
    # Files that the install rewrote or removed, which a session therefore does not copy from the workspace.
    changed: Sequence[str]

    @classmethod
    def of(
        cls, seen: Mapping[str, set[str]], workspace: Files, interest: Interest, manifests: Collection[str]
    ) -> "Inputs":
        """`seen` has the paths that were opened, listed, created and changed. Folders end in a slash."""
        changed = seen["changed"] & workspace.files.keys()
        # inotify names a symlink's target, so every symlink is assumed to have been followed.
        links = {path for path, entry in workspace.files.items() if entry.link is not None}
        read = set(filter(interest.file, (seen["opened"] & workspace.files.keys()) | links))
        held = _names_by_folder(workspace)
        listings = [
            (folder, kind)
            for folder in seen["listed"] & held.keys()
            for kind in (
                [_ANY_NAME]
                if interest.names(folder)
                else _types_read_whole(folder, held[folder], read, manifests)
            )
        ]
        return cls(
            files=sorted(read | changed),
            absent=sorted(seen["created"] - workspace.files.keys()),
            listings=sorted(listings),
            changed=sorted(changed),
        )

    def fingerprint(self, workspace: Files) -> str:
        def content(path: str) -> object:
            return path in workspace.files and (workspace.digest(path), workspace.files[path].executable)

        held = _names_by_folder(workspace) if self.listings or self.absent else {}
        state = [
            vars(self),
            [content(path) for path in self.files],
            [path in workspace.files or f"{path}/" in held for path in self.absent],
            [
                sorted(name for name in held.get(folder, ()) if kind in (_ANY_NAME, _type_of(name)))
                for folder, kind in self.listings
            ],
        ]
        return hashlib.sha256(json.dumps(state).encode()).hexdigest()


def _type_of(name: str) -> str:
    return posixpath.splitext(name)[1]


def _types_read_whole(
    folder: str, names: set[str], read: set[str], manifests: Collection[str]
) -> Iterator[str]:
    by_type = defaultdict(set)
    for name in names:
        by_type[_type_of(name)].add(folder + name)
    for kind, paths in by_type.items():
        if kind and paths <= read and any(path not in manifests for path in paths):
            yield kind


def _names_by_folder(workspace: Files) -> dict[str, set[str]]:
    held: dict[str, set[str]] = {}
    for path in (*workspace.files, *workspace.empty_folders):
        while path:
            path, slash, name = path.rpartition("/")
            is_known = path + slash in held
            held.setdefault(path + slash, set()).add(name)
            if is_known:
                break
    return {f"{folder}/": set() for folder in workspace.empty_folders} | held
