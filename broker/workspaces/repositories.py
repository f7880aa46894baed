"""Workspaces from git URLs. The broker never clones: a throwaway sandbox does."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from broker import git_urls
from broker.auth.credentials import GitCredentials
from broker.environments.images import Images
from broker.environments.jobs import JobFailed, NetworkJobs, Requester
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.errors import InvalidRequest
from broker.settings.kinds import MIB
from broker.store.blobs import Blobs
from broker.workspaces import history
from broker.workspaces.archives import unpack
from broker.workspaces.git_access import git_variables
from broker.workspaces.left_out import Reason
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.uploads import Uploads

_CLONE = Path(__file__).with_name("clone.sh").read_text()
_LONGEST_LIST_BYTES = 16 * MIB


@dataclass(frozen=True)
class Repository:
    source: "Repositories"
    url: str
    ref: str

    @property
    def name(self) -> str:
        parts = git_urls.split(self.url)
        return f"{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/').removesuffix('.git')}@{self.ref}"

    async def snapshot(self, requester: Requester, wanted: Sequence[str]) -> Snapshot:
        return await self.source.clone(requester, self)


class Repositories:
    def __init__(
        self, jobs: NetworkJobs, images: Images, uploads: Uploads, credentials: GitCredentials, blobs: Blobs
    ) -> None:
        self._jobs = jobs
        self._images = images
        self._uploads = uploads
        self._credentials = credentials
        self._blobs = blobs

    def at(self, url: str, ref: str | None) -> Repository:
        git_urls.origin_of(url)
        if re.search(r"[\s?#\0]", url):
            raise InvalidRequest("Give the repository's plain URL, and its branch, tag or commit as `ref`.")
        if ref and not re.fullmatch(r"\w[\w./+@-]{0,200}", ref):
            raise InvalidRequest("`ref` is a branch, a tag or a commit, such as main or refs/pull/7/head.")
        return Repository(self, url, ref or "HEAD")

    async def clone(self, requester: Requester, repository: Repository) -> Snapshot:
        """Fetched for every run, so that a restart sees what has been pushed."""
        owner, origin = requester.caller.name, git_urls.origin_of(repository.url)
        credential = await asyncio.to_thread(self._credentials.get, owner, origin)
        secret = "key" if origin.startswith("ssh:") else "token"
        storing = f"store a {secret} with `debug-broker git-credential set {origin}`"
        if credential:
            requester.trail.redactor.notice_setting("password", credential.password)
        elif secret == "key":
            raise InvalidRequest(f"To clone over ssh, {storing}. A public repository's https URL needs none.")
        env = {
            "URL": repository.url,
            "REF": repository.ref,
            "MAY_BE_ABBREVIATED": "yes" if re.fullmatch(r"[0-9a-f]{4,40}", repository.ref) else "",
            "MOST_BYTES": str(self._uploads.limits.bytes),
            "ASKS_GIT": history.ASKS_GIT,
            "BUILD_FILES": " ".join(f"*{name}" for name in history.BUILD_FILES),
        }
        image = await self._images.builtin(TOOLS_TOOLCHAIN, requester.progress)
        limits = self._uploads.limits
        most_bytes = 2 * limits.bytes
        with self._blobs.scratch() as scratch:
            async with (
                requester.trail.attempt(
                    requester.caller, "clone", None, url=repository.url, ref=repository.ref
                ),
                self._jobs.open(requester, image, "cloning the repository") as job,
            ):
                env |= await git_variables(job, origin, credential)
                try:
                    await job.run(_CLONE, job.sandbox.workspace, env)
                except JobFailed as failure:
                    raise InvalidRequest(
                        f"{failure}\nCheck the URL and `ref`. If it is private, {storing}."
                    ) from None
                pointers = await job.sandbox.read_file(f"{job.sandbox.scratch}/pointers", _LONGEST_LIST_BYTES)
                await job.pack(["workspace"], scratch / "tar", most_bytes, "BROKER_MAX_WORKSPACE_BYTES")
                made = {
                    path: content
                    for path in history.FILES
                    if (content := await job.sandbox.read_file(f"{job.sandbox.scratch}/{path}", limits.bytes))
                }
            root, listing = await asyncio.to_thread(
                unpack, scratch / "tar", limits, most_bytes, is_clone=True
            )
            for path, content in made.items():
                (root / ".git").mkdir(exist_ok=True)
                await asyncio.to_thread((root / path).write_bytes, content)
            unfetched: dict[str, Reason] = {
                path: "lfs" for path in os.fsdecode(pointers or b"").split("\0") if path in listing.files
            }
            listing = replace(listing, left_out={**listing.left_out, **unfetched})
            listing.files.update(history.entries(made))
            await asyncio.to_thread(self._uploads.adopt, owner, repository.name, root, listing)
        return await self.last_clone(owner, repository)

    async def last_clone(self, owner: str, repository: Repository) -> Snapshot:
        return await asyncio.to_thread(self._uploads.snapshot, owner, repository.name)
