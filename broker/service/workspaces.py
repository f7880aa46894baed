"""Sending a workspace to the broker, and the credentials for cloning one."""

import asyncio
import posixpath
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from broker.auth import ssh_keys
from broker.auth.credentials import Credential
from broker.auth.identity import Caller, Role
from broker.errors import InvalidRequest, LimitExceeded, NameTaken
from broker.git_urls import origin_of
from broker.service.bodies import parse_body
from broker.service.broker import Broker
from broker.workspaces.archives import over_bytes, unpack
from broker.workspaces.left_out import Reason
from broker.workspaces.manifest import Listing, from_wire
from broker.workspaces.paths import to_posix
from broker.workspaces.uploads import Synced

T = TypeVar("T")
Body = AsyncIterator[bytes]

_NAME = re.compile(r"\w[\w .+-]{0,99}")
# The overhead per file: an entry in a manifest, or a tar header and padding.
_MANIFEST_BYTES_A_FILE = 400
_TAR_BYTES_A_FILE = 2048

_OneLine = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\n\r\x00]+$")]


class Proposal(BaseModel):
    """`changed` maps each path to its size, SHA-256, executable bit, and target if it is a symlink."""

    model_config = ConfigDict(extra="forbid")

    root: _OneLine | None = None
    # Whether it may replace an upload of the same name that came from another folder.
    take_over: bool = False
    base: str | None = None
    changed: dict[str, tuple[Annotated[int, Field(ge=0)], str, bool, _OneLine | None]] = {}
    removed: list[str] = []
    # Unlike `changed`, these two are complete lists and not differences from `base`.
    empty_folders: tuple[str, ...] = ()
    left_out: dict[str, Reason] = {}


class NewCredential(BaseModel):
    model_config = ConfigDict(extra="forbid")

    server: _OneLine
    username: _OneLine = "x-access-token"
    password: _OneLine | None = None
    private_key: Annotated[str, Field(max_length=16_384)] | None = None
    host_keys: Annotated[list[_OneLine], Field(max_length=16)] = []

    def credential(self, origin: str) -> Credential:
        if origin.startswith("ssh:") and self.private_key:
            return Credential("", ssh_keys.private_key(self.private_key), ssh_keys.host_keys(self.host_keys))
        if not origin.startswith("ssh:") and self.password:
            return Credential(self.username, self.password)
        raise InvalidRequest(
            "An http(s) server takes a `password`, and an ssh one a `private_key` and `host_keys`."
        )


def _too_large(limit: int) -> LimitExceeded:
    return LimitExceeded(
        f"The upload is over {limit} bytes, which BROKER_MAX_WORKSPACE_BYTES and "
        "BROKER_MAX_WORKSPACE_FILES rule out. Leave out what is not needed."
    )


class Workspaces:
    def __init__(self, broker: Broker, caller: Caller) -> None:
        self._broker = broker
        self._caller = caller
        self._uploads = broker.catalog.uploads
        self._credentials = broker.installation.git_credentials

    async def propose(self, name: str, body: Body) -> Synced:
        def apply(file: Path) -> Synced:
            proposal = parse_body(Proposal, file.read_bytes())
            root = proposal.root and posixpath.normpath(to_posix(proposal.root))
            same_name = self._uploads.find(self._caller.name, name)
            if (
                same_name
                and same_name.revision
                and same_name.root not in (None, root)
                and not proposal.take_over
            ):
                raise NameTaken(
                    f"Your workspace {name} is a copy of {same_name.root}. "
                    f"Give this folder another --name, or `--name {name}` to replace that one."
                )
            given = Listing(from_wire(proposal.changed), proposal.empty_folders, proposal.left_out)
            return self._uploads.propose(
                self._caller.name, name, root, proposal.base, given, proposal.removed
            )

        limit = self._uploads.limits.files * _MANIFEST_BYTES_A_FILE + self._broker.settings.max_request_bytes
        return await self._receive("sync", name, body, limit, apply)

    async def add_files(self, name: str, body: Body) -> None:
        def apply(file: Path) -> None:
            with file.open("rb") as stream:
                self._uploads.receive(self._caller.name, name, stream)

        await self._receive("sync_files", name, body, self._largest_upload, apply)

    async def replace(self, name: str, tar: Body) -> Synced:
        def apply(file: Path) -> Synced:
            return self._uploads.adopt(self._caller.name, name, *unpack(file, self._uploads.limits, most))

        # The tar may be larger than the workspace, since its ignored files are dropped.
        most = max(self._largest_upload, self._broker.settings.max_upload_bytes_per_user)
        return await self._receive("upload", name, tar, most, apply, over_bytes)

    async def delete(self, name: str) -> None:
        async with self._recorded("delete_workspace", workspace=name[:300]):
            self._caller.require_workspace(name)
            await asyncio.to_thread(self._uploads.delete, self._caller.name, name)
            await self._broker.facilities.forget_workspace(self._caller.name, name)

    async def set_credential(self, body: bytes) -> str:
        async with self._recorded("git_credential_set") as detail:
            given = parse_body(NewCredential, body)
            origin = detail["server"] = origin_of(given.server)
            credential = given.credential(origin)
            await asyncio.to_thread(self._credentials.set, self._caller.name, origin, credential)
        return origin

    async def credential_servers(self) -> list[str]:
        return await asyncio.to_thread(self._credentials.origins, self._caller.name)

    async def remove_credential(self, server: str) -> None:
        async with self._recorded("git_credential_remove") as detail:
            origin = detail["server"] = origin_of(server)
            await asyncio.to_thread(self._credentials.remove, self._caller.name, origin)

    @property
    def _largest_upload(self) -> int:
        limits = self._uploads.limits
        return limits.bytes + (limits.files + 10) * _TAR_BYTES_A_FILE

    async def _receive(
        self,
        action: str,
        name: str,
        body: Body,
        limit: int,
        apply: Callable[[Path], T],
        refusal: Callable[[int], LimitExceeded] = _too_large,
    ) -> T:
        async with self._recorded(action, workspace=name[:100]):
            if not _NAME.fullmatch(name):
                raise InvalidRequest("A workspace's name is up to 100 letters, digits, spaces and _ . + -")
            self._caller.require_workspace(name)
            with self._broker.installation.blobs.scratch() as scratch:
                with (scratch / "body").open("wb") as file:
                    async for chunk in body:
                        if file.tell() + len(chunk) > limit:
                            raise refusal(limit)
                        await asyncio.to_thread(file.write, chunk)
                return await asyncio.to_thread(apply, scratch / "body")

    @asynccontextmanager
    async def _recorded(self, action: str, **detail: str) -> AsyncIterator[dict[str, str]]:
        trail = self._broker.trail()
        async with trail.authorized(self._caller, action, Role.DEVELOPER):
            self._broker.facilities.audit.require_room()
            yield detail
        trail.note(self._caller, action, "ok", **detail)
