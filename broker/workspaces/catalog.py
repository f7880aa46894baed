"""The workspaces that a broker offers."""

import os
from dataclasses import dataclass
from pathlib import Path

from broker.errors import InvalidRequest, NotFound
from broker.settings import Settings
from broker.workspaces.paths import to_posix

_PROJECT_MARKERS = (
    ".git", "pyproject.toml", "setup.py", "requirements.txt", "package.json", "go.mod", "Cargo.toml",
    "pom.xml",
)  # fmt: skip
_MOST_LISTED = 30


@dataclass(frozen=True)
class Workspace:
    name: str
    root: Path


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._projects = settings.projects_dir
        self._projects_name = to_posix(settings.projects or "").rstrip("/.").rpartition("/")[2]
        self._fixed: dict[str, Workspace] = {}
        for folder in settings.workspaces:
            root = folder.expanduser().resolve()
            name = Path(os.path.abspath(folder.expanduser())).name or "root"
            if not root.is_dir():
                raise InvalidRequest(f"The workspace {folder} is not a folder. Check the path.")
            if self._fixed.setdefault(name, Workspace(name, root)).root != root:
                raise InvalidRequest(
                    f"Two workspaces would be called {name}. Offer one through a symlink with another name."
                )

    def all(self) -> dict[str, Workspace]:
        """Read afresh, so that a new project needs no restart."""
        return {each.name: each for each in self._projects_now()} | self._fixed

    def find(self, wanted: str | None) -> Workspace:
        offered = self.all()
        if not offered:
            raise NotFound(
                "This broker has no workspace. Start it with `--workspace PATH`, "
                "or under compose set BROKER_PROJECTS to the folder that holds your projects."
            )
        if wanted in (None, ".") and len(offered) == 1:
            return next(iter(offered.values()))
        names = ", ".join(sorted(offered)[:_MOST_LISTED]) + (", …" if len(offered) > _MOST_LISTED else "")
        if wanted is None:
            raise InvalidRequest(f"Say which `workspace`: {names}.")
        if found := offered.get(wanted) or _by_path(to_posix(wanted), offered):
            return found
        raise NotFound(f"There is no workspace {wanted!r}. This broker offers: {names}.")

    def holding(self, path: str) -> Workspace | None:
        """The workspace that an absolute path on the caller's machine lies in."""
        return _by_path(to_posix(path), self.all()) if to_posix(path).startswith("/") else None

    def _projects_now(self) -> list[Workspace]:
        if self._projects is None or not self._projects.is_dir():
            return []
        root = self._projects.resolve()
        folders = [each for each in root.iterdir() if each.is_dir() and not each.name.startswith(".")]
        if not folders or any((root / marker).exists() for marker in _PROJECT_MARKERS):
            return [Workspace(self._projects_name or root.name, root)]
        return [Workspace(each.name, each) for each in folders if not each.is_symlink()]


def _by_path(path: str, offered: dict[str, Workspace]) -> Workspace | None:
    real = Path(os.path.realpath(path.replace("\0", "")))
    if containing := [each for each in offered.values() if real.is_relative_to(each.root)]:
        return max(containing, key=lambda each: len(each.root.parts))
    # The caller's path means nothing here, but one of its folders has the workspace's name.
    parts = os.path.normpath(path).split("/")
    for index in reversed(range(len(parts))):
        workspace = offered.get(parts[index])
        if workspace and os.path.lexists(workspace.root.joinpath(*parts[index + 1 :])):
            return workspace
    return None
