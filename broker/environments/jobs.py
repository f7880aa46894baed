"""Work that needs the network, done in a sandbox that is thrown away afterwards."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.environments.shared_work import Progress
from broker.errors import BrokerError, LimitExceeded
from broker.outbound import certificates
from broker.outbound.dialling import Dialler
from broker.outbound.tunnel import Tunnel
from broker.sandboxes.backend import Image
from broker.sandboxes.in_use import Sandboxes
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import run_to_end
from broker.settings import Settings

_AT_ONCE = 4
# This is below `_AT_ONCE`, so that one user cannot keep the others waiting.
_AT_ONCE_FOR_A_USER = 2
_KEPT_BYTES, _TAIL_BYTES = 128 * 1024, 1800
_FIRST_ERROR = re.compile(r"(?m)^\s*(\N{MULTIPLICATION SIGN}|error:|\[ERROR\]|npm error(?! code)) .+")


class JobFailed(BrokerError):
    code = "job_failed"


class BuildFailed(JobFailed):
    pass


@dataclass(frozen=True)
class Requester:
    """On whose behalf a network job runs, and how to tell them how it is going."""

    caller: Caller
    trail: Trail
    progress: Progress


@dataclass(frozen=True)
class NetworkJob:
    name: str
    sandbox: Sandbox
    tunnel: Tunnel
    requester: Requester
    title: str
    env: Mapping[str, str]

    async def run(self, script: str, cwd: str, env: Mapping[str, str]) -> None:
        """Runs a shell command. A failure shows the tool's first error and its last lines."""
        said = bytearray()

        def on_output(data: bytes) -> None:
            said.extend(data)
            del said[:-_KEPT_BYTES]
            self.requester.progress(f"{self.title} ({(_last_lines(said) or ['working'])[-1].strip()[:100]})")

        ended = await run_to_end(
            self.sandbox.link, ["/bin/sh", "-ec", script], cwd, {**self.env, **env}, on_output
        )
        if ended.code != 0:
            first = _FIRST_ERROR.search(said[:-_TAIL_BYTES].decode(errors="replace"))
            lines = [*([first[0][:300], "…"] if first else []), *_last_lines(said)]
            lines += [f"(the broker: {problem})" for problem in self.tunnel.problems]
            raise JobFailed(f"{self.title} ended {ended}:" + "".join(f"\n  {line}" for line in lines))

    async def pack(self, folders: Sequence[str], archive: Path, most_bytes: int, setting: str) -> None:
        """Bring the sandbox's `workspace` or `home` back as a tar file."""
        if not await self.sandbox.pack(folders, archive, most_bytes):
            raise LimitExceeded(f"What came of {self.title} is over {most_bytes} bytes ({setting}).")


class NetworkJobs:
    def __init__(self, sandboxes: Sandboxes, settings: Settings) -> None:
        self.dialler = Dialler(settings)
        self._sandboxes = sandboxes
        self._settings = settings
        self._certificates = certificates.trusted_certificates(settings.ca_file)
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._users_turns = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(_AT_ONCE_FOR_A_USER)
        )

    async def connect(self, sandbox: Sandbox, tunnel: Tunnel) -> dict[str, str]:
        """Opens the web proxy for a sandbox. Returns the environment variables that make tools use it."""
        bundle = await sandbox.write_scratch("certificates.pem", [self._certificates])
        return await tunnel.open_proxy() | dict.fromkeys(certificates.VARIABLES, bundle)

    @asynccontextmanager
    async def open(self, requester: Requester, image: Image, title: str) -> AsyncIterator[NetworkJob]:
        name = self._sandboxes.new_name("job")
        requester.progress(f"{title}, once other installs have finished")
        async with self._users_turns[requester.caller.name], self._turns:
            requester.progress(title)
            tunnel = None
            try:
                async with asyncio.timeout(self._settings.install_seconds):
                    sandbox = await self._sandboxes.open(name, image, lambda _: None)
                    tunnel = Tunnel(sandbox.link, self.dialler, requester.trail, requester.caller)
                    env = await self.connect(sandbox, tunnel)
                    env |= {
                        "WORKSPACE": sandbox.workspace,
                        "NO_PROXY": "",
                        "no_proxy": "",
                        "XDG_CACHE_HOME": f"{sandbox.scratch}/cache",
                    }
                    yield NetworkJob(name, sandbox, tunnel, requester, title, env)
            except TimeoutError:
                limit = self._settings.install_seconds
                raise LimitExceeded(f"{title} took over {limit:g} s (BROKER_INSTALL_SECONDS).") from None
            finally:
                if tunnel:
                    await tunnel.close()
                self._sandboxes.discard_soon(name)


def _last_lines(said: bytearray) -> list[str]:
    lines = re.split(r"[\r\n]+", said[-_TAIL_BYTES:].decode(errors="replace").strip())
    is_cut = len(said) > _TAIL_BYTES and len(lines) > 1
    return [line for line in lines[is_cut:] if line.strip()]
