"""The language versions and build tools that a project asks for and its image lacks, from conda-forge.

Each is fetched once for all users, in a sandbox that holds nothing of theirs, and cached like dependencies.
"""

import asyncio
import json
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from broker.environments.archives import Archives, digest
from broker.environments.images import Images
from broker.environments.jobs import JobFailed, NetworkJobs, Requester
from broker.environments.shared_work import SharedWork
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.sandboxes.sandbox import Sandbox
from broker.settings import Settings

# Under a sandbox's home. It has a folder for each package.
FOLDER = ".tools"
_FETCH = "/opt/debug-fetch/fetch.py"
_RETRY_SECONDS = 600
_LARGEST_REPORT = 10_000


@dataclass(frozen=True)
class Tool:
    title: str
    package: str
    # Conda version patterns. The first that exists is taken.
    versions: tuple[str, ...]
    # Completes "…, since".
    reason: str = field(compare=False)
    # Patterns for the dependencies to take with it.
    needs: tuple[str, ...] = ("*",)
    # `{}` stands for the tool's folder.
    env: tuple[tuple[str, str], ...] = ()
    # Where its programs are, within its folder.
    programs: str = "bin"
    # Why it cannot be had, if that is known beforehand.
    obstacle: str | None = None


@dataclass(frozen=True)
class Fetched:
    tool: Tool
    version: str
    archive: str


def variables(sandbox: Sandbox, tools: Sequence[Fetched], folders: Sequence[str]) -> dict[str, str]:
    """The tools' variables, and a PATH that begins with those folders of the home and then the tools'."""
    homes = {found.tool: f"{sandbox.home}/{FOLDER}/{found.tool.package}" for found in tools}
    path = [
        *(f"{sandbox.home}/{folder}" for folder in folders),
        *(f"{home}/{tool.programs}" for tool, home in homes.items()),
    ]
    env = {name: value.format(home) for tool, home in homes.items() for name, value in tool.env}
    return env | {"PATH": ":".join([*path, sandbox.path])} if path else {}


class Tools:
    def __init__(self, jobs: NetworkJobs, archives: Archives, images: Images, settings: Settings) -> None:
        self._jobs, self._archives, self._images, self._settings = jobs, archives, images, settings
        self._work = SharedWork()
        # When and why each fetch last failed, so that a broker with no way to the channel asks it seldom.
        self._failures: dict[str, tuple[float, JobFailed]] = {}

    async def ensure(self, tool: Tool, requester: Requester) -> Fetched:
        if tool.obstacle:
            raise JobFailed(tool.obstacle)
        channel = self._settings.mirrors.get("conda", "conda-forge")
        key = digest(["tool", channel, tool.package, tool.versions, tool.needs])
        if found := await asyncio.to_thread(self._find, key, tool):
            return found
        when, failure = self._failures.get(key, (0, None))
        if failure and time.monotonic() < when + _RETRY_SECONDS:
            raise failure
        try:
            await self._work.join(
                key,
                lambda tell: self._fetch(key, tool, channel, replace(requester, progress=tell)),
                requester.progress,
            )
        except JobFailed as error:
            self._failures[key] = time.monotonic(), error
            raise
        if found := await asyncio.to_thread(self._find, key, tool):
            return found
        raise JobFailed("it was evicted at once. Raise BROKER_DEPENDENCY_CACHE_BYTES.")

    async def close(self) -> None:
        await self._work.cancel()

    def _find(self, key: str, tool: Tool) -> Fetched | None:
        entry = self._archives.entry(key)
        is_kept = entry and self._archives.touch(key, entry["archive"])
        return Fetched(tool, entry["version"], entry["archive"]) if entry and is_kept else None

    async def _fetch(self, key: str, tool: Tool, channel: str, requester: Requester) -> None:
        image = await self._images.builtin(TOOLS_TOOLCHAIN, requester.progress)
        wanted = {"package": tool.package, "versions": tool.versions, "needs": tool.needs}
        async with (
            requester.trail.attempt(
                requester.caller, "install", f"{tool.package} {' or '.join(tool.versions)}"
            ),
            self._jobs.open(requester, image, f"fetching {tool.title}") as job,
        ):
            home, report = job.sandbox.home, f"{job.sandbox.scratch}/fetched.json"
            words = ["python3", _FETCH, json.dumps(wanted), f"{home}/{FOLDER}/{tool.package}", report]
            await job.run(shlex.join(words), home, {"CHANNEL": channel})
            packages: Mapping[str, str] = json.loads(
                await job.sandbox.read_file(report, _LARGEST_REPORT) or b""
            )
            archive = digest([key, packages])
            await self._archives.save(
                job, ["home"], key, archive, {"archive": archive, "version": packages[tool.package]}
            )
