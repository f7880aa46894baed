"""The sandboxes that this broker has in use, on whichever backend."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import structlog

from broker.auth.keys import Keys
from broker.errors import Unavailable
from broker.link.client import Channel, Link, SupervisorError
from broker.sandboxes.backend import Backend
from broker.settings import Settings
from broker.tasks import Tasks

log = structlog.get_logger()


@dataclass(frozen=True)
class Sandbox:
    link: Link
    workspace: str
    tools: Mapping[str, str]

    async def read_file(self, path: str, most_bytes: int) -> bytes | None:
        """Up to `most_bytes` of a regular file, or None if there is none to read."""
        content = b""
        try:
            while len(content) < most_bytes:
                part = await self.link.request("read_file", path=path, offset=len(content))
                content += part.payload
                if not part.payload or len(content) == part.header.get("size"):
                    break
        except SupervisorError:
            return None
        return content[:most_bytes]


class Fleet:
    def __init__(self, backend: Backend, keys: Keys, settings: Settings) -> None:
        self.backend = backend
        self._keys = keys
        self._settings = settings
        self._tasks = Tasks()
        self._starts: dict[str, asyncio.Task[Channel]] = {}
        self._links: dict[str, Link] = {}

    async def open(self, name: str, image: str, on_lost: Callable[[str], None]) -> Sandbox:
        """Whether or not this succeeds, the caller must `discard` the name."""
        secret = self._keys.sign("link", name)
        verifier = hashlib.sha256(secret.encode()).hexdigest()
        self._starts[name] = self._tasks.spawn(self.backend.start(name, image, verifier))
        link = self._links[name] = Link(await asyncio.shield(self._starts[name]), on_lost)
        greeting = await link.greet(secret, self._settings.sandbox_silence_seconds)
        return Sandbox(link, str(greeting["workspace"]), self.backend.tools)

    async def discard(self, name: str) -> None:
        """Never fails: what cannot be removed now is an orphan for the next sweep."""
        start = self._starts.get(name)
        if start is None:
            return
        # An engine call cannot be cancelled, and would make the container after its removal.
        await asyncio.wait([start])
        if link := self._links.pop(name, None):
            await link.close()
        elif start.exception() is None:
            start.result().writer.close()
        await self._remove(name)
        self._starts.pop(name, None)

    async def sweep(self) -> list[str]:
        """Remove this deployment's sandboxes that are not in use."""
        in_use = set(self._starts)
        orphans = sorted(await self.backend.names() - in_use - set(self._starts))
        return [name for name in orphans if await self._remove(name)]

    async def _remove(self, name: str) -> bool:
        try:
            await self.backend.remove(name)
        except Unavailable as error:
            log.warning("could not remove a sandbox; will try again", sandbox=name, cause=str(error))
            return False
        return True
