"""Asks git which files a project has. Nothing that a repository's configuration names is run."""

import os
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

_SECONDS = 120
# Listing could run programs: a configured file monitor, or a lazy fetch in a partial clone.
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
# Other GIT_ variables are dropped: inherited from a git hook, they name a repository's index or objects.
_INHERITED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_LONGEST_GIT_FILE = 4096


class GitFailed(Exception):
    pass


@dataclass(frozen=True)
class Git:
    """Passing both folders makes git ignore `core.worktree` and skip its ownership check."""

    git_dir: Path
    top: Path
    # The paths given to git and returned by it are relative to this folder.
    folder: Path
    options: tuple[str, ...] = ()

    def run(self, *words: str, given: Iterable[str] = (), codes: tuple[int, ...] = (0,)) -> list[str]:
        paths = b"".join(os.fsencode(entry) + b"\0" for entry in given)
        return os.fsdecode(self.read(*words, "-z", given=paths, codes=codes)).split("\0")[:-1]

    def read(self, *words: str, given: bytes = b"", codes: tuple[int, ...] = (0,)) -> bytes:
        env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name in _INHERITED}
        places = ("-C", str(self.folder), f"--git-dir={self.git_dir}", f"--work-tree={self.top}")
        try:
            done = subprocess.run(
                ["git", *_OPTIONS, *self.options, *places, *words],
                input=given,
                env=env | _ENVIRONMENT,
                capture_output=True,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            raise GitFailed from None
        if done.returncode not in codes:
            raise GitFailed
        return done.stdout


class Repository:
    """The files that git would commit. `prefix` is where git's folder is in the workspace."""

    def __init__(self, git: Git | None, prefix: str, tracked: Iterable[str], others: Iterable[str]) -> None:
        self._git, self._prefix = git, prefix
        # Maps each folder to its entries, and each entry to whether it is or holds a tracked file. A folder's
        # name ends in a slash, unless it is a repository of its own.
        self.names: dict[str, dict[str, bool]] = {}
        for is_tracked, paths in ((True, tracked), (False, others)):
            for path in paths:
                self._add(prefix + path.removesuffix("/"), is_tracked)

    def ignored(self, folders: Collection[str]) -> set[str]:
        if self._git is None:
            return set()
        # With "./", no name is taken for pathspec magic.
        asked = {f"./{folder.removeprefix(self._prefix)}": folder for folder in folders}
        try:
            found = self._git.run("check-ignore", "--no-index", "--stdin", given=asked, codes=(0, 1))
        except GitFailed:
            return set(folders)
        return {asked[entry] for entry in found if entry in asked}

    def _add(self, path: str, is_tracked: bool) -> None:
        ending = ""
        while len(path) > len(self._prefix):
            folder, slash, name = path.rpartition("/")
            if (siblings := self.names.get(folder + slash)) is not None:
                siblings.setdefault(name + ending, is_tracked)
                return
            self.names[folder + slash] = {name + ending: is_tracked}
            path, ending = folder, "/"


def find_repository(root: Path, prefix: str) -> Repository | None:
    """Return the repository that holds the folder `prefix`. Its top may be above the workspace's root."""
    folder = root / prefix
    top = next((parent for parent in (folder, *folder.parents) if os.path.lexists(parent / ".git")), None)
    if top is None:
        return None
    git = Git(_git_dir(top), top, folder)
    listed = git.run("ls-files", "-t", "--cached", "--others", "--exclude-standard")
    if not listed and top != folder:  # the repository ignores this whole folder
        return None
    tracked = (item[2:] for item in listed if item[0] != "?")
    return Repository(git, prefix, tracked, (item[2:] for item in listed if item[0] == "?"))


def linked_git_dir(git_file: bytes) -> str:
    """What the `.git` file of a submodule or a worktree points to."""
    return os.fsdecode(git_file).removeprefix("gitdir:").strip().replace("\\", "/")


def own_git_dir(top: Path) -> Path:
    """Refuses a `.git` that points to a repository of which this folder is no worktree."""
    own = top / ".git"
    try:
        if own.is_dir() and not own.is_symlink():
            return own
        linked = (
            top / linked_git_dir(own.read_bytes())
            if own.is_file() and _git_dir(top) == own
            else _git_dir(top)
        )
        if (linked / "gitdir").read_text().strip().replace("\\", "/").endswith(f"/{top.name}/.git"):
            return linked
    except (OSError, ValueError):
        pass
    raise GitFailed


def _git_dir(top: Path) -> Path:
    """A worktree names its repository by a full path, which differs where the projects are mounted."""
    own = top / ".git"
    try:
        if not own.is_file() or own.stat().st_size > _LONGEST_GIT_FILE:
            return own
        named = linked_git_dir(own.read_bytes())
        if os.path.isdir(top / named):
            return own
    except (OSError, ValueError):
        raise GitFailed from None
    parts = named.split("/")
    moved = (above.joinpath(*parts[start:]) for start in range(1, len(parts) - 2) for above in top.parents)
    return next((path for path in moved if os.path.isfile(path / "commondir")), own)
