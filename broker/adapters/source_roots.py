"""Where the workspace lies among the files of a program that was deployed or built elsewhere."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_LIBRARY = re.compile(r"/(site-packages|dist-packages|node_modules|gems|pkg/mod)/")


@dataclass(frozen=True)
class Root:
    # A folder's path as the program knows it, and the same folder's path within the workspace.
    theirs: str
    ours: str

    def __str__(self) -> str:
        return f"its {self.theirs} is {'the workspace' if self.ours == '.' else self.ours + ' here'}"

    def to_theirs(self, file: str) -> str | None:
        inner = posixpath.relpath(file, self.ours)
        return None if inner.startswith("../") else f"{self.theirs.rstrip('/')}/{inner}"

    def to_ours(self, path: str) -> str | None:
        inner = path.removeprefix(self.theirs.rstrip("/") + "/")
        return None if inner == path else posixpath.normpath(f"{self.ours}/{inner}")


def find_root(paths: Iterable[str], files: Collection[str]) -> Root | None:
    """The pair of folders under which most of the program's `paths` agree with the workspace's `files`."""
    by_name: dict[str, list[list[str]]] = {}
    for file in files:
        by_name.setdefault(posixpath.basename(file), []).append(file.split("/"))
    votes: Counter[Root] = Counter()
    for path in set(paths):
        theirs = path.split("/")
        # For a library's file, a match on the file name alone is a coincidence.
        least = 2 if _LIBRARY.search(path) else 1
        for ours in by_name.get(theirs[-1], ()) if len(theirs) > 1 else ():
            shared = len(posixpath.commonprefix([theirs[::-1], ours[::-1]]))
            # The root keeps at least one folder name, since every path would match a root of `/`.
            kept = min(shared, max(len(theirs) - 1 - path.startswith("/"), 1))
            if shared >= least:
                votes[Root("/".join(theirs[:-kept]) or "/", "/".join(ours[:-kept]) or ".")] += shared
    return max(votes, key=lambda root: (votes[root], -len(root.ours), -len(root.theirs)), default=None)
