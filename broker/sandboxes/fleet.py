"""The sandboxes that this broker has in use, on whichever backend."""

import asyncio
import hashlib
from collections.abc import Callable

import structlog

from broker.auth.keys import Keys
from broker.errors import InvalidRequest, Unavailable
from broker.link.client import Channel, Link
from broker.sandboxes.backend import Backend, Image
from broker.sandboxes.sandbox import Sandbox
from broker.settings import Settings
from broker.tasks import Tasks

log = structlog.get_logger()

# More would only take the CPUs from sessions that are under way.
_REMOVALS_AT_ONCE = 3


class Fleet:
    def __init__(self, backend: Backend, keys: Keys, settings: Settings) -> None:
        self.backend = backend
        self._keys = keys
        self._settings = settings
        self._tasks = Tasks()
        self._starts: dict[str, asyncio.Task[Channel]] = {}
        self._links: dict[str, Link] = {}
        self._removals = asyncio.Semaphore(_REMOVALS_AT_ONCE)

    async def open(self, name: str, image: Image, on_lost: Callable[[str], None]) -> Sandbox:
        """Whether or not this succeeds, the caller must `discard` the name."""
        secret = self._keys.sign("link", name)
        verifier = hashlib.sha256(secret.encode()).hexdigest()
        self._starts[name] = self._tasks.spawn(self.backend.start(name, image, verifier))
        link = self._links[name] = Link(await asyncio.shield(self._starts[name]), on_lost)
        greeting = await link.greet(secret, self._settings.sandbox_silence_seconds)
        if greeting["uid"] == 0 and image.user:
            raise InvalidRequest(f"The user {image.user} is root in {image.name}. Name another, or none.")
        places = (str(greeting[each]) for each in ("workspace", "home", "scratch", "path"))
        return Sandbox(link, self.backend.tools, self.backend.supervisor, *places)

    def discard_soon(self, name: str) -> None:
        self._tasks.spawn(self.discard(name))

    async def close(self) -> None:
        await self._tasks.drain()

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
            async with self._removals:
                await self.backend.remove(name)
        except Unavailable as error:
            log.warning("could not remove a sandbox; will try again", sandbox=name, cause=str(error))
            return False
        return True
