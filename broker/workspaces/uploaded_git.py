"""The repositories in an uploaded tar file. Their files are untrusted, so git never opens them."""

import itertools
import os
import posixpath
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from broker.workspaces.git import Git, GitFailed, Repository, linked_git_dir

_LONGEST_PATH = 4096
_MOST_TRACKED = 2_000_000


class UploadedGit:
    """Reads the indexes itself. git gets an empty repository, and only applies the ignore rules."""

    def __init__(self, scratch: Path) -> None:
        self._empty = scratch / "empty.git"
        for folder in ("objects", "refs"):
            (self._empty / folder).mkdir(parents=True)
        (self._empty / "HEAD").write_text("ref: refs/heads/main\n")
        self._scratch = scratch
        # The saved git files, by their names in the archive.
        self._kept: dict[str, Path] = {}
        self._tracked: dict[str, list[str]] = {}

    @staticmethod
    def needs(name: str) -> bool:
        return f"/{name}".endswith(("/.git", "/index", "/info/exclude"))

    def keep(self, name: str, content: IO[bytes]) -> None:
        with self._kept.setdefault(name, self._scratch / f"git-{len(self._kept)}").open("wb") as file:
            shutil.copyfileobj(content, file)

    def tracked(self, top: str) -> list[str]:
        """`top` is the folder that has the `.git`, and a slash. Raises GitFailed."""
        if top not in self._tracked:
            index = self._kept.get(f"{self._git_dir(top)}/index")
            if index is None and f"{top}.git" in self._kept:  # a worktree, whose repository is elsewhere
                raise GitFailed
            self._tracked[top] = list(itertools.islice(_names_in(index), _MOST_TRACKED)) if index else []
        return self._tracked[top]

    def repository(self, folder: Path, top: str, prefix: str) -> Repository:
        excludes = self._kept.get(f"{self._git_dir(top)}/info/exclude", os.devnull)
        git = Git(self._empty, folder, folder, ("-c", f"core.excludesFile={excludes}"))
        return Repository(
            git, prefix, self.tracked(top), git.run("ls-files", "--others", "--exclude-standard")
        )

    def _git_dir(self, top: str) -> str:
        if file := self._kept.get(f"{top}.git"):
            with file.open("rb") as opened:
                return posixpath.normpath(posixpath.join(top, linked_git_dir(opened.read(_LONGEST_PATH))))
        return f"{top}.git"


def _names_in(index: Path) -> Iterator[str]:
    from dulwich.index import read_index  # slow to load, and only a tar file needs it

    try:
        with index.open("rb") as file:
            for entry in read_index(file):
                # A split index leaves its names in another file.
                if not 0 < len(entry.name) <= _LONGEST_PATH:
                    raise GitFailed
                yield os.fsdecode(entry.name)
    except Exception:  # dulwich raises many kinds of error for a damaged index
        raise GitFailed from None
