"""Sandbox images, built on first use from the Dockerfiles that ship with the package."""

import asyncio
import hashlib
import io
import tarfile
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import structlog

from broker.errors import Unavailable
from broker.resources import PACKAGE, bundled
from broker.sandboxes.docker.engine import Engine
from broker.tasks import Tasks

log = structlog.get_logger()

Progress = Callable[[str], None]

# The part of this package that runs inside a sandbox.
_SANDBOX_CODE = ("__init__.py", "link/__init__.py", "link/frames.py", "supervisor/*.py", "debuggee/*.py")
_LINES_OF_FAILURE = 15


class Images(Protocol):
    async def is_ready(self, toolchain: str) -> bool: ...

    async def ensure(self, toolchain: str, progress: Progress) -> str:
        """The image's name, once it exists."""


class HostToolchains:
    """The process backend uses what is installed on the machine."""

    async def is_ready(self, toolchain: str) -> bool:
        return True

    async def ensure(self, toolchain: str, progress: Progress) -> str:
        return toolchain


class DockerImages:
    def __init__(self, engine: Engine, base_image: str) -> None:
        self._engine = engine
        self._base_image = base_image
        self._tasks = Tasks()
        self._builds: dict[str, asyncio.Task[None]] = {}
        self._watchers: dict[str, list[Progress]] = {}
        self._closed = False

    def tag(self, toolchain: str) -> str:
        """Named after its content, so that an upgraded broker never meets an old supervisor."""
        digest = hashlib.sha256(self._base_image.encode() + _context(toolchain)).hexdigest()
        return f"debug-broker-{toolchain}:{digest[:12]}"

    async def is_ready(self, toolchain: str) -> bool:
        return bool(await self._engine.call_if_present(lambda api: api.inspect_image(self.tag(toolchain))))

    async def ensure(self, toolchain: str, progress: Progress) -> str:
        if not await self.is_ready(toolchain):
            progress(f"building the {toolchain} image, which happens once")
            if toolchain not in self._builds or self._builds[toolchain].done():
                self._watchers[toolchain] = []
                self._builds[toolchain] = self._tasks.spawn(self._build(toolchain))
            self._watchers[toolchain].append(progress)
            await asyncio.shield(self._builds[toolchain])
        return self.tag(toolchain)

    async def close(self) -> None:
        self._closed = True
        await self._tasks.cancel()

    async def _build(self, toolchain: str) -> None:
        loop = asyncio.get_running_loop()
        recent: deque[str] = deque(maxlen=_LINES_OF_FAILURE)

        def announce(step: str) -> None:
            log.info("building an image", toolchain=toolchain, step=step)
            for progress in self._watchers[toolchain]:
                progress(f"building the {toolchain} image, which happens once ({step})")

        def build(api: Any) -> str | None:
            for event in api.build(
                fileobj=io.BytesIO(_context(toolchain)),
                custom_context=True,
                tag=self.tag(toolchain),
                buildargs={"BASE_IMAGE": self._base_image},
                forcerm=True,
                decode=True,
                timeout=None,
            ):
                if "error" in event or self._closed:
                    return str(event.get("error", "the broker is stopping"))
                text = event.get("stream", "").strip()
                recent.extend(text.splitlines())
                if text.startswith("Step "):
                    loop.call_soon_threadsafe(announce, text.partition(" : ")[0].lower())
            return None

        if failure := await self._engine.call(build, is_build=True):
            raise Unavailable(
                f"Building the {toolchain} image failed: {failure}\n" + "".join(f"  {x}\n" for x in recent)
                + "Check that the engine can reach package registries, then try again."
            )  # fmt: skip
        log.info("built an image", image=self.tag(toolchain))


@cache
def _context(toolchain: str) -> bytes:
    """A build context that is the same bytes wherever the package is installed."""
    files = {path.name: path for path in (bundled("images") / toolchain).iterdir() if path.is_file()}
    for pattern in _SANDBOX_CODE:
        files |= {f"broker/{path.relative_to(PACKAGE).as_posix()}": path for path in PACKAGE.glob(pattern)}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, path in sorted(files.items()):
            content = path.read_bytes()
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()
