"""A project's dependencies: installed once in a throwaway sandbox, and restored from an archive after.

The files that an install reads are known only once it has run. Their list is stored under a key made from the
recipe and the workspace. The archive's name comes from that key and those files' content.
"""

import asyncio
import hashlib
import json
import posixpath
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from broker.environments.inputs import Files, Inputs, Interest
from broker.environments.jobs import NetworkJobs, Requester
from broker.environments.shared_work import SharedWork
from broker.errors import BrokerError
from broker.sandboxes.backend import Image
from broker.sandboxes.sandbox import Sandbox
from broker.settings import Settings
from broker.store.blobs import Blobs

_ARCHIVES = "dependencies"
_INPUTS = "install-inputs"
# An install that nobody awaits is cancelled after this long, which gives a restart time to rejoin it.
_ABANDON_SECONDS = 10
_MOST_TRIES = 10


@dataclass(frozen=True)
class Install:
    """What to run, in the project's folder."""

    folder: str
    steps: tuple[str, ...]
    # The text of each manifest that the install reads if present. Other reads are detected as it runs.
    manifests: Mapping[str, str]
    # Files for the steps to read, written under $TMPDIR.
    inputs: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    # Folders under $HOME for the front of PATH, during the install and for the program.
    path: tuple[str, ...] = ()
    interest: Interest = field(default_factory=Interest)
    # Whether the install runs or builds the project's own code. If not, and it reads only manifests, all of a
    # user's workspaces share its result.
    builds_project: bool = False

    def key(self, owner: str, image: Image, workspace: str | None) -> str:
        recipe = [self.folder, self.steps, dict(self.manifests), dict(self.inputs), dict(self.env)]
        return _digest([owner, image.identity, workspace, recipe])


@dataclass(frozen=True)
class InstallSource:
    """The project to install from."""

    # Distinguishes this workspace from the user's others.
    workspace: str
    files: Files
    copy_to: Callable[[Sandbox], Awaitable[None]]


@dataclass(frozen=True)
class Installed:
    archive: str
    # The project's files that the install rewrote or removed.
    changed: frozenset[str]


def search_path(sandbox: Sandbox, folders: Sequence[str]) -> dict[str, str]:
    """PATH, with those folders of the sandbox's home in front."""
    return {"PATH": ":".join([*(f"{sandbox.home}/{folder}" for folder in folders), sandbox.path])}


class Dependencies:
    def __init__(self, jobs: NetworkJobs, blobs: Blobs, settings: Settings) -> None:
        self._jobs = jobs
        self._blobs = blobs
        self._settings = settings
        self._work = SharedWork(_ABANDON_SECONDS)

    async def ensure(
        self, requester: Requester, image: Image, install: Install, source: InstallSource
    ) -> Installed:
        """Installs the dependencies unless they are cached. Two replicas may each install them once."""
        own = install.key(requester.caller.name, image, source.workspace)
        keys = [own] if install.builds_project else [own, install.key(requester.caller.name, image, None)]
        # An install already under way may be for different files, so look again after joining it.
        for _ in range(_MOST_TRIES):
            if found := await asyncio.to_thread(self._find, keys, source.files):
                return found
            await self._work.join(
                keys[-1],
                lambda tell: self._install(replace(requester, progress=tell), image, install, source, keys),
                requester.progress,
            )
        raise BrokerError(
            "The files that the install reads keep changing. Let their writer finish, and restart."
        )

    async def restore(self, key: str, sandbox: Sandbox) -> None:
        try:
            with await asyncio.to_thread(self._blobs.open, _ARCHIVES, key) as archive:
                await sandbox.unpack(archive)
        except FileNotFoundError:
            raise BrokerError("The cached dependencies were just evicted. Call restart_debugging.") from None
        await sandbox.link.request("note_installed")

    def evict(self) -> list[str]:
        """By age, then least recently used until the cache fits. The newest stays whatever its size."""
        room = self._settings.dependency_cache_bytes
        oldest = time.time() - self._settings.dependency_cache_seconds
        evicted = []
        for rank, blob in enumerate(sorted(self._blobs.inventory(_ARCHIVES), key=lambda info: -info.used)):
            room -= blob.size
            if (blob.used < oldest or (room < 0 and rank)) and self._blobs.delete_unused(_ARCHIVES, blob):
                evicted.append(blob.name)
        for blob in self._blobs.inventory(_INPUTS):
            if blob.used < oldest:
                self._blobs.delete_unused(_INPUTS, blob)
        return evicted

    async def close(self) -> None:
        await self._work.cancel()

    def _find(self, keys: Sequence[str], files: Files) -> Installed | None:
        for key in keys:
            try:
                with self._blobs.open(_INPUTS, key) as stored:
                    inputs = Inputs(**json.load(stored))
            except FileNotFoundError:
                continue
            if self._blobs.touch(_ARCHIVES, archive := _archive_name(key, inputs, files)):
                self._blobs.touch(_INPUTS, key)
                return Installed(archive, frozenset(inputs.changed))
        return None

    async def _install(
        self, requester: Requester, image: Image, install: Install, source: InstallSource, keys: Sequence[str]
    ) -> None:
        # Another install may have finished since the caller checked the cache.
        if await asyncio.to_thread(self._find, keys, source.files):
            return
        script = "\n".join(install.steps)
        async with (
            requester.trail.attempt(requester.caller, "install", script, folder=install.folder),
            self._jobs.open(requester, image, "installing the dependencies") as job,
        ):
            sandbox = job.sandbox
            await source.copy_to(sandbox)
            for name, text in install.inputs.items():
                await sandbox.write_scratch(name, [text.encode()])
            cwd = posixpath.normpath(f"{sandbox.workspace}/{install.folder}")
            tools = {f"DEBUG_{name.upper()}": path for name, path in sandbox.tools.items()}
            await sandbox.link.request("begin_install")
            await job.run(script, cwd, {**tools, **install.env, **search_path(sandbox, install.path)})
            seen = await sandbox.end_install()
            inputs = await asyncio.to_thread(
                Inputs.of, seen, source.files, install.interest, install.manifests
            )
            key = keys[-1] if set(inputs.files) <= install.manifests.keys() else keys[0]
            archive = await asyncio.to_thread(_archive_name, key, inputs, source.files)
            requester.progress("saving the dependencies for next time")
            with self._blobs.scratch() as scratch:
                limit = self._settings.sandbox_disk_bytes
                await job.pack(["home", "workspace"], scratch / archive, limit, "BROKER_SANDBOX_DISK_BYTES")
                await asyncio.to_thread(self._blobs.keep, _ARCHIVES, archive, scratch / archive, durably=True)
                (scratch / key).write_text(json.dumps(vars(inputs)))
                await asyncio.to_thread(self._blobs.keep, _INPUTS, key, scratch / key, durably=True)


def _archive_name(key: str, inputs: Inputs, files: Files) -> str:
    return _digest([key, inputs.fingerprint(files)])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
