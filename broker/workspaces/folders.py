"""Workspaces that are folders on the broker's own disk."""

import asyncio
import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from broker.environments.jobs import Requester
from broker.errors import InvalidRequest
from broker.settings import Settings
from broker.workspaces import history
from broker.workspaces.left_out import notes
from broker.workspaces.listing import scan
from broker.workspaces.manifest import Limits, Listing
from broker.workspaces.names import is_project
from broker.workspaces.paths import Paths, to_posix
from broker.workspaces.snapshot import Snapshot, open_plain


@dataclass(frozen=True)
class Folder:
    name: str
    path: Path
    limits: Limits

    async def snapshot(self, requester: Requester, wanted: Sequence[str]) -> Snapshot:
        paths = Paths(self._view(Listing({}), {}))
        own = [path for item in wanted if (path := paths.relative(item) or self._below_name(item))]
        return await asyncio.to_thread(self._read, own)

    def _read(self, wanted: Sequence[str]) -> Snapshot:
        listing = scan(self.path, self.limits, wanted)
        return self._view(listing, history.read_history(self.path, listing.files))

    def _view(self, listing: Listing, made: Mapping[str, bytes]) -> Snapshot:
        def open_file(path: str) -> IO[bytes]:
            return io.BytesIO(made[path]) if path in made else open_plain(self.path / path)

        listing.files.update(history.entries(made))
        root, empty = self.path, listing.empty_folders
        return Snapshot(self.name, listing.files, open_file, str(root), root, empty, notes(listing.left_out))

    def _below_name(self, given: str) -> str | None:
        """Return the part of a caller's path that follows a folder with this workspace's name."""
        _, named, rest = os.path.normpath(to_posix(given)).partition(f"/{self.name}/")
        return rest if named else None


class Folders:
    def __init__(self, settings: Settings) -> None:
        self._limits = Limits(settings.max_workspace_files, settings.max_workspace_bytes)
        self._projects = settings.projects_dir
        self._projects_name = to_posix(settings.projects or "").rstrip("/.").rpartition("/")[2]
        self._fixed: dict[str, Folder] = {}
        for given in settings.workspaces:
            path = given.expanduser().resolve()
            name = Path(os.path.abspath(given.expanduser())).name or "root"
            if not path.is_dir():
                raise InvalidRequest(f"The workspace {given} is not a folder. Check the path.")
            if self._fixed.setdefault(name, Folder(name, path, self._limits)).path != path:
                raise InvalidRequest(
                    f"Two workspaces would be called {name}. Offer one through a symlink with another name."
                )

    def all(self) -> dict[str, Folder]:
        """Read afresh, so that a new project needs no restart."""
        return {name: Folder(name, path, self._limits) for name, path in self._projects_now()} | self._fixed

    def holding(self, path: str) -> Folder | None:
        """Return the workspace that holds a POSIX path from the caller's machine."""
        offered = self.all()
        real = Path(os.path.realpath(path))
        if containing := [folder for folder in offered.values() if real.is_relative_to(folder.path)]:
            return max(containing, key=lambda folder: len(folder.path.parts))
        # The caller's path means nothing here, but one of its folders has the workspace's name.
        parts = os.path.normpath(path).split("/")
        for index in reversed(range(len(parts))):
            folder = offered.get(parts[index])
            if folder and os.path.lexists(folder.path.joinpath(*parts[index + 1 :])):
                return folder
        return None

    def _projects_now(self) -> list[tuple[str, Path]]:
        if self._projects is None or not self._projects.is_dir():
            return []
        root = self._projects.resolve()
        folders = [path for path in root.iterdir() if path.is_dir() and not path.name.startswith(".")]
        if not folders or is_project(root):
            return [(self._projects_name or root.name, root)]
        return [(folder.name, folder) for folder in folders if not folder.is_symlink()]
