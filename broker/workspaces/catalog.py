"""Finds the workspace that a caller means: a folder, one of their uploads, or a git repository."""

import asyncio
import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from broker.auth.identity import Caller
from broker.environments.jobs import Requester
from broker.errors import InvalidRequest, NotFound, Unavailable
from broker.git_urls import is_git_url
from broker.workspaces.folders import Folders
from broker.workspaces.paths import to_posix
from broker.workspaces.repositories import Repositories, Repository
from broker.workspaces.snapshot import Snapshot, Workspace
from broker.workspaces.uploads import Uploads

_MOST_LISTED = 30
_HOW_TO_UPLOAD = (
    "To upload a folder, run `debug-broker sync` in it, or with nothing installed "
    '`tar cz . | curl -T - -H "Authorization: Bearer $TOKEN" $BROKER/api/v1/workspaces/NAME`.'
)


class Ambiguous(InvalidRequest):
    pass


@dataclass(frozen=True)
class _Missing:
    """A workspace that was missing when its session was recovered. Each run looks for it again."""

    name: str
    find: Callable[[], Workspace]

    async def snapshot(self, requester: Requester, wanted: Sequence[str]) -> Snapshot:
        return await (await asyncio.to_thread(self.find)).snapshot(requester, wanted)


def locator(workspace: Workspace) -> list[str | None]:
    """Return the arguments that `Catalog.find_again` needs to find this workspace."""
    return [workspace.url, workspace.ref] if isinstance(workspace, Repository) else [workspace.name, None]


class Catalog:
    def __init__(self, folders: Folders, uploads: Uploads, repositories: Repositories) -> None:
        self.folders = folders
        self.uploads = uploads
        self._repositories = repositories

    def all(self, caller: Caller) -> dict[str, Workspace]:
        """A user's upload hides a folder of the same name."""
        uploads = {upload.name: upload for upload in self.uploads.of(caller.name)}
        offered: dict[str, Workspace] = {**self.folders.all(), **uploads}
        return {name: workspace for name, workspace in offered.items() if caller.may_use(name)}

    def find(
        self, caller: Caller, wanted: str | None, ref: str | None = None, near: Sequence[str] = ()
    ) -> Workspace:
        """If no workspace is named, use the one that holds the first matching absolute path in `near`."""
        if wanted and is_git_url(wanted):
            repository = self._repositories.at(wanted, ref)
            caller.require_workspace(repository.name)
            return repository
        if ref:
            raise InvalidRequest("`ref` goes with a git URL as the `workspace`.")
        offered = self.all(caller)
        if not offered:
            raise NotFound(
                f"You have no workspace here. {_HOW_TO_UPLOAD} Or give a git URL, "
                "or start the broker with `--workspace PATH` (under compose, BROKER_PROJECTS)."
            )
        if wanted in (None, ".") and len(offered) == 1:
            return next(iter(offered.values()))
        held = (
            self.holding(caller, candidate)
            for candidate in (near if wanted in (None, ".") else [wanted])
            if candidate
        )
        if found := offered.get(wanted or "") or next(filter(None, held), None):
            return found
        names = ", ".join(sorted(offered)[:_MOST_LISTED]) + (", …" if len(offered) > _MOST_LISTED else "")
        if wanted is None:
            raise Ambiguous(f"Say which `workspace`: {names}.")
        raise NotFound(f"There is no workspace {wanted!r}. There now are: {names}. {_HOW_TO_UPLOAD}")

    def find_again(self, caller: Caller, wanted: str, ref: str | None) -> Workspace:
        try:
            return self.find(caller, wanted, ref)
        except (NotFound, Unavailable):
            return _Missing(wanted, lambda: self.find(caller, wanted, ref))

    def holding(self, caller: Caller, given: str) -> Workspace | None:
        path = posixpath.normpath(to_posix(given).replace("\0", ""))
        if not path.startswith("/"):
            return None
        uploads = [upload for upload in self.uploads.of(caller.name) if caller.may_use(upload.name)]
        rooted = [
            upload
            for upload in uploads
            if upload.root and f"{path}/".startswith(f"{upload.root.rstrip('/')}/")
        ]
        if rooted:
            return max(rooted, key=lambda upload: len(upload.root or ""))
        # A tar file does not say where it came from, but its name is likely its folder's.
        by_name = {upload.name: upload for upload in uploads if upload.root is None}
        named = next((by_name[part] for part in reversed(path.split("/")) if part in by_name), None)
        folder = self.folders.holding(path)
        return folder if folder and caller.may_use(folder.name) else named
